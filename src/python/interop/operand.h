/* Any array that a caller passes, seen as a view. */
#pragma once

#include "python/array/array.h"

typedef struct {
    const char *name; /* for messages */
    sk_kind kind;
    sk_device *device;    /* NULL for host memory */
    PyObject *object;     /* what the caller passed, or gets */
    PyObject *owner;      /* keeps the memory alive */
    uintptr_t producer;   /* the stream that goes with its CUDA array interface, or 0 */
    bool hides_stream;    /* its library may use it next on a stream that nothing can make wait */
    bool device_is_guess; /* it is empty, so it has no address to tell by */
    bool takes_bfloat16;  /* set before the import, to get its bits as uint16 */
    bool takes_swapped;   /* likewise, to get host data for a GPU in either byte order */
    bool is_new;          /* likewise, for a device array that we have just had its library make */
    bool follows_tensor;  /* likewise, if the call has already asked whether PyTorch is tracing */
    const sk_dtype *host_dtype;       /* likewise, to have NumPy convert host data to it */
    const sk_dtype *dtype_of_objects; /* the same, only for data that has no dtype of numbers */
    bool is_swapped;
    sk_view view; /* last, so that its axes need not be cleared */
} sk_operand;

/* Whether the object is plainly host data, so that no protocol need be tried. */
static inline bool sk_is_numpy_data(PyObject *object)
{
    return !sk_is_array(object) &&
           (PyArray_Check(object) || PyArray_IsScalar(object, Generic) ||
            PyArray_IsPythonNumber(object) || PyList_Check(object) || PyTuple_Check(object));
}

/* False with an exception if that cannot be told. */
bool sk_is_array_like(PyObject *object);

/* An operator's answer to an operand that it does not take. */
static inline PyObject *sk_decline(void)
{
    return PyErr_Occurred() ? NULL : Py_NewRef(Py_NotImplemented);
}

/* The operand starts all zero but for its name and axes, and must be cleared even on failure.
 * `stream` is the call's argument, on which DLPack producers are asked to order their work. */
sk_status sk_operand_import(sk_operand *operand, PyObject *object, PyObject *stream);

/* Makes the owner a DeviceArray over the same memory, unless it is one. `ready` is a stream that
 * has been ordered after the producer's work, or NULL. */
sk_status sk_operand_adopt(sk_operand *operand, sk_stream *ready);

/* Makes the owner a DeviceArray that outlasts the call, and is ordered as the operand would be. Its
 * first use also waits for the producer's stream of now, or for `fallback`, which may be NULL. */
sk_status sk_operand_keep(sk_operand *operand, sk_stream *fallback);

/* Lets PyTorch's autograd notice if it had saved the old values. */
sk_status sk_operand_note_write(const sk_operand *operand);

void sk_operand_clear(sk_operand *operand);

/* ---- host_data.c ---- */

/* Refuses what hides elements behind a mask or has its own protocols, also within lists. */
sk_status sk_check_host_data(PyObject *object, const char *name);

/* Checks the object and has NumPy convert it, to `dtype` if that is not NULL. */
sk_status sk_to_ndarray(PyObject *object, const char *name, const sk_dtype *dtype,
                        PyObject **array);

/* The same, with a result that is of no subclass. */
PyObject *sk_plain_ndarray(PyObject *object, const char *name);

/* Whether the object's type gives NumPy's functions a meaning of its own. */
sk_status sk_has_own_protocols(PyObject *object, bool *has);
sk_status sk_refuse_own_protocols(PyObject *object, const char *name);

/* Whether an operator of DeviceArray should take these operands, or leave them to the other one's
 * `method` or its `reflected` form. False with an exception if that cannot be told. */
bool sk_takes_operator(PyObject *a, PyObject *b, const char *method, const char *reflected);

/* ---- cuda_interface.c ---- */

/* Reads `interface` into the view and the producer. Finds the device, unless that is set. */
sk_status sk_interface_import(sk_operand *operand, PyObject *interface);

/* The stream that an array's interface names now, or the legacy one if it names none. */
sk_status sk_interface_stream(PyObject *array, uintptr_t *handle);

PyObject *sk_array_get_interface(PyObject *self, void *closure);

/* ---- dlpack_import.c and dlpack_export.c ---- */

sk_status sk_dlpack_import(sk_operand *operand, PyObject *object, PyObject *stream);

/* Has the array's library make the legacy stream wait for the work on it. */
sk_status sk_dlpack_precede_legacy(PyObject *array);

PyObject *sk_array_dlpack(PyObject *self, PyObject *args, PyObject *kwargs);
PyObject *sk_array_dlpack_device(PyObject *self, PyObject *unused);

/* ---- lending.c and xla.c ---- */

extern PyMethodDef sk_lending_functions[], sk_torch_functions[], sk_xla_functions[];

/* ---- peers.c and torch.c ---- */

/* SK_NUMPY if the object is none of the peers'. Imports nothing. */
sk_status sk_peer_kind(PyObject *object, sk_kind *kind);
sk_status sk_cupy_import(sk_operand *operand, PyObject *array);
sk_status sk_jax_import(sk_operand *operand, PyObject *array, PyObject *stream);
sk_status sk_torch_import(sk_operand *operand, PyObject *tensor);
sk_status sk_torch_note_write(PyObject *tensor);

static inline bool sk_has_current_stream(sk_kind kind)
{
    return kind == SK_CUPY || kind == SK_TORCH;
}

/* For those two. Asking for the stream would start CUDA in a PyTorch that has not used it. */
sk_status sk_peer_uses_cuda(sk_kind kind, bool *uses);
sk_status sk_peer_stream(sk_kind kind, const sk_device *device, uintptr_t *handle);

/* The stream on which torch.cuda.graph captures by default, in any thread; 0 if there is none. */
sk_status sk_torch_capture_stream(uintptr_t *handle);

/* A new device array like `layout`, from the allocator of the library of `model`, which is CuPy's,
 * PyTorch's or PyCUDA's. */
PyObject *sk_peer_allocate(const sk_operand *model, const sk_view *layout);

/* `array`, an ndarray or a DeviceArray, as one of PyTorch's or JAX's. */
PyObject *sk_peer_convert(sk_kind kind, PyObject *array);

/* ---- operand.c, for the three above ---- */

/* sk_stream_borrow, for a thread that has the GIL. */
sk_status sk_borrow_stream(sk_device *device, uintptr_t handle, sk_stream **stream);

/* The GPU on which another library says that an operand lies. */
sk_status sk_operand_set_device(sk_operand *operand, int64_t ordinal);

/* Strides count `stride_unit` bytes; NULL means C order. Checks the finished view. */
sk_status sk_operand_describe(sk_operand *operand, uintptr_t address, sk_dtype dtype,
                              const sk_shape *shape, const int64_t *strides, int stride_unit);

/* Refuses a view that neither protocol can describe, with BufferError. Else orders `consumer`, if
 * there is one, after all work on the array, and notes that others may use the memory. */
sk_status sk_array_export(sk_array *array, sk_stream *consumer);
