#include "jit/family.h"

#include "core/dtype.h"

#include <stdio.h>
#include <string.h>

static void name_options(const sk_family *family, const int *values, char recipe[SK_RECIPE_BYTES])
{
    sk_append(recipe, SK_RECIPE_BYTES, "#include \"kernels/base/numbers.cuh\"\nstruct Options {\n");
    for (int i = 0; i < family->option_count; ++i) {
        const char *name = family->options[i].name;
        if (family->options[i].is_type) {
            sk_append(recipe, SK_RECIPE_BYTES, "using %s = %s;\n", name,
                      sk_dtypes[values[i]].kernel_type);
        } else {
            sk_append(recipe, SK_RECIPE_BYTES, "static constexpr int %s = %d;\n", name, values[i]);
        }
    }
    sk_append(recipe, SK_RECIPE_BYTES, "};\n");
}

/* A struct holds dtypes as numbers, so Dtype<number> is defined too. */
static void list_values(const sk_family *family, const int *values, char recipe[SK_RECIPE_BYTES])
{
    for (int i = 0; i < family->option_count; ++i) {
        sk_append(recipe, SK_RECIPE_BYTES, "%s%d", i ? "," : " = {", values[i]);
    }
    sk_append(recipe, SK_RECIPE_BYTES, "};\n#include \"kernels/base/numbers.cuh\"\n");
    for (int i = 0; i < SK_DTYPE_COUNT; ++i) {
        sk_append(recipe, SK_RECIPE_BYTES, "template <> struct Dtype<%d> { using Type = %s; };\n",
                  i, sk_dtypes[i].kernel_type);
    }
}

size_t sk_recipe_bytes(const sk_family *family)
{
    return (family->preamble ? strlen(family->preamble) : 0) + SK_RECIPE_BYTES;
}

const char *sk_family_entry(const sk_family *family)
{
    return strrchr(family->path, '/') + 1;
}

sk_status sk_family_instantiate(const sk_family *family, const int *values, char *recipe)
{
    recipe += strlen(recipe);
    recipe += sprintf(recipe, "%s", family->preamble ? family->preamble : "");
    if (family->options || family->option_count == 0) {
        name_options(family, values, recipe);
    } else {
        list_values(family, values, recipe);
    }
    sk_append(recipe, SK_RECIPE_BYTES, "#include \"kernels/%s.cu\"\n", family->path);
    return strlen(recipe) + 1 < SK_RECIPE_BYTES
               ? SK_OK
               : SK_FAIL(SK_BAD_VALUE, "the program for the kernel %s is longer than %d bytes",
                         family->path, SK_RECIPE_BYTES);
}
