#include "device/device.h"

#include "core/integers.h"
#include "core/platform.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static sk_global_mutex start_mutex = SK_GLOBAL_MUTEX_INIT;
static sk_device *_Atomic devices;
static int device_count;

/* So that the plans for the cards that most users own can be tested on any other. */
static sk_status pose_as_geforce(sk_device *device)
{
    enum { GEFORCE_SHARED_BYTES = 99 << 10 };
    const char *setting = sk_environment("SKCUDA_C_PLAN_FOR");
    if (setting && strcmp(setting, "geforce") != 0) {
        return SK_FAIL(SK_BAD_VALUE, "SKCUDA_C_PLAN_FOR must be 'geforce', not '%s'", setting);
    }
    if (setting) {
        device->has_slow_doubles = true;
        device->shared_bytes = (int)sk_min(device->shared_bytes, GEFORCE_SHARED_BYTES);
    }
    return SK_OK;
}

static sk_status describe(sk_device *device, int ordinal)
{
    int major = 0;
    int minor = 0;
    int pools = 0;
    int ratio = 0;
    device->ordinal = ordinal;
    SK_TRY(SK_DRIVER(cuDeviceGet(&device->handle, ordinal)));
    const CUdevice handle = device->handle;
    SK_TRY(SK_DRIVER(cuDeviceGetName(device->name, sizeof device->name, handle)));
    SK_TRY(SK_DRIVER(cuDeviceTotalMem(&device->memory, handle)));
    SK_TRY(SK_DRIVER(
        cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, handle)));
    SK_TRY(SK_DRIVER(
        cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, handle)));
    device->capability = 10 * major + minor;
    SK_TRY(SK_DRIVER(cuDeviceGetAttribute(
        &device->shared_bytes, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, handle)));
    SK_TRY(SK_DRIVER(cuDeviceGetAttribute(&device->multiprocessors,
                                          CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, handle)));
    SK_TRY(SK_DRIVER(cuDeviceGetAttribute(
        &ratio, CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO, handle)));
    device->has_slow_doubles = ratio > 4;
    /* A driver that does not know this attribute has no pools. */
    cuDeviceGetAttribute(&pools, CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED, handle);
    device->supports_pools = pools;
    return pose_as_geforce(device);
}

static sk_status start_locked(void)
{
    SK_TRY(sk_library_open(SK_LIB_DRIVER, (sk_hardware){0}));
    sk_note_cuda_started(true);
    const CUresult result = cuInit(0);
    if (result == CUDA_ERROR_STUB_LIBRARY) {
        return SK_FAIL(SK_NO_DEVICE, "%s is a stub, not an NVIDIA driver",
                       sk_library_get(SK_LIB_DRIVER)->path);
    }
    int count = 0;
    if (result != CUDA_ERROR_NO_DEVICE) {
        SK_TRY(sk_vendor_check(SK_LIB_DRIVER, (int)result, "cuInit"));
        SK_TRY(SK_DRIVER(cuDeviceGetCount(&count)));
    }
    if (count == 0) {
        return SK_FAIL(SK_NO_DEVICE, "the NVIDIA driver sees no GPU");
    }
    sk_device *found = calloc(count, sizeof *found);
    sk_status status = found ? SK_OK : SK_OUT_OF_HOST_MEMORY();
    for (int i = 0; i < count && status == SK_OK; ++i) {
        status = describe(&found[i], i);
    }
    if (status != SK_OK) {
        free(found);
        return status;
    }
    device_count = count;
    devices = found;
    return SK_OK;
}

sk_status sk_device_count(int *count)
{
    SK_TRY(sk_refuse_if_forked());
    if (!devices) {
        sk_lock_global(&start_mutex);
        const sk_status status = devices ? SK_OK : start_locked();
        if (status == SK_NO_DEVICE) {
            sk_note_cuda_started(false);
        }
        sk_unlock_global(&start_mutex);
        SK_TRY(status);
    }
    *count = device_count;
    return SK_OK;
}

bool sk_driver_is_idle(void)
{
    int count = 0;
    return !devices && !sk_has_forked() &&
           sk_library_open(SK_LIB_DRIVER, (sk_hardware){0}) == SK_OK &&
           cuDeviceGetCount(&count) == CUDA_ERROR_NOT_INITIALIZED;
}

sk_status sk_device_get(int64_t ordinal, sk_device **device)
{
    int count = 0;
    SK_TRY(sk_device_count(&count));
    if (ordinal < 0 || ordinal >= count) {
        return SK_FAIL(SK_BAD_VALUE, "there is no device %" PRId64 "; the devices are 0 to %d",
                       ordinal, count - 1);
    }
    *device = &devices[ordinal];
    return SK_OK;
}

static bool means_no_context(CUresult result)
{
    return result == CUDA_ERROR_INVALID_CONTEXT || result == CUDA_ERROR_CONTEXT_IS_DESTROYED ||
           result == CUDA_ERROR_DEINITIALIZED;
}

sk_status sk_device_of_context(CUcontext *context, sk_device **device)
{
    CUdevice handle = 0;
    *device = NULL;
    SK_TRY(SK_DRIVER(cuCtxGetCurrent(context)));
    const CUresult result = *context ? cuCtxGetDevice(&handle) : CUDA_ERROR_INVALID_CONTEXT;
    if (means_no_context(result)) {
        return SK_OK;
    }
    SK_TRY(sk_vendor_check(SK_LIB_DRIVER, (int)result, "cuCtxGetDevice"));
    for (int i = 0; i < device_count; ++i) {
        *device = devices[i].handle == handle ? &devices[i] : *device;
    }
    return SK_OK;
}

sk_status sk_device_current(sk_device **device)
{
    CUcontext context = NULL;
    sk_device *current = NULL;
    SK_TRY(sk_device_get(0, device));
    SK_TRY(device_count > 1 ? sk_device_of_context(&context, &current) : SK_OK);
    *device = current ? current : *device;
    return SK_OK;
}

sk_hardware sk_hardware_describe(void)
{
    sk_hardware hardware = {0};
    int count = 0;
    sk_device_count(&count);
    for (int i = 0; i < count; ++i) {
        hardware.capability =
            (int)sk_min(devices[i].capability, i ? hardware.capability : INT32_MAX);
    }
    if (sk_library_get(SK_LIB_DRIVER)) {
        hardware.driver = sk_vendor_version(SK_LIB_DRIVER);
    }
    return hardware;
}

sk_status sk_library_require(sk_library_id library)
{
    return sk_library_get(library) ? SK_OK : sk_library_open(library, sk_hardware_describe());
}

sk_address_info sk_address_lookup(uintptr_t address)
{
    CUpointer_attribute wanted[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                                    CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
                                    CU_POINTER_ATTRIBUTE_BUFFER_ID};
    sk_address_info info = {0};
    void *answers[] = {&info.type, &info.ordinal, &info.allocation_id};
    const CUresult result = cuPointerGetAttributes(SK_COUNT(wanted), wanted, answers, address);
    if (result != CUDA_SUCCESS) {
        const bool is_answer = result == CUDA_ERROR_INVALID_VALUE || means_no_context(result);
        info = (sk_address_info){.fault = is_answer ? CUDA_SUCCESS : result};
    }
    return info;
}
