/* cuSOLVER's handles, settings and workspace. */
#include "solver.h"

#include <limits.h>
#include <stdlib.h>

enum { BATCHED_EIGEN_BYTES = 256 << 10, HOST_BYTES = 100 };
/* The real Xgeev needs so much from an order of about 1000. */
enum { LARGE_ORDER = 128, LARGE_HOST_BYTES = 12 << 20 };

char general_settings, svd_settings, eigen_settings;

cusolverStatus_t cusolverGetProperty(libraryPropertyType type, int *value)
{
    COUNT_CALL(CUSOLVER_STATUS_INTERNAL_ERROR);
    *value = type == MAJOR_VERSION ? 12 : 0;
    return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t cusolverGetVersion(int *version)
{
    const char *chosen = getenv("STANDIN_CUSOLVER_VERSION");
    *version = chosen ? (int)strtol(chosen, NULL, 10) : 12000;
    return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t cusolverDnCreate(cusolverDnHandle_t *handle)
{
    COUNT_CALL(CUSOLVER_STATUS_ALLOC_FAILED);
    HOLD_LOCK();
    CUcontext context;
    TRY(standin_current_context(&context) ? CUSOLVER_STATUS_NOT_INITIALIZED : 0);
    struct solver *solver = standin_calloc(sizeof *solver);
    solver->context = context;
    *handle = standin_new_handle(KIND_CUSOLVER, context, solver, free);
    return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t cusolverDnDestroy(cusolverDnHandle_t handle)
{
    COUNT_CALL(NEVER_FAILS);
    HOLD_LOCK();
    return standin_destroy_handle(KIND_CUSOLVER, handle) ? CUSOLVER_STATUS_NOT_INITIALIZED : 0;
}

cusolverStatus_t cusolverDnSetStream(cusolverDnHandle_t handle, cudaStream_t streamId)
{
    struct stream *stream;
    HANDLE_CALL(standin_find_stream(streamId, &stream) == CUDA_SUCCESS);
    solver->stream = streamId;
    return CUSOLVER_STATUS_SUCCESS;
}

#define DEFINE_CREATE(name, type, parameter, settings)                                             \
    cusolverStatus_t cusolverDnCreate##name(type *parameter) /* NOLINT: a declaration */           \
    {                                                                                              \
        COUNT_CALL(CUSOLVER_STATUS_ALLOC_FAILED);                                                  \
        *(parameter) = (void *)&(settings);                                                        \
        return CUSOLVER_STATUS_SUCCESS;                                                            \
    }

DEFINE_CREATE(Params, cusolverDnParams_t, params, general_settings)
DEFINE_CREATE(GesvdjInfo, gesvdjInfo_t, info, svd_settings)
DEFINE_CREATE(SyevjInfo, syevjInfo_t, info, eigen_settings)

/* The sizes differ with each argument that matters. Like the real ones, a batch's grows fast. */
cusolverStatus_t measure(struct call call, size_t *device_bytes, size_t *host_bytes)
{
    TRY(require(has_valid_arguments(&call)));
    size_t bytes = call.job == 'V' ? sizeof(cuDoubleComplex) : 0;
    for (int role = 0; role < INFO; role++) {
        bytes += call.arrays[role].rows * call.arrays[role].columns * size_of(call.type);
    }
    *device_bytes = call.count * (bytes + (call.count > 1 ? BATCHED_EIGEN_BYTES : 0));
    *host_bytes = call.compute == geev || call.compute == gesvd ? HOST_BYTES : 0;
    if (call.compute == geev && call.arrays[0].rows >= LARGE_ORDER) {
        *host_bytes = LARGE_HOST_BYTES;
    }
    return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t measure_elements(struct call call, int *length)
{
    size_t device_bytes, host_bytes;
    TRY(measure(call, &device_bytes, &host_bytes));
    TRY(require(device_bytes / size_of(call.type) <= INT_MAX));
    *length = (int)(device_bytes / size_of(call.type));
    return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t submit(const struct solver *solver, struct call call, void *device,
                        size_t device_bytes, void *host, size_t host_bytes, const int *info)
{
    const bool takes_workspace = !call.arrays[MATRIX].is_listed && call.compute != potrs;
    TRY(takes_workspace ? measure(call, &call.device_bytes, &call.host_bytes)
                        : require(has_valid_arguments(&call)));
    TRY(require(device_bytes >= call.device_bytes && host_bytes >= call.host_bytes));
    call.device_workspace = device;
    call.device_bytes = device_bytes;
    call.host_workspace = host;
    call.host_bytes = host_bytes;
    call.arrays[INFO] = vector(info, sizeof *info, 1);
    TRY(require(has_valid_arrays(&call, WHEN_CALLED)));
    TRY(enqueue_call(solver->context, solver->stream, &call) ? 0
                                                             : CUSOLVER_STATUS_EXECUTION_FAILED);
    if (call.perturbation) {
        standin_finish_context(solver->context);
    }
    return CUSOLVER_STATUS_SUCCESS;
}
