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

enum { STANDIN_WARP_SIZE = 32 };

enum standin_warp_operation {
    STANDIN_SYNCWARP,
    STANDIN_SHUFFLE,
    STANDIN_SHUFFLE_XOR,
    STANDIN_BALLOT,
    STANDIN_ANY,
    STANDIN_ALL,
    STANDIN_REDUCE_MAX,
};

/* The driver's side: where the running CUDA thread is, and what it can ask for. */
struct standin_machine {
    struct standin_index thread, block, block_size, grid_size;
    void (*barrier)(void);
    void (*pause)(void); /* until the other blocks have had a turn */
    /* Waits for the whole warp. Returns every lane's value, good until the next exchange. */
    const unsigned long long *(*exchange)(enum standin_warp_operation operation, unsigned mask,
                                          unsigned long long value);
    void (*start_copy)(void *shared, const void *global, unsigned bytes);
    void (*finish_copies)(int groups_left);
    void (*close_group)(void);
    char *dynamic_shared;
};

struct standin_entry {
    const char *name;
    unsigned long params_size;
    unsigned max_threads;
    char *shared_start, *shared_end;
    void (*run_thread)(const void *params);
    struct standin_machine machine;
};

#ifdef __cplusplus
extern "C" __attribute__((visibility("default"))) struct standin_entry standin_kernel;
#endif
