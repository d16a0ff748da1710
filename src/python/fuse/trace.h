/* While a thread traces a formula, its calls are checked as usual, but are recorded and not run.
 * Their results are DeviceArrays that name the formula's variables. skcuda_c/_fuse/tracer.py does
 * all that can be said in terms of other calls. */
#pragma once

#include "python/call/call.h"

#include "fuse/formula.h"

/* The thread's Tracer, borrowed, or NULL. */
PyObject *sk_tracer(void);

static inline bool sk_is_traced(PyObject *array)
{
    return sk_array_root((sk_array *)array)->trace;
}

/* A value with no axes stands for a NumPy scalar: indexing copies it, and += makes a new one. */
static inline bool sk_is_traced_scalar(PyObject *array)
{
    return sk_view_of(array)->shape.ndim == 0 && sk_is_traced(array);
}

/* These take the place of making a result whose layout is set, and of running a call. */
sk_status sk_trace_result(sk_operand *result);
sk_status sk_trace_call(sk_call *call);

/* Fails for a value of another trace than the thread's. */
sk_status sk_check_trace(uint64_t serial);

#define SK_FORMULA_CAPSULE "skcuda_c.formula"
extern PyMethodDef sk_trace_functions[];

/* ---- fused.c ---- */

extern PyType_Spec sk_fused_spec;
