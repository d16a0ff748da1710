#include "python/backend.h"

#include "device/device.h"
#include "python/convert.h"

#include <string.h>

static enum { UNDECIDED, GPU, CPU } backend;

void sk_offer_import_path(void)
{
    PyObject *path = PySys_GetObject("path");
    sk_strings sites = {0};
    if (path && PyList_Check(path)) {
        sk_to_paths(path, &sites);
    }
    sk_host_set_sites(&sites);
}

/* SK_NO_DEVICE leaves the choice open. */
static sk_status decide(const char *setting)
{
    if (setting && strcmp(setting, "cuda") != 0 && strcmp(setting, "cpu") != 0) {
        return SK_FAIL(SK_BAD_VALUE, "SKCUDA_C_DEVICE must be 'cuda' or 'cpu', not '%s'", setting);
    }
    if (setting && !strcmp(setting, "cpu")) {
        backend = CPU;
        return SK_OK;
    }
    int count = 0;
    sk_status status;
    SK_WITHOUT_GIL(status, sk_device_count(&count));
    SK_TRY(status);
    sk_offer_import_path();
    backend = GPU;
    return SK_OK;
}

static sk_status decide_or_fall_back(void)
{
    const char *setting = sk_environment("SKCUDA_C_DEVICE");
    const sk_status status = decide(setting);
    if (status != SK_NO_DEVICE) {
        return status;
    }
    if (setting) {
        return SK_FAIL(status, "%s, and SKCUDA_C_DEVICE=cuda forbids the CPU device", sk_message());
    }
    if (backend == CPU) {
        return SK_OK; /* another thread has warned */
    }
    backend = CPU;
    if (PyErr_WarnFormat(sk_py.no_gpu_warning, 1,
                         "%s, so skcuda_c computes on the CPU, through NumPy. Set "
                         "SKCUDA_C_DEVICE=cpu to choose that without this warning.",
                         sk_message()) < 0) {
        backend = UNDECIDED; /* the warning was made an error, so the fallback is unwanted */
        return SK_RAISED;
    }
    return SK_OK;
}

sk_status sk_backend(bool *on_gpu)
{
    SK_TRY(backend == UNDECIDED ? decide_or_fall_back() : SK_OK);
    *on_gpu = backend == GPU;
    int count = 0;
    return *on_gpu ? sk_device_count(&count) : SK_OK; /* which refuses a forked child */
}

PyObject *sk_py_is_available(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused))
{
    const sk_status status =
        backend == UNDECIDED ? decide(sk_environment("SKCUDA_C_DEVICE")) : SK_OK;
    if (status != SK_OK && status != SK_NO_DEVICE) {
        return sk_raise(status);
    }
    return PyBool_FromLong(backend == GPU && !sk_has_forked());
}
