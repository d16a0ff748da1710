#include "api/vendors.h"

#include <string.h>

sk_status sk_driver_open(void)
{
    return sk_library_open_driver(&sk_driver_library);
}

sk_status sk_nvrtc_open(int newest_major)
{
    const sk_wanted wanted = {"nvrtc", "nvrtc-builtins", ".2", newest_major};
    return sk_library_open(&sk_nvrtc_library, &wanted);
}

sk_status sk_cublas_open(int newest_major)
{
    const sk_wanted wanted = {"cublas", "cublasLt", "", newest_major};
    return sk_library_open(&sk_cublas_library, &wanted);
}

/* `call` is the source text of the call. */
static sk_status failure(int result, bool out_of_memory, const char *call, const char *reason)
{
    return SK_FAIL(out_of_memory ? SK_NO_MEMORY : SK_CUDA_FAILED, "%.*s failed with status %d: %s",
                   (int)strcspn(call, "("), call, result, reason);
}

/* For a missing symbol, each of these leaves the message of the lookup in place. */

sk_status sk_driver_failure(CUresult result, const char *call)
{
    if ((int)result == SK_MISSING_SYMBOL) {
        return SK_CUDA_FAILED;
    }
    char reason[256] = "unknown";
    const char *name = NULL;
    const char *meaning = NULL;
    if (cuGetErrorName(result, &name) == CUDA_SUCCESS &&
        cuGetErrorString(result, &meaning) == CUDA_SUCCESS) {
        snprintf(reason, sizeof reason, "%s (%s)", name, meaning);
    }
    return failure((int)result, result == CUDA_ERROR_OUT_OF_MEMORY, call, reason);
}

sk_status sk_nvrtc_failure(nvrtcResult result, const char *call)
{
    return (int)result == SK_MISSING_SYMBOL
               ? SK_CUDA_FAILED
               : failure((int)result, result == NVRTC_ERROR_OUT_OF_MEMORY, call,
                         nvrtcGetErrorString(result));
}

sk_status sk_cublas_failure(cublasStatus_t result, const char *call)
{
    return (int)result == SK_MISSING_SYMBOL
               ? SK_CUDA_FAILED
               : failure((int)result, result == CUBLAS_STATUS_ALLOC_FAILED, call,
                         cublasGetStatusName(result));
}
