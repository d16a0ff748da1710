"""`fuse` and its loops. The compiler is in src/fuse/, and the recording in src/python/fuse/."""
