/* Between peers.c and torch.c. */
#pragma once

#include "python/interop/operand.h"

/* A borrowed reference, or NULL if the user has not imported the module. */
sk_status sk_find_imported(const char *name, PyObject **module);

/* Borrowed. It is known once an array of the peer's has been seen. */
PyObject *sk_peer_module(sk_kind kind);

/* object.method(shape, **kwargs), or with *shape if it `spreads`. It releases `kwargs`. */
PyObject *sk_call_with_shape(PyObject *object, const char *method, const sk_shape *shape,
                             bool spreads, PyObject *kwargs);

sk_status sk_torch_uses_cuda(bool *uses);
sk_status sk_torch_stream(const sk_device *device, uintptr_t *handle);
PyObject *sk_torch_allocate(PyObject *model, const sk_view *layout);
