#include "device/transfer.h"

sk_status sk_upload(sk_stream *stream, uintptr_t target, const void *source, size_t bytes)
{
    if (bytes == 0) {
        return SK_OK;
    }
    SK_TRY(SK_DRIVER(cuMemcpyHtoDAsync(target, source, bytes, stream->handle)));
    /* The driver has staged ordinary memory by now, but reads pinned memory when the copy runs. */
    const bool pinned = sk_address_lookup((uintptr_t)source).type != 0;
    return pinned ? SK_DRIVER(cuStreamSynchronize(stream->handle)) : SK_OK;
}

sk_status sk_download(sk_stream *stream, void *target, uintptr_t source, size_t bytes)
{
    if (bytes == 0) {
        return SK_OK;
    }
    SK_TRY(SK_DRIVER(cuMemcpyDtoHAsync(target, source, bytes, stream->handle)));
    return SK_DRIVER(cuStreamSynchronize(stream->handle));
}
