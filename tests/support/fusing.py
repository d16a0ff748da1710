"""Running a formula in each of its three ways: fused, a step at a time, and by NumPy."""

import numpy as np

import skcuda_c as sk
from support import devices


def as_tuple(results):
    return results if isinstance(results, tuple) else (results,)


def interpreted(signature, formula):
    function = sk.fuse(signature)(formula)
    function._fuses = False
    return function


def vectorized(signature, formula, *args, **statics):
    """As numpy.vectorize, but the results need no signature, and the items may be changed."""
    cores = signature.partition("->")[0][1:-1].split("),(")
    args = [np.asarray(x) for x in args]
    cuts = [x.ndim - (core.count(",") + bool(core)) for x, core in zip(args, cores, strict=True)]
    stack = np.broadcast_shapes(*(x.shape[:cut] for x, cut in zip(args, cuts, strict=True)))
    args = [np.broadcast_to(x, stack + x.shape[cut:]) for x, cut in zip(args, cuts, strict=True)]
    with np.errstate(all="ignore"):
        rows = [
            as_tuple(formula(*(x[index].copy() for x in args), **statics))
            for index in np.ndindex(stack)
        ]
    return tuple(np.reshape(each, stack + np.shape(each[0])) for each in zip(*rows, strict=True))


def assert_close(results, expected, tolerance=1e-9):
    """Integers exactly, and the rest relative to the largest element, or to 1."""
    for place, (ours, right) in enumerate(zip(as_tuple(results), as_tuple(expected), strict=True)):
        ours, right, name = np.asarray(sk.asnumpy(ours)), np.asarray(right), f"result {place}"
        assert (ours.shape, ours.dtype) == (right.shape, right.dtype), name
        if right.dtype.kind in "biu":
            np.testing.assert_array_equal(ours, right, name)
        else:
            size = float(abs(right[np.isfinite(right)]).max(initial=1))
            np.testing.assert_allclose(ours, right, 0, tolerance * size, err_msg=name)


def check(signature, formula, *args, tolerance=1e-9, **statics):
    """Returns the fused function."""
    function = sk.fuse(signature)(formula)
    expected = vectorized(signature, formula, *args, **statics)
    assert_close(function(*args, **statics), expected, tolerance)
    return function


def assert_kernels(function, args, *phrases):
    """Guards a test against no longer reaching the code that it is for."""
    if devices.kind() != "cpu":
        launches = "; ".join(sk.explain(function, *args).kernels)
        assert all(phrase in launches for phrase in phrases), launches


def assert_one_kernel(function, *args):
    if devices.kind() != "cpu":
        kernels = [x for x in sk.explain(function, *args).kernels if "done once" not in x]
        assert [x.startswith("a kernel") for x in kernels] == [True], kernels
