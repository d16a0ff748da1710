/* The vendor libraries: opening each, and turning its statuses into ours. Their functions keep the
 * vendor's names, and may be called once the library is open. */
#ifndef SK_API_VENDORS_H
#define SK_API_VENDORS_H

#include "sk_cublas.h"
#include "sk_driver.h"
#include "sk_nvrtc.h"

/* SK_NO_DEVICE if no driver is installed. */
sk_status sk_driver_open(void);

/* These take a library from no later a CUDA than `newest_major`. */
sk_status sk_nvrtc_open(int newest_major);
sk_status sk_cublas_open(int newest_major);

sk_status sk_driver_failure(CUresult result, const char *call);
sk_status sk_nvrtc_failure(nvrtcResult result, const char *call);
sk_status sk_cublas_failure(cublasStatus_t result, const char *call);

static inline sk_status sk_driver_check(CUresult result, const char *call)
{
    return result == CUDA_SUCCESS ? SK_OK : sk_driver_failure(result, call);
}

static inline sk_status sk_nvrtc_check(nvrtcResult result, const char *call)
{
    return result == NVRTC_SUCCESS ? SK_OK : sk_nvrtc_failure(result, call);
}

static inline sk_status sk_cublas_check(cublasStatus_t result, const char *call)
{
    return result == CUBLAS_STATUS_SUCCESS ? SK_OK : sk_cublas_failure(result, call);
}

/* For the driver's queries, to which "not ready" is an answer. */
static inline sk_status sk_driver_check_ready(CUresult result, const char *call, bool *ready)
{
    *ready = result == CUDA_SUCCESS;
    return result == CUDA_ERROR_NOT_READY ? SK_OK : sk_driver_check(result, call);
}

#define SK_DRIVER_QUERY(call, ready) sk_driver_check_ready(call, #call, ready)
#define SK_DRIVER(call) sk_driver_check(call, #call)
#define SK_NVRTC(call) sk_nvrtc_check(call, #call)
#define SK_CUBLAS(call) sk_cublas_check(call, #call)

#endif
