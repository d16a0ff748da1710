/* Compiles members of every kernel family with the real NVRTC, found by the real loader, and looks
 * up every cuBLAS and NVRTC function that we describe. It needs no GPU.
 *
 * Usage: kernels FOLDER CAPABILITY. Leaves each kernel's PTX in the folder. */
#include "ops/contract.h"
#include "ops/matmul/plan.h"

#include <stdio.h>
#include <stdlib.h>

enum { NEWEST_CUDA = 13 };

static const char *folder;
static sk_target target;

static sk_status compile(const sk_family *family, const void *options)
{
    static int count;
    sk_recipe recipe;
    sk_image image;
    SK_TRY(sk_recipe_write(family, options, target, &recipe));
    SK_TRY(sk_compile(&recipe, &image));
    char path[SK_PATH_BYTES];
    snprintf(path, sizeof path, "%s/%s_%d.ptx", folder, family->name, count++);
    FILE *file = fopen(path, "w");
    const bool written = file && fputs(image.bytes, file) != EOF;
    free(image.bytes);
    return file && fclose(file) == 0 && written ? SK_OK
                                                : SK_FAIL(SK_BAD_VALUE, "cannot write %s", path);
}

/* Layout 0 is packed. In layout 1, a is misaligned and interleaved, and b is shared. */
static sk_status compile_all_for(sk_dtype dtype, int size, int layout)
{
    sk_stacks stacks = {.dtype = dtype};
    sk_view *views = stacks.views;
    for (int i = 0; i < SK_OPERANDS; ++i) {
        SK_TRY(sk_view_init(&views[i], dtype, &(sk_shape){3, {size, size, size}}));
    }
    if (layout == 1) {
        sk_view_reverse_axes(&views[SK_A]);
        views[SK_A].address = 1;
        views[SK_B].strides[0] = 0;
        views[SK_OUT].strides[0] *= 2;
    }
    sk_product product;
    sk_stack_options stack;
    sk_product_of(&stacks, &product);
    sk_stack_make_plan(&product, &stack);
    SK_TRY(compile(&sk_stack_family, &stack));

    sk_contract_options contract = {.typed = stack.typed};
    contract.has_b = !layout;
    SK_TRY(compile(&sk_contract_family, &contract));

    sk_elementwise_options elementwise = {.typed = stack.typed};
    elementwise.operation = layout ? SK_COPY : sk_is_inexact(dtype) ? SK_DIVIDE : SK_MULTIPLY;
    return compile(&sk_elementwise_family, &elementwise);
}

static sk_status resolve_all(sk_library *library)
{
    for (int i = 0; i < library->symbol_count; ++i) {
        if (!sk_library_symbol(library, i)) {
            return SK_NO_LIBRARY;
        }
    }
    return SK_OK;
}

static sk_status run(int capability)
{
    SK_TRY(sk_cublas_open(NEWEST_CUDA));
    SK_TRY(sk_nvrtc_open(NEWEST_CUDA));
    SK_TRY(resolve_all(&sk_cublas_library));
    SK_TRY(resolve_all(&sk_nvrtc_library));
    SK_TRY(sk_target_choose(capability, &target));
    printf("%s %d\n", target.ptx ? "ptx" : "cubin", target.capability);
    target.ptx = true;
    for (sk_dtype dtype = 0; dtype < SK_DTYPE_COUNT; ++dtype) {
        SK_TRY(compile_all_for(dtype, SK_STACK_MAX_EXTENT - (int)dtype % 2, 0));
        SK_TRY(compile_all_for(dtype, 2 + (int)dtype, 1));
    }
    return compile(&sk_list_family, "");
}

int main(int argc, char **argv)
{
    folder = argv[1];
    if (argc != 3 || run((int)strtol(argv[2], NULL, 10)) != SK_OK) {
        fprintf(stderr, "%s\n", argc != 3 ? "usage: kernels FOLDER CAPABILITY" : sk_message());
        return EXIT_FAILURE;
    }
    return EXIT_SUCCESS;
}
