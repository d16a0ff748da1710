#include "jit/compile.h"

#include "api/vendors.h"
#include "core/dtype.h"
#include "core/integers.h"

#include <stdlib.h>

#define DIALECT "-std=c++17"

sk_status sk_target_choose(int capability, sk_target *target)
{
    int count = 0;
    SK_TRY(SK_NVRTC(nvrtcGetNumSupportedArchs(&count)));
    int *known = calloc(count + 1, sizeof *known);
    if (!known) {
        return SK_OUT_OF_HOST_MEMORY();
    }
    const sk_status status = SK_NVRTC(nvrtcGetSupportedArchs(known));
    int best = 0;
    for (int i = 0; i < count; ++i) {
        best = known[i] <= capability && known[i] > best ? known[i] : best;
    }
    free(known);
    if (status == SK_OK && best == 0) {
        return SK_FAIL(SK_CUDA_FAILED,
                       "%s cannot compile for compute capability %d.%d; an older "
                       "CUDA is needed",
                       sk_shared_path(sk_nvrtc_library.handle), capability / 10, capability % 10);
    }
    /* Machine code where possible: a driver refuses PTX from an NVRTC that is newer than itself. */
    *target = (sk_target){best, best != capability};
    return status;
}

static const char *target_prefix(sk_target target)
{
    return target.ptx ? "compute" : "sm";
}

sk_status sk_recipe_write(const sk_family *family, const int *values, sk_target target,
                          sk_recipe *recipe)
{
    int major = 0;
    int minor = 0;
    SK_TRY(SK_NVRTC(nvrtcVersion(&major, &minor)));
    *recipe = (sk_recipe){family, target, ""};
    char *text = recipe->text;
    sk_append(text, SK_RECIPE_BYTES,
              "// NVRTC %d.%d " DIALECT " %s_%d, sources %s\n"
              "#include \"numbers.cuh\"\nstruct Options {\n",
              major, minor, target_prefix(target), target.capability, family->sources->digest);
    for (int i = 0; i < family->option_count; ++i) {
        const char *name = family->options[i].name;
        if (family->options[i].is_type) {
            sk_append(text, SK_RECIPE_BYTES, "using %s = %s;\n", name,
                      sk_dtypes[values[i]].kernel_type);
        } else {
            sk_append(text, SK_RECIPE_BYTES, "static constexpr int %s = %d;\n", name, values[i]);
        }
    }
    sk_append(text, SK_RECIPE_BYTES, "};\n#include \"%s.cu\"\n", family->name);
    return SK_OK;
}

static sk_status fetch(nvrtcProgram program, nvrtcResult (*get_size)(nvrtcProgram, size_t *),
                       nvrtcResult (*get)(nvrtcProgram, char *), sk_image *image)
{
    size_t size = 0;
    SK_TRY(sk_nvrtc_check(get_size(program, &size), "measuring NVRTC's output"));
    char *bytes = calloc(size + 1, 1);
    if (!bytes) {
        return SK_OUT_OF_HOST_MEMORY();
    }
    const sk_status status = sk_nvrtc_check(get(program, bytes), "fetching NVRTC's output");
    if (status != SK_OK) {
        free(bytes);
        return status;
    }
    *image = (sk_image){bytes, size};
    return SK_OK;
}

static sk_status build(nvrtcProgram program, const sk_recipe *recipe, sk_image *image)
{
    char architecture[48];
    snprintf(architecture, sizeof architecture, "--gpu-architecture=%s_%d",
             target_prefix(recipe->target), recipe->target.capability);
    const char *const options[] = {DIALECT, architecture};
    const sk_status status = SK_NVRTC(nvrtcCompileProgram(program, SK_COUNT(options), options));
    if (status != SK_OK) {
        sk_image log = {0};
        if (fetch(program, nvrtcGetProgramLogSize, nvrtcGetProgramLog, &log) == SK_OK) {
            sk_set_message("%s, for %s:\n%s", sk_message(), recipe->family->name, log.bytes);
        }
        free(log.bytes);
        return status;
    }
    return recipe->target.ptx ? fetch(program, nvrtcGetPTXSize, nvrtcGetPTX, image)
                              : fetch(program, nvrtcGetCUBINSize, nvrtcGetCUBIN, image);
}

sk_status sk_compile(const sk_recipe *recipe, sk_image *image)
{
    const sk_sources *sources = recipe->family->sources;
    char name[64];
    snprintf(name, sizeof name, "%s.recipe", recipe->family->name);
    nvrtcProgram program = NULL;
    SK_TRY(SK_NVRTC(nvrtcCreateProgram(&program, recipe->text, name, sources->count, sources->texts,
                                       sources->names)));
    const sk_status status = build(program, recipe, image);
    nvrtcDestroyProgram(&program);
    return status;
}
