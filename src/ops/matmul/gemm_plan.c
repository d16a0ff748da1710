#include "ops/matmul/gemm.h"

bool sk_gemm_is_possible(const sk_product *product)
{
    return sk_is_inexact(product->dtype) &&
           sk_max(product->m.extent, sk_max(product->k.extent, product->n.extent)) <= INT32_MAX;
}

/* The leading dimension of a column-major matrix, or 0 if the matrix is not one. */
static int leading_dimension(int64_t rows, int64_t columns, int64_t row_stride,
                             int64_t column_stride, int size)
{
    const int64_t leading = columns == 1 ? rows : column_stride / size;
    return (rows == 1 || row_stride == size) && leading >= rows && leading <= INT32_MAX
               ? (int)leading
               : 0;
}

/* Returns why cuBLAS cannot take the operand as it is, or NULL. */
static const char *describe(const sk_product *product, int operand, sk_gemm_plan *plan)
{
    const sk_origin *origin = &product->origins[operand];
    const sk_matrix x = sk_product_matrix(product, operand);
    const int size = sk_dtypes[origin->dtype].size;
    if (origin->dtype != product->dtype) {
        return "cuBLAS needs one dtype";
    }
    if (origin->alignment < size) {
        return "cuBLAS needs aligned elements";
    }
    const int as_is = leading_dimension(x.rows, x.columns, x.row_stride, x.column_stride, size);
    const int turned = leading_dimension(x.columns, x.rows, x.column_stride, x.row_stride, size);
    const bool conjugated = origin->flags & SK_CONJUGATED;
    if (as_is && !conjugated) {
        plan->operations[operand] = CUBLAS_OP_N;
        plan->leading[operand] = as_is;
        return NULL;
    }
    if (turned && operand != SK_OUT) {
        plan->operations[operand] = conjugated ? CUBLAS_OP_C : CUBLAS_OP_T;
        plan->leading[operand] = turned;
        return NULL;
    }
    return as_is ? "cuBLAS conjugates only what it also transposes"
                 : "cuBLAS needs contiguous rows or columns";
}

/* One shared matrix, times a stack of matrices that lie end to end, is one long product. */
static void absorb_batch(sk_product *product)
{
    sk_axis *into = &product->n;
    sk_axes *batch = &product->batch;
    if (batch->rank == 0 || batch->of[0].strides[SK_A] != 0 ||
        batch->of[0].extent > INT32_MAX / into->extent) {
        return;
    }
    sk_axes joined = {0};
    sk_axes_add(&joined, *into);
    sk_axes_add(&joined, batch->of[0]);
    sk_axes_simplify(&joined, SK_OUT);
    if (joined.rank == 1) {
        *into = joined.of[0];
        batch->of[0] = batch->of[--batch->rank];
    }
}

/* cuBLAS cannot see the addresses in a pointer array, and takes them to be aligned. */
static bool suits_pointer_arrays(const sk_product *product)
{
    uint64_t bits = 0;
    for (int i = 0; i < SK_OPERANDS; ++i) {
        bits |= (uintptr_t)product->origins[i].data;
        for (int axis = 0; axis < product->batch.rank; ++axis) {
            bits |= (uint64_t)product->batch.of[axis].strides[i];
        }
    }
    return bits % SK_CHUNK_BYTES == 0;
}

static void choose_form(sk_product *product, sk_gemm_plan *plan)
{
    sk_axes *batch = &product->batch;
    plan->strided = (sk_axis){.extent = 1};
    if (batch->rank == 0) {
        plan->form = SK_GEMM_PLAIN;
    } else if (batch->rank > 1 && suits_pointer_arrays(product)) {
        plan->form = SK_GEMM_POINTERS;
    } else {
        int longest = 0;
        for (int i = 1; i < batch->rank; ++i) {
            longest = batch->of[i].extent > batch->of[longest].extent ? i : longest;
        }
        plan->form = SK_GEMM_STRIDED; /* its strides are signed */
        plan->strided = batch->of[longest];
        batch->of[longest] = batch->of[--batch->rank];
    }
}

static bool describe_all(const sk_product *product, sk_gemm_plan *plan, bool swapped,
                         const char *copies[SK_OPERANDS])
{
    bool suitable = true;
    for (int i = 0; i < SK_OPERANDS; ++i) {
        const char *reason = describe(product, i, plan);
        const char **copy = &copies[swapped && i != SK_OUT ? SK_A + SK_B - i : i];
        *copy = *copy ? *copy : reason;
        suitable &= !reason;
    }
    return suitable;
}

void sk_gemm_make_plan(sk_product *product, sk_gemm_plan *plan, const char *copies[SK_OPERANDS])
{
    /* cuBLAS writes columns, so a result that lies in rows is computed as its transpose. */
    const bool swapped = describe(product, SK_OUT, plan) != NULL;
    if (swapped) {
        sk_product_transpose(product);
    }
    if (describe_all(product, plan, swapped, copies)) {
        sk_product longer = *product;
        sk_gemm_plan longer_plan;
        const char *reasons[SK_OPERANDS] = {0};
        absorb_batch(&longer);
        if (describe_all(&longer, &longer_plan, swapped, reasons)) {
            *product = longer;
            *plan = longer_plan;
        }
    }
    choose_form(product, plan);
}
