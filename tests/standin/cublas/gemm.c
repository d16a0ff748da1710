/* The arithmetic. Every type is widened to double, and each result is rounded once. */
#include "gemm.h"
#include "../kernel/half.h"

#include <stdlib.h>

static bool is_complex(cudaDataType type)
{
    return type == CUDA_C_32F || type == CUDA_C_64F;
}

static size_t part_size(cudaDataType type)
{
    return type == CUDA_R_16F ? 2 : type == CUDA_R_32F || type == CUDA_C_32F ? 4 : 8;
}

static size_t element_size(cudaDataType type)
{
    return part_size(type) * (is_complex(type) ? 2 : 1);
}

static double load_part(const void *parts, size_t index, cudaDataType type)
{
    switch (part_size(type)) {
    case 2:
        return half_to_float(((const unsigned short *)parts)[index]);
    case 4:
        return ((const float *)parts)[index];
    default:
        return ((const double *)parts)[index];
    }
}

static void store_part(void *parts, size_t index, cudaDataType type, double value)
{
    switch (part_size(type)) {
    case 2:
        ((unsigned short *)parts)[index] = double_to_half(value);
        break;
    case 4:
        ((float *)parts)[index] = (float)value;
        break;
    default:
        ((double *)parts)[index] = value;
    }
}

struct number load_number(const void *elements, size_t index, cudaDataType type)
{
    if (is_complex(type)) {
        return (struct number){load_part(elements, 2 * index, type),
                               load_part(elements, 2 * index + 1, type)};
    }
    return (struct number){load_part(elements, index, type), 0};
}

static void store_number(void *elements, size_t index, cudaDataType type, struct number value)
{
    if (is_complex(type)) {
        store_part(elements, 2 * index, type, value.real);
        store_part(elements, 2 * index + 1, type, value.imaginary);
    } else {
        store_part(elements, index, type, value.real);
    }
}

static bool is_zero(struct number x)
{
    return x.real == 0 && x.imaginary == 0;
}

static struct number add_product(struct number sum, struct number x, struct number y)
{
    return (struct number){sum.real + (x.real * y.real - x.imaginary * y.imaginary),
                           sum.imaginary + (x.real * y.imaginary + x.imaginary * y.real)};
}

/* TF32 keeps 10 of a float's 23 fraction bits; ties round away from zero. */
static double round_to_tf32(double value)
{
    union {
        float value;
        uint32_t bits;
    } single = {(float)value};
    single.bits = (single.bits + 0x1000) & ~0x1FFFU;
    return __builtin_isnan(value) ? value : single.value;
}

static void *matrix_of(const struct gemm *gemm, const struct operand *operand, int index)
{
    if (gemm->has_pointer_arrays) {
        return ((void *const *)operand->address)[index];
    }
    return (void *)(operand->address + element_size(operand->type) * index * operand->stride);
}

static bool reads_inputs(const struct gemm *gemm)
{
    return gemm->a.columns > 0 && !is_zero(gemm->alpha);
}

static bool is_valid_operand(const struct gemm *gemm, const struct operand *operand,
                             enum moment moment)
{
    if (gemm->has_pointer_arrays) {
        if (operand->address % sizeof(void *) != 0 ||
            !standin_is_allocated(operand->address, gemm->batch_count * sizeof(void *), moment)) {
            return false;
        }
        if (moment == WHEN_CALLED) {
            return true; /* Queued work may yet write the pointers. */
        }
    }
    bool is_transposed = operand->operation != CUBLAS_OP_N;
    size_t rows = is_transposed ? operand->columns : operand->rows;
    size_t columns = is_transposed ? operand->rows : operand->columns;
    size_t size = element_size(operand->type);
    size_t span = ((columns - 1) * operand->leading_dimension + rows) * size;
    for (int i = 0; i < gemm->batch_count; i++) {
        CUdeviceptr matrix = (CUdeviceptr)matrix_of(gemm, operand, i);
        if (matrix % size != 0 || !standin_is_allocated(matrix, span, moment)) {
            return false;
        }
    }
    return true;
}

bool has_valid_memory(const struct gemm *gemm, enum moment moment)
{
    return is_valid_operand(gemm, &gemm->c, moment) &&
           (!reads_inputs(gemm) ||
            (is_valid_operand(gemm, &gemm->a, moment) && is_valid_operand(gemm, &gemm->b, moment)));
}

/* Element (row, column) of op(matrix), as the multiplier sees it. */
static struct number load_input(const struct gemm *gemm, const struct operand *operand,
                                const void *matrix, size_t row, size_t column)
{
    size_t step = operand->leading_dimension;
    size_t index = operand->operation == CUBLAS_OP_N ? row + column * step : column + row * step;
    struct number x = load_number(matrix, index, operand->type);
    if (operand->operation == CUBLAS_OP_C) {
        x.imaginary = -x.imaginary;
    }
    if (gemm->rounds_to_tf32) {
        x = (struct number){round_to_tf32(x.real), round_to_tf32(x.imaginary)};
    }
    return x;
}

/* `scratch` has room for op(A) and one column of op(B). */
static void multiply(const struct gemm *gemm, int index, size_t depth, struct number *scratch)
{
    size_t rows = gemm->c.rows, columns = gemm->c.columns;
    const void *a = depth ? matrix_of(gemm, &gemm->a, index) : NULL;
    const void *b = depth ? matrix_of(gemm, &gemm->b, index) : NULL;
    void *c = matrix_of(gemm, &gemm->c, index);
    struct number *a_rows = scratch, *b_column = scratch + rows * depth;
    for (size_t row = 0; row < rows; row++) {
        for (size_t k = 0; k < depth; k++) {
            a_rows[row * depth + k] = load_input(gemm, &gemm->a, a, row, k);
        }
    }
    for (size_t column = 0; column < columns; column++) {
        for (size_t k = 0; k < depth; k++) {
            b_column[k] = load_input(gemm, &gemm->b, b, k, column);
        }
        for (size_t row = 0; row < rows; row++) {
            struct number sum = {0, 0};
            for (size_t k = 0; k < depth; k++) {
                sum = add_product(sum, a_rows[row * depth + k], b_column[k]);
            }
            if (!is_complex(gemm->c.type)) {
                sum.imaginary = 0; /* Infinity times zero may have made it NaN. */
            }
            size_t at = row + column * gemm->c.leading_dimension;
            struct number result = add_product((struct number){0, 0}, gemm->alpha, sum);
            if (!is_zero(gemm->beta)) {
                result = add_product(result, gemm->beta, load_number(c, at, gemm->c.type));
            }
            store_number(c, at, gemm->c.type, result);
        }
    }
}

void run_gemm(void *job)
{
    const struct gemm *gemm = job;
    standin_open_memory();
    if (!has_valid_memory(gemm, WHEN_RUN)) {
        standin_report_misuse("a matrix was misaligned or not allocated when its product ran");
        return;
    }
    size_t depth = reads_inputs(gemm) ? gemm->a.columns : 0;
    struct number *scratch = standin_calloc(((size_t)gemm->c.rows + 1) * depth * sizeof *scratch);
    for (int i = 0; i < gemm->batch_count; i++) {
        multiply(gemm, i, depth, scratch);
    }
    free(scratch);
}
