"""The array API standard's functions, which `skcuda_c` exports on first use.

Those that are one kernel come from the extension's tables. The others are views, or are composed of
those.
"""

from math import e, inf, nan, pi
from types import ModuleType
from typing import TYPE_CHECKING

from numpy import bool_ as bool
from numpy import (
    complex64,
    complex128,
    float16,
    float32,
    float64,
    int8,
    int16,
    int32,
    int64,
    newaxis,
    uint8,
    uint16,
    uint32,
    uint64,
)

from skcuda_c import _core
from skcuda_c._array.creation import (
    arange,
    empty_like,
    full_like,
    linspace,
    meshgrid,
    ones_like,
    tril,
    triu,
    zeros_like,
)
from skcuda_c._array.dtypes import (
    __array_namespace_info__,
    astype,
    can_cast,
    finfo,
    iinfo,
    isdtype,
    result_type,
)
from skcuda_c._array.indexing import nonzero, take, take_along_axis
from skcuda_c._array.joining import concat, diff, repeat, roll, stack, tile
from skcuda_c._array.linalg import tensordot, vecdot
from skcuda_c._array.linalg import trace_between as trace
from skcuda_c._array.rounding import clip, round
from skcuda_c._array.sets import (
    isin,
    searchsorted,
    unique_all,
    unique_counts,
    unique_inverse,
    unique_values,
)
from skcuda_c._array.views import (
    broadcast_arrays,
    broadcast_shapes,
    diagonal,
    expand_dims,
    flip,
    imag,
    matrix_transpose,
    moveaxis,
    permute_dims,
    real,
    reshape,
    squeeze,
    unstack,
)

if TYPE_CHECKING:
    from skcuda_c._array.kernels import *  # noqa: F403
else:
    globals().update({name: getattr(_core, name) for name in _core._operations_of("skcuda_c")})
    __all__ = [
        name
        for name, value in globals().items()
        if name[0].islower() and not isinstance(value, ModuleType)
    ] + ["__array_namespace_info__"]
