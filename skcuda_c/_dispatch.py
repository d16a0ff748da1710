"""What NumPy's functions do with a DeviceArray: __array_ufunc__ and __array_function__."""

import functools
import inspect
import itertools
import re
import sys
import traceback
from collections.abc import Collection
from typing import Any, NoReturn

import numpy as np

import skcuda_c as sk
from skcuda_c import _array, _core
from skcuda_c._array import assembly, indexing, methods, sets
from skcuda_c._array.arguments import HOST_DATA, Function
from skcuda_c._core import DeviceArray
from skcuda_c._cpu.elementwise import NUMPY_NAMES

# The default of some of NumPy's keywords, which wrappers of its functions pass on.
NOT_GIVEN = getattr(np, "_NoValue", object())

# The values of NumPy's options that ask for nothing but what we do anyway.
HARMLESS: dict[str, tuple[object, ...]] = {
    "assume_unique": (True, False),
    "axis": (None,),
    "axisa": (-1,),
    "axisb": (-1,),
    "axisc": (-1,),
    "casting": ("same_kind",),
    "copy": (True,),
    "device": (None,),
    "dtype": (None,),
    "initial": (None,),
    "kind": (None, "quicksort", "mergesort", "heapsort", "stable", "sort", "table"),
    "order": ("K", "C", None),
    "sorted": (True, False),
    "sparse": (False,),
    "subok": (True, False),
    "where": (True, np.True_),
}

# NumPy's names for parameters, where ours differ.
RENAMED = {"a_max": "max", "a_min": "min", "newshape": "shape"}


def unsupported(name: str) -> TypeError:
    if _core._tracer():
        return TypeError(
            f"{name} cannot take a value of a formula. Use the functions that skcuda_c has: build"
            " arrays with stack or skcuda_c.asarray, and pass a constant through skcuda_c.asarray"
            " before you index it by a value"
        )
    return TypeError(
        f"{name} is not implemented for a DeviceArray, which is never downloaded silently;"
        " call get() first"
    )


def refuse_download(*args: Any, **kwargs: Any) -> NoReturn:
    """For __array__, which is not told who asks. This names the outermost public function."""
    name = "numpy.asarray, or whatever else needs a NumPy array,"
    for frame, _ in traceback.walk_stack(sys._getframe(1)):
        module = re.sub(r"\._.*", "", frame.f_globals.get("__name__", ""))
        if module.partition(".")[0] not in ("numpy", "scipy"):
            break
        if frame.f_code.co_name in getattr(sys.modules.get(module), "__all__", ()):
            name = f"{module}.{frame.f_code.co_name}"
    raise unsupported(name)


def refuse_options(function: str, /, **options: Any) -> None:
    for name, value in options.items():
        if not any(type(value) is type(each) and value == each for each in HARMLESS.get(name, ())):
            raise TypeError(f"{function} does not support this value of {name}= with a DeviceArray")


def check_out(out: Any) -> None:
    """`host += device` arrives as such an out, and would be a download that nobody asked for."""
    if out is None or isinstance(out, DeviceArray):
        return
    if _core._tracer():
        raise TypeError(
            "a NumPy array in a formula is a constant, and cannot be changed by a value; write"
            " a = a + b, or start from skcuda_c.zeros"
        )
    raise TypeError(
        f"the result would be stored in a {type(out).__name__}, but a DeviceArray is never"
        " downloaded silently; call get() first, or store it in a DeviceArray"
    )


def is_readable(kind: type) -> bool:
    """An array that we cannot read, such as Dask's, gets its own turn. So does a subclass of
    NumPy's that means more than its elements, such as one with units."""
    if issubclass(kind, np.ndarray):
        hooks = "__array_ufunc__", "__array_function__"
        return all(getattr(kind, hook) is getattr(np.ndarray, hook) for hook in hooks)
    return hasattr(kind, "__dlpack__") or hasattr(kind, "__cuda_array_interface__")


# ---- ufuncs ----

COUNTERPARTS: dict[str, Function] = {
    name: each for name, each in vars(_array).items() if inspect.isroutine(each)
}
COUNTERPARTS |= {"fmod": _core._fmod, "matmul": sk.matmul, "rint": _core._rint}
UFUNCS: dict[np.ufunc, Function] = {
    ufunc: ours
    for name, ours in COUNTERPARTS.items()
    if isinstance(ufunc := getattr(np, NUMPY_NAMES.get(name, name), None), np.ufunc)
}

REDUCTIONS: dict[np.ufunc, Function] = {
    np.add: sk.sum,
    np.multiply: sk.prod,
    np.maximum: sk.max,
    np.minimum: sk.min,
    np.logical_and: sk.all,
    np.logical_or: sk.any,
}
ACCUMULATIONS: dict[np.ufunc, Function] = {
    np.add: sk.cumulative_sum,
    np.multiply: sk.cumulative_prod,
}


@functools.cache
def parameters(function: Function) -> dict[str, inspect.Parameter]:
    return dict(inspect.signature(function).parameters)


def call_with(name: str, ours: Function, /, *args: Any, **options: Any) -> Any:
    """Passes on the options that our function has. The others must ask for nothing."""
    given = {RENAMED.get(key, key): x for key, x in options.items() if x is not NOT_GIVEN}
    check_out(given.get("out"))
    refuse_options(name, **{key: x for key, x in given.items() if key not in parameters(ours)})
    return ours(*args, **{key: x for key, x in given.items() if key in parameters(ours)})


def array_ufunc(
    _: DeviceArray, ufunc: np.ufunc, method: str, /, *inputs: Any, **options: Any
) -> Any:
    outputs = options.pop("out", ())
    for kind in map(type, inputs + outputs):
        if not is_readable(kind) and hasattr(kind, "__array_ufunc__"):
            return NotImplemented
    is_numpys = getattr(np, ufunc.__name__, None) is ufunc
    name = f"{'numpy.' if is_numpys else 'the ufunc '}{ufunc.__name__}"
    if method == "at" and ufunc in (np.add, np.subtract):
        target, key, values = inputs
        check_out(target)
        if ufunc is np.add:
            return indexing.add_at(target, key, values)
        is_number = isinstance(values, int | float | complex) and target.dtype.kind != "u"
        return indexing.add_at(
            target, key, -values if is_number else sk.subtract(0, values, dtype=target.dtype)
        )
    table = {"__call__": UFUNCS, "reduce": REDUCTIONS, "accumulate": ACCUMULATIONS}.get(method, {})
    if ufunc not in table:
        raise unsupported(name if method == "__call__" else f"{name}.{method}")
    options |= {"out": outputs[0]} if outputs else {}
    options = options if method == "__call__" else {"axis": 0} | options
    # The result is ours even if another library's array comes first.
    ours = [x if isinstance(x, HOST_DATA) else sk.asarray(x) for x in inputs]
    return call_with(name, table[ufunc], *ours, **options)


# ---- other functions; NumPy has checked each call against its own signature ----


def forward(theirs: Function, ours: Function, /, *args: Any, **kwargs: Any) -> Any:
    """Our operands are positional, and our other parameters have NumPy's names."""
    given = dict(zip(parameters(theirs), args, strict=False)) | kwargs
    count = sum(each.kind is each.POSITIONAL_ONLY for each in parameters(ours).values())
    operands = [given.pop(name) for name in list(parameters(theirs))[:count]]
    return call_with(f"numpy.{theirs.__name__}", ours, *operands, **given)


def concatenate(arrays: Any, /, axis: Any = 0, out: Any = None, **options: Any) -> Any:
    return call_with("numpy.concatenate", sk.concat, arrays, axis=axis, out=out, **options)


def empty_like(
    prototype: Any,
    dtype: Any = None,
    order: Any = "K",
    subok: Any = True,
    shape: Any = None,
    **options: Any,
) -> Any:
    return call_with(
        "numpy.empty_like",
        sk.empty_like,
        prototype,
        dtype=dtype,
        order=order,
        shape=shape,
        **options,
    )


def cross(a: Any, b: Any, /, axis: int | None = None) -> Any:
    return sk.linalg.cross(a, b, axis=-1 if axis is None else axis)


def outer(a: Any, b: Any, /, out: Any = None) -> Any:
    return sk.multiply(np.ravel(a)[:, None], np.ravel(b), out)


def unique(
    ar: DeviceArray,
    /,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    equal_nan: bool = True,
) -> Any:
    wanted = True, return_index, return_inverse, return_counts
    fields = tuple(itertools.compress(sets.UniqueAllResult._fields, wanted))
    found = sets.unique(ar, fields, equal_nan)
    return tuple(found) if len(found) > 1 else found[0]


def broadcast_to(array: DeviceArray, shape: Any, /) -> DeviceArray:
    return sk.broadcast_to(array, shape)


def dot(a: Any, b: Any, out: Any = None) -> Any:
    check_out(out)
    return methods.dot(a, b, out)


def transform(function: Function, /, *args: Any, **kwargs: Any) -> Any:
    check_out(args[4] if len(args) > 4 else kwargs.get("out"))
    return function(*args, **kwargs)


# NumPy's own code for these reads only the shape and the dtype, or takes views.
UNCHANGED = [
    "can_cast",
    "common_type",
    "diag_indices_from",
    "iscomplexobj",
    "isrealobj",
    "ndim",
    "result_type",
    "rollaxis",
    "shape",
    "size",
    "transpose",
    "tril_indices_from",
    "triu_indices_from",
]


def pair(module: Any, ours: dict[str, Function]) -> dict[Function, Function]:
    """NumPy 1.26 lacks some of the names."""
    return {getattr(module, name): each for name, each in ours.items() if hasattr(module, name)}


@functools.cache
def functions() -> dict[Function, Function]:
    forwarded: dict[str, Function] = COUNTERPARTS | {
        "amax": sk.max,
        "amin": sk.min,
        "around": sk.round,
        "broadcast_to": broadcast_to,
        "copy": DeviceArray.copy,
        "cross": cross,
        "cumprod": methods.cumprod,
        "cumsum": methods.cumsum,
        "flatnonzero": lambda a, /: indexing.flatnonzero(a),
        "outer": outer,
        "ravel": methods.ravel,
        "swapaxes": methods.swapaxes,
        "unique": unique,
    }
    general: dict[str, Function] = {
        **{
            name: functools.partial(forward, getattr(np, name), each)
            for name, each in forwarded.items()
            if hasattr(np, name)
        },
        **{name: getattr(np, name)._implementation for name in UNCHANGED},
        **{
            name: functools.partial(call_with, f"numpy.{name}", COUNTERPARTS[name])
            for name in ("broadcast_arrays", "meshgrid")
        },
        **{name: getattr(assembly, name) for name in assembly.__all__},
        "concat": concatenate,
        "concatenate": concatenate,
        "dot": dot,
        "einsum": functools.partial(call_with, "numpy.einsum", sk.einsum),
        "empty_like": empty_like,
        "where": sk.where,
    }
    del general["arange"], general["linspace"]  # only like= or array ends would lead here
    linalg: dict[str, Function] = {name: getattr(sk.linalg, name) for name in sk.linalg.__all__}
    for name in "matrix_rank", "tensorinv", "tensorsolve":
        linalg[name] = functools.partial(forward, getattr(np.linalg, name), linalg[name])
    linalg["multi_dot"] = functools.partial(
        call_with, "numpy.linalg.multi_dot", sk.linalg.multi_dot
    )
    fft: dict[str, Function] = {
        name: functools.partial(transform, getattr(sk.fft, name)) for name in sk.fft.__all__
    }
    return pair(np, general) | pair(np.linalg, linalg) | pair(np.fft, fft)


def ask_others(
    function: Function, types: Collection[type], args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Any:
    """CuPy reads our arrays where they lie, but declines a call if it is told of their type."""
    others = tuple(kind for kind in types if kind is not DeviceArray)
    for argument in (*args, *kwargs.values()):
        for x in argument if isinstance(argument, list | tuple) else [argument]:
            if type(x) in others and not isinstance(x, np.ndarray):
                return x.__array_function__(function, others, args, kwargs)
    return NotImplemented


def array_function(
    function: Function, types: Collection[type], args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Any:
    if not all(map(is_readable, types)):
        return NotImplemented
    ours = functions().get(function)
    if ours is not None:
        return ours(*args, **{name: x for name, x in kwargs.items() if x is not NOT_GIVEN})
    if (theirs := ask_others(function, types, args, kwargs)) is NotImplemented:
        raise unsupported(f"{function.__module__}.{function.__name__}")
    return theirs
