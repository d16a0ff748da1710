/* skcuda_c._core. Importing it touches no CUDA library. */
#define SK_IMPORTS_NUMPY
#include "python/array/array.h"

#include "device/foreign_capture.h"
#include "python/bindings/binding.h"
#include "python/call/function.h"
#include "python/call/signals.h"
#include "python/cuda/cuda.h"
#include "python/docstrings.h"
#include "python/functions/functions.h"
#include "python/functions/sparse/sparse.h"
#include "python/fuse/trace.h"
#include "python/interop/sharers.h"
#include "python/runtime/runtime.h"

/* Each object is made once, so that a second import shares the first one's types. */

static bool add_type(PyObject *module, PyType_Spec *spec, PyTypeObject **type)
{
    *type = *type ? *type : sk_make_documented_type(spec);
    return *type && PyModule_AddType(module, *type) == 0;
}

static bool add_exception(PyObject *module, const char *name, PyObject *base, PyObject **type)
{
    *type = *type ? *type : PyErr_NewException(name, base, NULL);
    return *type && PyModule_AddObjectRef(module, strrchr(name, '.') + 1, *type) == 0;
}

static int execute(PyObject *module)
{
    if (!sk_py.library_not_found) {
        sk_watch_forks();
        sk_set_capture_check(sk_check_peers_captures);
        sk_listen_for_signals();
        Py_AtExit(sk_wait_for_work);
        sk_py.numpy = PyImport_ImportModule("numpy");
        sk_py.linalg_error = sk_py.numpy ? sk_import("numpy.linalg", "LinAlgError") : NULL;
        sk_py.library_not_found = sk_py.linalg_error ? sk_make_library_not_found() : NULL;
    }
    const bool done =
        sk_py.library_not_found && PyArray_ImportNumPyAPI() == 0 &&
        add_type(module, &sk_array_spec, &sk_py.array_type) && sk_array_add_descriptors() &&
        add_type(module, &sk_device_spec, &sk_py.device_type) &&
        add_type(module, &sk_stream_spec, &sk_py.stream_type) &&
        add_type(module, &sk_event_spec, &sk_py.event_type) &&
        add_type(module, &sk_graph_spec, &sk_py.graph_type) &&
        add_type(module, &sk_fused_spec, &sk_py.fused_type) &&
        add_type(module, &sk_sparse_spec, &sk_py.sparse_type) &&
        add_type(module, &sk_plan_spec, &sk_py.plan_type) &&
        add_type(module, &sk_module_spec, &sk_py.module_type) &&
        add_exception(module, "skcuda_c.CudaError", PyExc_RuntimeError, &sk_py.cuda_error) &&
        PyModule_AddObjectRef(module, "LibraryNotFound", sk_py.library_not_found) == 0 &&
        add_exception(module, "skcuda_c.NoGpuWarning", PyExc_RuntimeWarning,
                      &sk_py.no_gpu_warning) &&
        add_exception(module, "skcuda_c._core._TrackedError", PyExc_ValueError,
                      &sk_py.tracked_error) &&
        PyModule_AddFunctions(module, sk_torch_functions) == 0 &&
        PyModule_AddFunctions(module, sk_xla_functions) == 0 &&
        PyModule_AddFunctions(module, sk_creation_functions) == 0 &&
        PyModule_AddFunctions(module, sk_lending_functions) == 0 &&
        sk_add_functions(module, sk_product_functions) &&
        sk_add_functions(module, sk_linalg_functions) &&
        sk_add_functions(module, sk_norm_functions) &&
        sk_add_functions(module, sk_ufunc_functions) &&
        sk_add_functions(module, sk_array_functions) && sk_add_operations(module) &&
        PyModule_AddFunctions(module, sk_trace_functions) == 0 &&
        PyModule_AddFunctions(module, sk_device_functions) == 0 &&
        PyModule_AddFunctions(module, sk_memory_functions) == 0 &&
        PyModule_AddFunctions(module, sk_signal_functions) == 0 &&
        sk_add_functions(module, sk_fft_functions) &&
        PyModule_AddFunctions(module, sk_fft_cache_functions) == 0 &&
        PyModule_AddFunctions(module, sk_loader_functions) == 0 &&
        PyModule_AddFunctions(module, sk_arch_functions) == 0 &&
        PyModule_AddFunctions(module, sk_binding_functions) == 0 &&
        PyModule_AddFunctions(module, sk_compile_functions) == 0;
    return done && sk_document_module(module) ? 0 : -1;
}

static PyModuleDef_Slot slots[] = {{Py_mod_exec, execute}, {0}};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "skcuda_c._core",
                                 .m_slots = slots};

PyMODINIT_FUNC PyInit__core(void)
{
    return PyModuleDef_Init(&definition);
}
