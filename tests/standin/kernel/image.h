/* What the stand-in NVRTC produces and the stand-in driver loads. Both C and C++. */
#pragma once

/* A "cubin" is this header, then a shared object that exports `struct standin_entry
 * standin_kernel`. */
#define STANDIN_MAGIC "STANDIN"
struct standin_image {
    char magic[sizeof STANDIN_MAGIC];
    unsigned long size; /* of the shared object */
};

struct standin_index {
    unsigned x;
};

/* The driver's side: where the running CUDA thread is, and what it can ask for. */
struct standin_machine {
    struct standin_index thread, block, block_size, grid_size;
    void (*barrier)(void);
    void (*start_copy)(void *shared, const void *global);
    void (*finish_copies)(void);
};

struct standin_entry {
    const char *name;
    unsigned long params_size;
    unsigned max_threads;
    char *shared_start, *shared_end;
    void (*run_thread)(const void *params);
    struct standin_machine machine;
};
