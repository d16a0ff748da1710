/* Initialization and device queries. */
#include "driver.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

struct settings settings;
static enum { FRESH, READY, FORKED } state;

static long number_from_environment(const char *name, long otherwise)
{
    const char *text = getenv(name);
    return text && *text ? strtol(text, NULL, 0) : otherwise;
}

/* As with the real driver, a child forked after cuInit cannot use CUDA. */
static void note_fork(void)
{
    state = FORKED;
}

CUresult check_initialized(void)
{
    return require(state == READY, CUDA_ERROR_NOT_INITIALIZED);
}

CUresult check_device(CUdevice device)
{
    return require(device >= 0 && device < settings.device_count, CUDA_ERROR_INVALID_DEVICE);
}

CUresult cuInit(unsigned int Flags)
{
    COUNT_CALL(CUDA_ERROR_UNKNOWN);
    HOLD_LOCK();
    TRY(require(Flags == 0, CUDA_ERROR_INVALID_VALUE));
    if (state != FRESH) {
        return check_initialized();
    }
    TRY((CUresult)number_from_environment("STANDIN_INIT_STATUS", CUDA_SUCCESS));
    long device_count = number_from_environment("STANDIN_DEVICES", 2);
    TRY(require(device_count > 0, CUDA_ERROR_NO_DEVICE));
    TRY(require(device_count <= MAX_DEVICES, CUDA_ERROR_NOT_SUPPORTED));
    settings.device_count = (int)device_count;
    settings.capacity = number_from_environment("STANDIN_MEMORY", 2L << 30);
    settings.has_pools = number_from_environment("STANDIN_POOLS", 1) != 0;
    settings.has_pinned_memory = number_from_environment("STANDIN_PINNED", 1) != 0;
    TRY(require(reserve_heap(), CUDA_ERROR_OUT_OF_MEMORY));
    pthread_atfork(NULL, NULL, note_fork);
    state = READY;
    return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int *driverVersion)
{
    COUNT_CALL(CUDA_ERROR_UNKNOWN);
    *driverVersion = 13000;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count)
{
    DRIVER_CALL(CUDA_ERROR_UNKNOWN);
    *count = settings.device_count;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal)
{
    DRIVER_CALL(CUDA_ERROR_UNKNOWN);
    TRY(check_device(ordinal));
    *device = ordinal;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int len, CUdevice dev)
{
    DRIVER_CALL(CUDA_ERROR_UNKNOWN);
    TRY(check_device(dev));
    TRY(require(len > 0, CUDA_ERROR_INVALID_VALUE));
    snprintf(name, len, "Stand-in GPU");
    return CUDA_SUCCESS;
}

static const int limits[] = {
    [CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK] = MAX_BLOCK_SIZE,
    [CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X] = MAX_BLOCK_SIZE,
    [CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y] = MAX_BLOCK_SIZE,
    [CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z] = 64,
    [CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X] = 0x7FFFFFFF,
    [CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y] = 0xFFFF,
    [CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z] = 0xFFFF,
    [CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK] = 48 << 10,
    [CU_DEVICE_ATTRIBUTE_WARP_SIZE] = 32,
    [CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK] = 64 << 10,
    [CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO] = 2,
};

CUresult cuDeviceGetAttribute(int *pi, CUdevice_attribute attrib, CUdevice dev)
{
    DRIVER_CALL(CUDA_ERROR_UNKNOWN);
    TRY(check_device(dev));
    switch (attrib) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR:
        *pi = 9;
        return CUDA_SUCCESS;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR:
        *pi = 0;
        return CUDA_SUCCESS;
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT:
        *pi = MULTIPROCESSORS;
        return CUDA_SUCCESS;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN:
        *pi = MAX_SHARED_BYTES;
        return CUDA_SUCCESS;
    case CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED:
        *pi = settings.has_pools;
        return CUDA_SUCCESS;
    default:
        *pi = attrib < sizeof limits / sizeof *limits ? limits[attrib] : 0;
        return require(*pi, CUDA_ERROR_INVALID_VALUE);
    }
}

CUresult cuDeviceTotalMem_v2(size_t *bytes, CUdevice dev)
{
    DRIVER_CALL(CUDA_ERROR_UNKNOWN);
    TRY(check_device(dev));
    *bytes = settings.capacity;
    return CUDA_SUCCESS;
}
