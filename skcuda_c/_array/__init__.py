"""The array API standard's functions, which `skcuda_c` exports on first use.

Those that are one kernel come from the extension's tables. The others are views, or are composed of
those.
"""

import math as _math
import types as _types
import typing as _typing

import numpy as _np

from skcuda_c import _core
from skcuda_c._array import linalg as _linalg
from skcuda_c._array import rounding as _rounding
from skcuda_c._array.creation import *
from skcuda_c._array.dtypes import *
from skcuda_c._array.einsum import *
from skcuda_c._array.indexing import *
from skcuda_c._array.joining import *
from skcuda_c._array.rounding import *
from skcuda_c._array.sets import *
from skcuda_c._array.views import *

e, inf, nan, newaxis, pi = _math.e, _math.inf, _math.nan, None, _math.pi
tensordot, trace, vecdot = _linalg.tensordot, _linalg.trace_between, _linalg.vecdot

bool = _np.bool_
complex64 = _np.complex64
complex128 = _np.complex128
float16 = _np.float16
float32 = _np.float32
float64 = _np.float64
int8 = _np.int8
int16 = _np.int16
int32 = _np.int32
int64 = _np.int64
uint8 = _np.uint8
uint16 = _np.uint16
uint32 = _np.uint32
uint64 = _np.uint64

if _typing.TYPE_CHECKING:
    from skcuda_c._array.kernels import *
else:
    globals().update({name: getattr(_core, name) for name in _core._operations_of("skcuda_c")})
    where = _rounding.where
    __all__ = [
        name
        for name, value in globals().items()
        if name[0].islower() and not isinstance(value, _types.ModuleType)
    ]
    __all__ += ["__array_namespace_info__"]
