#include "ops/probe.h"

#include "device/blas.h"
#include "device/transfer.h"
#include "jit/compile.h"
#include "jit/module.h"
#include "sk_cublasLt.h"
#include "sk_cufft.h"
#include "sk_cusolver.h"
#include "sk_cusparse.h"
#include "sk_nvJitLink.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* What each probe gets a copy of on the device. It overwrites the front of one of the results. */
typedef struct {
    double matrix[4]; /* 2 x 2, by columns */
    double result[6];
    int rows[4];
    int integer_result[4];
} bench;

static const bench before = {{2, 1, 4, 4}, {4, 10}, {0, 0, 0, 2}, {0}};

/* The legacy stream, on which every library works by default. */
typedef sk_status probe(sk_stream *stream, bench *data);

static const double one = 1;
static const double zero = 0;

/* `status` and then `call`, unless that is a failure. */
#define THEN(status, library, call) ((status) == SK_OK ? SK_VENDOR(library, call) : (status))

static sk_status copy_by_driver(sk_stream *stream, bench *data)
{
    return SK_DRIVER(cuMemcpyDtoDAsync((uintptr_t)data->result, (uintptr_t)data->matrix,
                                       sizeof data->matrix, stream->handle));
}

static sk_status clear_by_cudart(sk_stream *stream, bench *data)
{
    (void)stream;
    return SK_VENDOR(SK_LIB_CUDART, cudaMemset(data->result, 0, sizeof(double)));
}

static sk_status square_by_cublas(sk_stream *stream, bench *data)
{
    sk_blas *blas = NULL;
    SK_TRY(sk_blas_take(stream, &blas));
    const sk_status status =
        SK_CUBLAS(cublasGemmEx(blas->handle, CUBLAS_OP_N, CUBLAS_OP_N, 2, 2, 2, &one, data->matrix,
                               CUDA_R_64F, 2, data->matrix, CUDA_R_64F, 2, &zero, data->result,
                               CUDA_R_64F, 2, CUBLAS_COMPUTE_64F, CUBLAS_GEMM_DEFAULT));
    sk_blas_give_back(stream, blas);
    return status;
}

static sk_status square_by_cublaslt(sk_stream *stream, bench *data)
{
    const sk_library_id lt = SK_LIB_CUBLASLT;
    cublasLtHandle_t handle = NULL;
    cublasLtMatmulDesc_t product = NULL;
    cublasLtMatrixLayout_t layout = NULL;
    SK_TRY(SK_VENDOR(lt, cublasLtCreate(&handle)));
    sk_status status =
        SK_VENDOR(lt, cublasLtMatmulDescCreate(&product, CUBLAS_COMPUTE_64F, CUDA_R_64F));
    status = THEN(status, lt, cublasLtMatrixLayoutCreate(&layout, CUDA_R_64F, 2, 2, 2));
    status = THEN(status, lt,
                  cublasLtMatmul(handle, product, &one, data->matrix, layout, data->matrix, layout,
                                 &zero, data->result, layout, data->result, layout, NULL, NULL, 0,
                                 stream->handle));
    if (layout) {
        cublasLtMatrixLayoutDestroy(layout);
    }
    if (product) {
        cublasLtMatmulDescDestroy(product);
    }
    cublasLtDestroy(handle);
    return status;
}

static sk_status transform_by_cufft(sk_stream *stream, bench *data)
{
    cufftHandle plan = 0;
    SK_TRY(SK_VENDOR(SK_LIB_CUFFT, cufftPlan1d(&plan, 4, CUFFT_D2Z, 1)));
    const sk_status status = SK_VENDOR(
        SK_LIB_CUFFT, cufftExecD2Z(plan, data->matrix, (cufftDoubleComplex *)data->result));
    cuStreamSynchronize(stream->handle); /* the plan must outlast its work */
    cufftDestroy(plan);
    return status;
}

/* The lower triangle of the matrix serves as a Cholesky factor. */
static sk_status solve_by_cusolver(sk_stream *stream, bench *data)
{
    cusolverDnHandle_t handle = NULL;
    SK_TRY(SK_VENDOR(SK_LIB_CUSOLVER, cusolverDnCreate(&handle)));
    const sk_status status = SK_VENDOR(
        SK_LIB_CUSOLVER, cusolverDnDpotrs(handle, CUBLAS_FILL_MODE_LOWER, 2, 1, data->matrix, 2,
                                          data->result, 2, data->integer_result));
    cuStreamSynchronize(stream->handle);
    cusolverDnDestroy(handle);
    return status;
}

static sk_status compress_by_cusparse(sk_stream *stream, bench *data)
{
    cusparseHandle_t handle = NULL;
    SK_TRY(SK_VENDOR(SK_LIB_CUSPARSE, cusparseCreate(&handle)));
    const sk_status status =
        SK_VENDOR(SK_LIB_CUSPARSE, cusparseXcoo2csr(handle, data->rows, 4, 3, data->integer_result,
                                                    CUSPARSE_INDEX_BASE_ZERO));
    cuStreamSynchronize(stream->handle);
    cusparseDestroy(handle);
    return status;
}

static sk_status compile_doubler(const sk_stream *stream, bool as_ptx, sk_arch *target,
                                 sk_blob *image)
{
    SK_TRY(sk_library_require(SK_LIB_NVRTC));
    SK_TRY(sk_target_choose(stream->context->device->capability, target));
    const sk_program program = {"doubler.cu",
                                "extern \"C\" __global__ void __launch_bounds__(2) doubler(double "
                                "*x) { x[threadIdx.x] *= 2; }",
                                as_ptx ? sk_arch_virtual(*target) : *target, NULL, NULL};
    return sk_compile_own(&program, image);
}

static sk_status run_doubler(sk_stream *stream, sk_module *module, bench *data)
{
    sk_loaded *loaded = NULL;
    double *values = data->result;
    SK_TRY(sk_module_load(module, stream->context, NULL, &loaded));
    SK_TRY(SK_DRIVER(cuModuleGetFunction(&loaded->entry, loaded->handle, "doubler")));
    return SK_DRIVER(cuLaunchKernel(loaded->entry, 1, 1, 1, 2, 1, 1, 0, stream->handle,
                                    (void *[]){&values}, NULL));
}

static sk_status double_by_nvrtc(sk_stream *stream, bench *data)
{
    sk_module module = {0};
    sk_arch target;
    sk_status status = compile_doubler(stream, false, &target, &module.image);
    status = status == SK_OK ? run_doubler(stream, &module, data) : status;
    sk_module_destroy(&module);
    return status;
}

/* Replaces PTX by machine code. */
static sk_status link(nvJitLinkHandle linker, sk_blob *image)
{
    const sk_library_id id = SK_LIB_NVJITLINK;
    size_t size = 0;
    SK_TRY(SK_VENDOR(
        id, nvJitLinkAddData(linker, NVJITLINK_INPUT_PTX, image->bytes, image->size, "ptx")));
    SK_TRY(SK_VENDOR(id, nvJitLinkComplete(linker)));
    SK_TRY(SK_VENDOR(id, nvJitLinkGetLinkedCubinSize(linker, &size)));
    free(image->bytes);
    *image = (sk_blob){calloc(size + 1, 1), size};
    return image->bytes ? SK_VENDOR(id, nvJitLinkGetLinkedCubin(linker, image->bytes))
                        : SK_OUT_OF_HOST_MEMORY();
}

static sk_status double_by_nvjitlink(sk_stream *stream, bench *data)
{
    sk_module module = {0};
    sk_arch target;
    nvJitLinkHandle linker = NULL;
    char option[32];
    snprintf(option, sizeof option, "-arch=sm_%d", stream->context->device->capability);
    sk_status status = compile_doubler(stream, true, &target, &module.image);
    status = THEN(status, SK_LIB_NVJITLINK, nvJitLinkCreate(&linker, 1, (const char *[]){option}));
    if (status == SK_OK) {
        status = link(linker, &module.image);
        nvJitLinkDestroy(&linker);
    }
    status = status == SK_OK ? run_doubler(stream, &module, data) : status;
    sk_module_destroy(&module);
    return status;
}

static const struct {
    probe *run;
    double result[6];
    int integer_result[4];
} probes[SK_LIB_COUNT] = {
    [SK_LIB_DRIVER] = {copy_by_driver, {2, 1, 4, 4}, {0}},
    [SK_LIB_CUDART] = {clear_by_cudart, {0, 10}, {0}},
    [SK_LIB_CUBLAS] = {square_by_cublas, {8, 6, 24, 20}, {0}},
    [SK_LIB_CUBLASLT] = {square_by_cublaslt, {8, 6, 24, 20}, {0}},
    [SK_LIB_CUFFT] = {transform_by_cufft, {11, 0, -2, 3, 1, 0}, {0}},
    [SK_LIB_CUSOLVER] = {solve_by_cusolver, {0.75, 0.5}, {0}},
    [SK_LIB_CUSPARSE] = {compress_by_cusparse, {4, 10}, {0, 3, 3, 4}},
    [SK_LIB_NVRTC] = {double_by_nvrtc, {8, 20}, {0}},
    [SK_LIB_NVJITLINK] = {double_by_nvjitlink, {8, 20}, {0}},
};

static sk_status run_and_judge(sk_stream *stream, sk_library_id library, uintptr_t address)
{
    bench after;
    SK_TRY(sk_upload(stream, address, &before, sizeof before));
    SK_TRY(probes[library].run(stream, (bench *)address));
    SK_TRY(sk_download(stream, &after, address, sizeof after));
    bool right =
        !memcmp(after.integer_result, probes[library].integer_result, sizeof after.integer_result);
    for (size_t i = 0; i < sizeof after.result / sizeof(double); ++i) {
        right &= fabs(after.result[i] - probes[library].result[i]) < 1e-12;
    }
    return right ? SK_OK
                 : SK_FAIL(SK_CUDA_FAILED, "%s gave a wrong result", sk_libraries[library].name);
}

static sk_status probe_on(sk_stream *stream, sk_library_id library)
{
    sk_buffer *buffer = NULL;
    SK_TRY(sk_pool_allocate(stream, sizeof(bench), &buffer));
    const sk_status status = run_and_judge(stream, library, buffer->address);
    sk_pool_free(buffer, stream);
    return status;
}

sk_status sk_probe(sk_device *device, sk_library_id library)
{
    sk_stream *stream = NULL;
    SK_TRY(sk_library_require(library));
    SK_TRY(sk_stream_borrow(device, SK_LEGACY_HANDLE, &stream));
    sk_status status;
    SK_IN_CONTEXT(status, stream->context, probe_on(stream, library));
    sk_stream_release(stream);
    return status;
}
