/* The choice between the GPU and the CPU device, made once, on first use. Throughout this layer a
 * NULL sk_device stands for the host. */
#ifndef SK_PYTHON_BACKEND_H
#define SK_PYTHON_BACKEND_H

#include "python/common.h"

/* Warns, once, if it falls back to the CPU device unasked. */
sk_status sk_backend(bool *on_gpu);

/* Tells the loader where wheels may lie: in sys.path, as it is now. */
void sk_offer_import_path(void);

PyObject *sk_py_is_available(PyObject *module, PyObject *unused);

#endif
