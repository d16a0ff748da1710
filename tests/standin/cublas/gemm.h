/* A batch of column-major products C = alpha op(A) op(B) + beta C. */
#pragma once

#include "../standin.h"

#include <cublas_v2.h>

struct operand {
    CUdeviceptr address; /* of the first matrix, or of the array of pointers */
    cudaDataType type;
    int leading_dimension;
    cublasOperation_t operation;
    long long stride;  /* in elements */
    int rows, columns; /* after the operation */
};

struct number {
    double real, imaginary;
};

struct gemm {
    struct operand a, b, c;
    int batch_count;
    bool has_pointer_arrays;
    bool rounds_to_tf32;
    struct number alpha, beta;
};

struct number load_number(const void *elements, size_t index, cudaDataType type);
/* Whether all that the product touches is aligned and allocated. */
bool has_valid_memory(const struct gemm *gemm, enum moment moment);
/* Takes a struct gemm, as a job for standin_enqueue. */
void run_gemm(void *job);
