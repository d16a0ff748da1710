/* Host elements that lie densely, in any order of axes, travel as they lie. Others are gathered
 * into a C-ordered array first. What a view repeats along a zero stride travels once. */
#include "python/call.h"

#include "device/pool.h"
#include "device/transfer.h"
#include "ops/scratch.h"
#include "python/convert.h"

static bool travels_as_it_lies(const sk_slot *slot)
{
    sk_view distinct = slot->host;
    sk_view_unbroadcast(&distinct);
    const sk_span span = sk_view_span(&distinct);
    return span.begin == distinct.address &&
           (int64_t)(span.end - span.begin) <= sk_view_bytes(&distinct);
}

sk_status sk_staging_describe(sk_slot *slot)
{
    sk_view *view = &slot->operand.view;
    slot->host = *view;
    if (!travels_as_it_lies(slot)) {
        SK_TRY(sk_scratch_layout(&slot->host, view->dtype, 0, view));
        sk_view_broadcast(view, &slot->host.shape);
        view->conjugated = slot->host.conjugated;
        view->negated = slot->host.negated;
    }
    view->address = 0;
    return SK_OK;
}

static sk_status copy_on_host(sk_slot *slot, bool gathering)
{
    sk_view distinct = slot->host;
    sk_view_unbroadcast(&distinct);
    PyArrayObject *dense = (PyArrayObject *)slot->gathered;
    PyArrayObject *spread = sk_view_to_ndarray(&distinct);
    SK_TRY(sk_made(spread));
    const int copied =
        gathering ? PyArray_CopyInto(dense, spread) : PyArray_CopyInto(spread, dense);
    Py_DECREF(spread);
    return copied < 0 ? SK_RAISED : SK_OK;
}

sk_status sk_staging_gather(sk_slot *slot)
{
    if (travels_as_it_lies(slot)) {
        return SK_OK;
    }
    sk_view dense = slot->host;
    sk_view_unbroadcast(&dense);
    SK_TRY(sk_new_ndarray(&dense, &slot->gathered));
    return slot->reads ? copy_on_host(slot, true) : SK_OK;
}

sk_status sk_staging_scatter(sk_slot *slot)
{
    return slot->gathered ? copy_on_host(slot, false) : SK_OK;
}

static void *host_bytes(const sk_slot *slot)
{
    return slot->gathered ? PyArray_DATA((PyArrayObject *)slot->gathered)
                          : (void *)slot->host.address;
}

static size_t byte_count(const sk_slot *slot)
{
    const sk_span span = sk_view_span(&slot->operand.view);
    return span.end - span.begin;
}

sk_status sk_staging_upload(sk_slot *slot, sk_stream *stream)
{
    const size_t bytes = byte_count(slot);
    if (bytes == 0) {
        return SK_OK;
    }
    SK_TRY(sk_pool_allocate(stream, bytes, &slot->staged));
    slot->operand.view.address = slot->staged->address;
    return slot->reads ? sk_upload(stream, slot->staged->address, host_bytes(slot), bytes) : SK_OK;
}

sk_status sk_staging_download(sk_slot *slot, sk_stream *stream)
{
    return sk_download(stream, host_bytes(slot), slot->operand.view.address, byte_count(slot));
}
