#include "jit/compile.h"

#include "api/vendors.h"
#include "core/process.h"

#include <stdlib.h>
#include <string.h>

#define TARGET_VARIABLE "SKCUDA_C_JIT_TARGET"

sk_status sk_target_choose(int capability, sk_arch *target)
{
    const char *forced = sk_environment(TARGET_VARIABLE);
    if (forced) {
        return sk_arch_parse(forced, target) == SK_OK && sk_arch_check_target(*target) == SK_OK
                   ? SK_OK
                   : SK_FAIL(SK_BAD_VALUE, TARGET_VARIABLE ": %s", sk_message());
    }
    /* NVRTC's own list is right for releases that the table does not know. It came with 11.2. */
    enum { MOST_CAPABILITIES = 256 };
    int capabilities[MOST_CAPABILITIES];
    int count = 0;
    sk_compiler nvrtc = {.version = sk_vendor_version(SK_LIB_NVRTC)};
    if (nvrtcGetNumSupportedArchs(&count) == NVRTC_SUCCESS && count <= MOST_CAPABILITIES &&
        nvrtcGetSupportedArchs(capabilities) == NVRTC_SUCCESS) {
        nvrtc.capabilities = capabilities;
        nvrtc.count = count;
    }
    const sk_arch gpu = {.capability = capability};
    return sk_arch_choose(gpu, &nvrtc, sk_vendor_version(SK_LIB_DRIVER), target) == SK_OK
               ? SK_OK
               : SK_FAIL(SK_CUDA_FAILED, "%s (%s)", sk_message(),
                         sk_library_get(SK_LIB_NVRTC)->path);
}

static sk_status fetch(nvrtcProgram handle, nvrtcResult (*get_size)(nvrtcProgram, size_t *),
                       nvrtcResult (*get)(nvrtcProgram, char *), sk_blob *output)
{
    size_t size = 0;
    SK_TRY(sk_vendor_check(SK_LIB_NVRTC, (int)get_size(handle, &size), "measuring NVRTC's output"));
    if (size == 0) { /* even an empty log has its NUL */
        return SK_FAIL(SK_BAD_VALUE, "NVRTC made no code with these options");
    }
    char *bytes = calloc(size + 1, 1);
    if (!bytes) {
        return SK_OUT_OF_HOST_MEMORY();
    }
    const sk_status status =
        sk_vendor_check(SK_LIB_NVRTC, (int)get(handle, bytes), "fetching NVRTC's output");
    if (status != SK_OK) {
        free(bytes);
        return status;
    }
    *output = (sk_blob){bytes, size};
    return SK_OK;
}

static sk_status run_compiler(nvrtcProgram handle, const sk_program *program)
{
    const int given = program->options ? program->options->count : 0;
    const char **options = malloc((given + 2) * sizeof(char *));
    if (!options) {
        return SK_OUT_OF_HOST_MEMORY();
    }
    char architecture[48];
    snprintf(architecture, sizeof architecture, "--gpu-architecture=%s",
             sk_arch_format(program->target).text);
    int count = 0;
    bool has_dialect = false;
    for (; count < given; ++count) {
        options[count] = program->options->items[count];
        has_dialect |= !strncmp(options[count] + strspn(options[count], "-"), "std", strlen("std"));
    }
    options[count++] = architecture;
    options[count] = SK_DIALECT;
    const sk_status status = SK_NVRTC(nvrtcCompileProgram(handle, count + !has_dialect, options));
    free(options);
    return status;
}

static sk_status build(nvrtcProgram handle, const sk_program *program, sk_blob *image, sk_blob *log)
{
    sk_status status = run_compiler(handle, program);
    SK_FINALLY(status, fetch(handle, nvrtcGetProgramLogSize, nvrtcGetProgramLog, log));
    SK_TRY(status);
    return program->target.ptx ? fetch(handle, nvrtcGetPTXSize, nvrtcGetPTX, image)
                               : fetch(handle, nvrtcGetCUBINSize, nvrtcGetCUBIN, image);
}

static void compile_nothing(void)
{
    nvrtcProgram handle = NULL;
    if (nvrtcCreateProgram(&handle, "#error", "nothing.cu", 0, NULL, NULL) == NVRTC_SUCCESS) {
        nvrtcCompileProgram(handle, 0, NULL);
        nvrtcDestroyProgram(&handle);
    }
}

/* While it parses its first program, NVRTC ends the process on Ctrl-C, unless that is ignored. It
 * then puts the old handlers back, but so that they no longer interrupt a system call. So its first
 * program is one that fails at once. */
static void start_compiler(void)
{
    static sk_global_mutex mutex = SK_GLOBAL_MUTEX_INIT;
    static bool has_started;
    sk_lock_global(&mutex);
    if (!has_started) {
        sk_call_ignoring_interrupts(compile_nothing);
    }
    has_started = true;
    sk_unlock_global(&mutex);
}

sk_status sk_compile(const sk_program *program, sk_blob *image, sk_blob *log, sk_blob *ptx)
{
    start_compiler();
    const sk_sources headers = program->headers ? *program->headers : (sk_sources){0};
    nvrtcProgram handle = NULL;
    SK_TRY(SK_NVRTC(nvrtcCreateProgram(&handle, program->text, program->name, headers.count,
                                       headers.texts, headers.names)));
    sk_status status = build(handle, program, image, log);
    if (status == SK_OK && ptx && !program->target.ptx &&
        fetch(handle, nvrtcGetPTXSize, nvrtcGetPTX, ptx) == SK_NO_MEMORY) {
        status = SK_NO_MEMORY;
    }
    nvrtcDestroyProgram(&handle);
    return status;
}

sk_status sk_compile_own(const sk_program *program, sk_blob *image)
{
    sk_blob log = {0};
    const sk_status status = sk_compile(program, image, &log, NULL);
    if (status != SK_OK && log.bytes) {
        sk_set_message("%s, for %s:\n%s", sk_message(), program->name, log.bytes);
    }
    free(log.bytes);
    return status;
}
