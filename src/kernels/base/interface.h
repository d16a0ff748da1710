/* What the host and the kernels agree on. Compiled as C by the host and as C++ by NVRTC, which
 * has no system headers.
 *
 * Each kernel has options, fixed when it is compiled, and parameters, passed at each launch. The
 * option lists become a struct of ints on the host and `struct Options` in the kernel. */
#pragma once

enum {
    SK_KERNEL_MAX_AXES = 33, /* an array's 32, and the axis that a product sums over */
    SK_KERNEL_THREADS = 256, /* block size of every kernel that is not for one shape */
    SK_WARP = 32,
    SK_ELEMENTS_PER_THREAD = 4, /* of the kernels that only rearrange them */
    SK_KERNEL_BLOCKS = 3,       /* on a multiprocessor, at least; told none, the assembler spills */
    SK_CHUNK_BYTES = 16         /* the widest access that a thread can make */
};

/* Bits that change the value of every element that is read or written through a view. */
enum { SK_CONJUGATED = 1, SK_NEGATED = 2 };

/* Every kernel walks up to three operands; this is their order in each triple below. */
enum { SK_A, SK_B, SK_OUT, SK_OPERANDS };

/* Strides are in bytes. Lists of axes start with the one that varies fastest. */
typedef struct {
    long long extent;
    long long strides[SK_OPERANDS];
} sk_axis;

/* A launch costs more the longer its parameters are. So the general kernels' end with their axes,
 * and are compiled with a short list unless the work needs the long one. */
enum { SK_FEW_AXES = 6 };
#ifndef SK_LISTED_AXES
#define SK_LISTED_AXES SK_KERNEL_MAX_AXES
#endif

/* A kernel reads `integer` if it computes in integers, else the other two. */
typedef struct {
    double real, imag;
    long long integer;
} sk_scalar;

/* out = alpha * value + beta * out. The flags let infinities and NaNs pass an absent term by. */
typedef struct {
    sk_scalar alpha, beta;
    int has_alpha, has_beta;
} sk_scaling;

/* An operand's element type, and the power of two that divides the address of each element. */
#define SK_OPERAND_OPTIONS(TYPE, INT, operand) TYPE(operand##_type) INT(operand##_alignment)

/* clang-format off */
#define SK_TYPED_OPTIONS(TYPE, INT)    \
    SK_OPERAND_OPTIONS(TYPE, INT, a)   \
    SK_OPERAND_OPTIONS(TYPE, INT, b)   \
    SK_OPERAND_OPTIONS(TYPE, INT, out) \
    TYPE(result_type)
/* clang-format on */

/* ---- contract.cu: out = the scaled sum of a * b along one axis ---- */

typedef struct {
    char *data[SK_OPERANDS];
    sk_scaling scaling;
    long long outputs;
    sk_axis summed;
    long long slice_terms; /* a block sums this many at most */
    void *partials;        /* with several slices: a sum for each slice and output ... */
    int *arrivals;         /* ... and a zero for each block of a slice, which is left zero */
    unsigned first_block;
    int slices;
    int lanes; /* threads that share an output: a power of two */
    int flags[SK_OPERANDS];
    int rank;
    sk_axis axes[SK_LISTED_AXES];
} sk_contract_params;

/* ---- panel.cuh: stacks of small matrices ---- */

/* How a block moves an operand between global and shared memory. */
typedef enum {
    SK_PACKED,     /* one dense run */
    SK_BROADCAST,  /* one matrix for the whole stack */
    SK_STRIDED,    /* line by line */
    SK_INTERLEAVED /* element by element, across the matrices first */
} sk_access;

#ifndef SK_LISTED_STACK_AXES /* a kernel that makes this struct for itself needs no list */
#define SK_LISTED_STACK_AXES SK_KERNEL_MAX_AXES
#endif

typedef struct {
    char *data[SK_OPERANDS];
    long long row_strides[SK_OPERANDS], column_strides[SK_OPERANDS];
    long long count;
    int rank;
    sk_axis axes[SK_LISTED_STACK_AXES];
} sk_stack_operands;

/* ---- list_matrices.cu: the pointer arrays of cuBLAS's batched routines ---- */

typedef struct {
    char *data[SK_OPERANDS];
    char **lists; /* three lists of `count` pointers, one after the other */
    long long first, count;
    int rank;
    sk_axis axes[SK_KERNEL_MAX_AXES];
} sk_list_params;
