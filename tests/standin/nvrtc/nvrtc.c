/* NVRTC's interface. As with the real one, a program belongs to one thread at a time. */
#include "../standin.h"
#include "program.h"

#include <stdlib.h>
#include <string.h>

#define NAME(status) [status] = #status
#define PROGRAM_CALL(program)                                                                      \
    COUNT_CALL(NVRTC_ERROR_INTERNAL_ERROR);                                                        \
    TRY((program) ? NVRTC_SUCCESS : NVRTC_ERROR_INVALID_PROGRAM)

static char *duplicate(const char *text)
{
    size_t size = strlen(text) + 1;
    return memcpy(standin_calloc(size), text, size);
}

static void discard_output(nvrtcProgram program)
{
    free(program->log.bytes);
    free(program->image.bytes);
    free(program->ptx.bytes);
    program->log = program->image = program->ptx = (struct text){0};
}

const char *nvrtcGetErrorString(nvrtcResult result)
{
    static const char *const names[] = {NAME(NVRTC_SUCCESS),
                                        NAME(NVRTC_ERROR_OUT_OF_MEMORY),
                                        NAME(NVRTC_ERROR_INVALID_INPUT),
                                        NAME(NVRTC_ERROR_INVALID_PROGRAM),
                                        NAME(NVRTC_ERROR_INVALID_OPTION),
                                        NAME(NVRTC_ERROR_COMPILATION),
                                        NAME(NVRTC_ERROR_INTERNAL_ERROR)};
    standin_count_call(__func__, NEVER_FAILS);
    bool is_known = result < sizeof names / sizeof *names && names[result];
    return is_known ? names[result] : "NVRTC_ERROR unknown";
}

nvrtcResult nvrtcVersion(int *major, int *minor)
{
    COUNT_CALL(NVRTC_ERROR_INTERNAL_ERROR);
    *major = 13;
    *minor = 0;
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetNumSupportedArchs(int *numArchs)
{
    COUNT_CALL(NVRTC_ERROR_INTERNAL_ERROR);
    *numArchs = 1;
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetSupportedArchs(int *supportedArchs)
{
    COUNT_CALL(NVRTC_ERROR_INTERNAL_ERROR);
    supportedArchs[0] = 90;
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcCreateProgram(nvrtcProgram *prog, const char *src, const char *name,
                               int numHeaders, const char *const *headers,
                               const char *const *includeNames)
{
    COUNT_CALL(NVRTC_ERROR_OUT_OF_MEMORY);
    if (!src || !name || numHeaders < 0 || (numHeaders > 0 && (!headers || !includeNames))) {
        return NVRTC_ERROR_INVALID_INPUT;
    }
    nvrtcProgram program = standin_calloc(sizeof *program + numHeaders * sizeof(struct header));
    program->name = duplicate(name);
    program->source = duplicate(src);
    program->header_count = numHeaders;
    for (int i = 0; i < numHeaders; i++) {
        program->headers[i] = (struct header){duplicate(includeNames[i]), duplicate(headers[i])};
    }
    *prog = program;
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram *prog)
{
    COUNT_CALL(NEVER_FAILS);
    nvrtcProgram program = *prog;
    if (!program) {
        return NVRTC_ERROR_INVALID_PROGRAM;
    }
    discard_output(program);
    for (int i = 0; i < program->header_count; i++) {
        free(program->headers[i].name);
        free(program->headers[i].source);
    }
    free(program->name);
    free(program->source);
    free(program);
    *prog = NULL;
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram prog, int numOptions, const char *const *options)
{
    PROGRAM_CALL(prog);
    discard_output(prog);
    const char *include_folder = NULL;
    for (int i = 0; i < numOptions; i++) {
        if (strcmp(options[i], "-I") == 0 && i + 1 < numOptions && !include_folder) {
            include_folder = options[++i];
        } else if (strcmp(options[i], "-std=c++17") != 0 &&
                   strcmp(options[i], "--gpu-architecture=sm_90") != 0) {
            return NVRTC_ERROR_INVALID_OPTION;
        }
    }
    /* The default architecture is not ours. */
    return numOptions ? compile_for_host(prog, include_folder) : NVRTC_ERROR_INVALID_OPTION;
}

nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram prog, size_t *logSizeRet)
{
    PROGRAM_CALL(prog);
    *logSizeRet = prog->log.size + 1;
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetProgramLog(nvrtcProgram prog, char *log)
{
    PROGRAM_CALL(prog);
    memcpy(log, prog->log.bytes ? prog->log.bytes : "", prog->log.size + 1);
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetCUBINSize(nvrtcProgram prog, size_t *cubinSizeRet)
{
    PROGRAM_CALL(prog && prog->image.bytes);
    *cubinSizeRet = prog->image.size;
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetCUBIN(nvrtcProgram prog, char *cubin)
{
    PROGRAM_CALL(prog && prog->image.bytes);
    memcpy(cubin, prog->image.bytes, prog->image.size);
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetPTXSize(nvrtcProgram prog, size_t *ptxSizeRet)
{
    PROGRAM_CALL(prog && prog->ptx.bytes);
    *ptxSizeRet = prog->ptx.size + 1;
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetPTX(nvrtcProgram prog, char *ptx)
{
    PROGRAM_CALL(prog && prog->ptx.bytes);
    memcpy(ptx, prog->ptx.bytes, prog->ptx.size + 1);
    return NVRTC_SUCCESS;
}
