/* Stands for XLA on a GPU, with the structs of its own header. */
#include "xla/ffi/api/c_api.h"

#include <stdio.h>
#include <string.h>

static XLA_FFI_Error *create_error(XLA_FFI_Error_Create_Args *request)
{
    static char message[1024];
    (void)snprintf(message, sizeof message, "%s", request->message);
    return (XLA_FFI_Error *)message;
}

/* The context is the stream. */
static XLA_FFI_Error *get_stream(XLA_FFI_Stream_Get_Args *request)
{
    request->stream = request->ctx;
    return NULL;
}

static XLA_FFI_Error *get_ordinal(XLA_FFI_DeviceOrdinal_Get_Args *request)
{
    request->device_ordinal = 0;
    return NULL;
}

/* On one 2 x 2 matrix of float32. Gives the error's text, or NULL. */
const char *call_handler(XLA_FFI_Handler *handler, const char *key, void *stream, void *operand,
                         void *result)
{
    const XLA_FFI_Api api = {.XLA_FFI_Error_Create = create_error,
                             .XLA_FFI_Stream_Get = get_stream,
                             .XLA_FFI_DeviceOrdinal_Get = get_ordinal};
    int64_t extents[] = {2, 2};
    XLA_FFI_Buffer in = {
        .dtype = XLA_FFI_DataType_F32, .data = operand, .rank = 2, .dims = extents};
    XLA_FFI_Buffer out = in;
    out.data = result;
    XLA_FFI_ByteSpan text = {key, strlen(key)};
    XLA_FFI_CallFrame frame = {.api = &api,
                               .ctx = stream,
                               .args = {.size = 1, .args = (void *[]){&in}},
                               .rets = {.size = 1, .rets = (void *[]){&out}},
                               .attrs = {.size = 1, .attrs = (void *[]){&text}}};
    return (const char *)handler(&frame);
}
