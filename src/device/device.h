/* Starting the driver, and the GPUs that it shows. Safe from any thread. */
#pragma once

#include "api/vendors.h"

typedef struct sk_context sk_context;
typedef struct sk_pool sk_pool;

/* Lives as long as the process. */
typedef struct {
    int ordinal;
    CUdevice handle;
    char name[256];
    int capability;   /* 90 for compute capability 9.0 */
    int shared_bytes; /* the most that a block can ask for */
    int multiprocessors;
    bool has_slow_doubles; /* as on a GeForce, where they are 32 or 64 times slower than floats */
    size_t memory;
    bool supports_pools;
    sk_context *_Atomic primary; /* context.c's */
    sk_pool *_Atomic pool;       /* pool.c's */
} sk_device;

/* Starts the driver if need be. SK_NO_DEVICE if there is no driver, or it sees no GPU. */
sk_status sk_device_count(int *count);
sk_status sk_device_get(int64_t ordinal, sk_device **device);

/* Whether there is a driver, which nobody in this process has started. This only opens it. */
bool sk_driver_is_idle(void);

/* The calling thread's current context, and its device: NULL unless it has one that is alive. */
sk_status sk_device_of_context(CUcontext *context, sk_device **device);

/* The device of the calling thread's current context, else the first. */
sk_status sk_device_current(sk_device **device);

/* Opens a library of an installation that suits the driver and the GPUs. With no driver, or one
 * that fails, any installation does. */
sk_status sk_library_require(sk_library_id library);
sk_hardware sk_hardware_describe(void);

/* What the driver knows of an address. `type` is 0 if it knows nothing. */
typedef struct {
    unsigned type;
    int ordinal;
    unsigned long long allocation_id;
    CUresult fault; /* of earlier work, if the driver reported that instead */
} sk_address_info;

sk_address_info sk_address_lookup(uintptr_t address);
