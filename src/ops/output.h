/* What every operation asks of the array that it writes to. */
#ifndef SK_OPS_OUTPUT_H
#define SK_OPS_OUTPUT_H

#include "core/view.h"

/* `name` is what the message calls the array. */
static inline sk_status sk_check_writable(const sk_view *out, const char *name)
{
    if (out->readonly) {
        return SK_FAIL(SK_BAD_VALUE, "%s is read-only", name);
    }
    if (sk_view_repeats(out)) {
        return SK_FAIL(SK_BAD_VALUE, "%s, of shape %s, has elements that share memory", name,
                       sk_shape_format(&out->shape).text);
    }
    return SK_OK;
}

static inline sk_status sk_check_castable(sk_dtype result, const sk_view *out, const char *name)
{
    if (!sk_can_store(result, out->dtype)) {
        return SK_FAIL(SK_BAD_TYPE, "%s has dtype %s, which cannot hold a result of dtype %s", name,
                       sk_dtypes[out->dtype].name, sk_dtypes[result].name);
    }
    return SK_OK;
}

#endif
