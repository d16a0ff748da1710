/* DeviceArray's operators. Each has the name of its slot in Python's number protocol. */
#pragma once

#include "python/common.h"

/* clang-format off */
#define SK_BINARY_OPERATORS(ROW)                                                                   \
    ROW(add, add, "add")                                                                           \
    ROW(subtract, subtract, "sub")                                                                 \
    ROW(multiply, multiply, "mul")                                                                 \
    ROW(true_divide, divide, "truediv")                                                            \
    ROW(floor_divide, floor_divide, "floordiv")                                                    \
    ROW(remainder, remainder, "mod")                                                               \
    ROW(and, bitwise_and, "and")                                                                   \
    ROW(or, bitwise_or, "or")                                                                      \
    ROW(xor, bitwise_xor, "xor")                                                                   \
    ROW(lshift, bitwise_left_shift, "lshift")                                                      \
    ROW(rshift, bitwise_right_shift, "rshift")

#define SK_UNARY_OPERATORS(ROW) ROW(negative, negative) ROW(absolute, abs) ROW(invert, bitwise_invert)

#define SK_DECLARE_BINARY(slot, ufunc, method)                                                     \
    PyObject *sk_array_##slot(PyObject *a, PyObject *b);                                           \
    PyObject *sk_array_inplace_##slot(PyObject *a, PyObject *b);
#define SK_DECLARE_UNARY(slot, ufunc) PyObject *sk_array_##slot(PyObject *a);

SK_BINARY_OPERATORS(SK_DECLARE_BINARY)
SK_UNARY_OPERATORS(SK_DECLARE_UNARY)
/* clang-format on */

PyObject *sk_array_power(PyObject *a, PyObject *b, PyObject *modulus);
PyObject *sk_array_inplace_power(PyObject *a, PyObject *b, PyObject *modulus);
PyObject *sk_array_compare(PyObject *self, PyObject *other, int operation);
