"""The types and docstrings of the array functions that the extension's tables define.

The extension's own stub includes these names, and says how the docstrings are read.
"""

from collections.abc import Sequence
from typing import Any, SupportsIndex, TypeAlias

from numpy.typing import DTypeLike

_Axes: TypeAlias = SupportsIndex | Sequence[SupportsIndex] | None
_Dtype: TypeAlias = DTypeLike | None

# ---- Elementwise functions ----

def _unary(
    x: Any, /, out: Any = None, *, dtype: _Dtype = None, stream: Any = None, progress: bool = False
) -> Any: ...
def _binary(
    x1: Any,
    x2: Any,
    /,
    out: Any = None,
    *,
    dtype: _Dtype = None,
    stream: Any = None,
    progress: bool = False,
) -> Any: ...
def where(
    condition: Any,
    x1: Any = None,
    x2: Any = None,
    /,
    out: Any = None,
    *,
    dtype: _Dtype = None,
    stream: Any = None,
    progress: bool = False,
) -> Any:
    """Choose each element from one of two arrays.

    Parameters
    ----------
    condition : array_like
        Where it is true, or not zero, `x1` is chosen. If it is the only operand, the call is
        `nonzero`, as in NumPy.
    $operands
    $ufunc_options
    >>> sk.where(np.array([True, False]), 1.0, -1.0)
    array([ 1., -1.])
    """

abs = _unary
"""Take the magnitude of each element, which is real.

$unary
>>> sk.abs(-3 + 4j).item()
5.0
"""

acos = _unary
"""Take the inverse cosine of each element, in radians.

$unary
>>> sk.acos(1.0).item()
0.0
"""

acosh = _unary
"""Take the inverse hyperbolic cosine of each element.

$unary
>>> sk.acosh(1.0).item()
0.0
"""

add = _binary
"""Add the elements of two arrays: ``x1 + x2``.

$binary
>>> sk.add(2, 3).item()
5
"""

asin = _unary
"""Take the inverse sine of each element, in radians.

$unary
>>> sk.asin(0.0).item()
0.0
"""

asinh = _unary
"""Take the inverse hyperbolic sine of each element.

$unary
>>> sk.asinh(0.0).item()
0.0
"""

atan = _unary
"""Take the inverse tangent of each element, in radians.

$unary
>>> sk.atan(0.0).item()
0.0
"""

atan2 = _binary
"""Take the angle of each point (x2, x1), in radians from -pi to pi.

$binary
>>> sk.atan2(0.0, 1.0).item()
0.0
"""

atanh = _unary
"""Take the inverse hyperbolic tangent of each element.

$unary
>>> sk.atanh(0.0).item()
0.0
"""

bitwise_and = _binary
"""Keep the bits that both integers or bools have: ``x1 & x2``.

$binary
>>> sk.bitwise_and(6, 3).item()
2
"""

bitwise_invert = _unary
"""Flip each bit of integers or bools: ``~x``.

$unary
>>> sk.bitwise_invert(5).item()
-6
"""

bitwise_left_shift = _binary
"""Shift the bits of integers to the left: ``x1 << x2``.

$binary
>>> sk.bitwise_left_shift(1, 4).item()
16
"""

bitwise_or = _binary
"""Keep the bits that either integer or bool has: ``x1 | x2``.

$binary
>>> sk.bitwise_or(6, 3).item()
7
"""

bitwise_right_shift = _binary
"""Shift the bits of integers to the right, and keep their sign: ``x1 >> x2``.

$binary
>>> sk.bitwise_right_shift(-16, 2).item()
-4
"""

bitwise_xor = _binary
"""Keep the bits in which integers or bools differ: ``x1 ^ x2``.

$binary
>>> sk.bitwise_xor(6, 3).item()
5
"""

ceil = _unary
"""Round each element up. Integers stay integers.

$unary
>>> sk.ceil(1.2).item()
2.0
"""

conj = _unary
"""Take the complex conjugate of each element.

$unary
>>> sk.conj(1 + 2j).item()
(1-2j)
"""

copysign = _binary
"""Give the magnitudes of `x1` the signs of `x2`.

$binary
>>> sk.copysign(3.0, -0.0).item()
-3.0
"""

cos = _unary
"""Take the cosine of each element, which is in radians.

$unary
>>> sk.cos(0.0).item()
1.0
"""

cosh = _unary
"""Take the hyperbolic cosine of each element.

$unary
>>> sk.cosh(0.0).item()
1.0
"""

divide = _binary
"""Divide the elements of two arrays: ``x1 / x2``. Integers give float64.

$binary
>>> sk.divide(3, 2).item()
1.5
"""

equal = _binary
"""Tell where ``x1 == x2``.

$binary
>>> sk.equal(1, 1.0).item()
True
"""

exp = _unary
"""Raise e to the power of each element.

$unary
>>> sk.exp(0.0).item()
1.0
"""

expm1 = _unary
"""Compute ``exp(x) - 1``, without losing the digits of a small `x`.

$unary
>>> sk.expm1(1e-20).item()
1e-20
"""

floor = _unary
"""Round each element down. Integers stay integers.

$unary
>>> sk.floor(-1.2).item()
-2.0
"""

floor_divide = _binary
"""Divide, and round down: ``x1 // x2``. An integer divided by 0 gives 0.

$binary
>>> sk.floor_divide(-7, 2).item()
-4
"""

greater = _binary
"""Tell where ``x1 > x2``.

$binary
>>> sk.greater(2, 1).item()
True
"""

greater_equal = _binary
"""Tell where ``x1 >= x2``.

$binary
>>> sk.greater_equal(2, 2).item()
True
"""

hypot = _binary
"""Compute ``sqrt(x1**2 + x2**2)``, without overflow on the way.

$binary
>>> sk.hypot(3.0, 4.0).item()
5.0
"""

isfinite = _unary
"""Tell which elements are neither infinite nor NaN.

$unary
>>> sk.isfinite(np.inf).item()
False
"""

isinf = _unary
"""Tell which elements are infinite, or have an infinite part.

$unary
>>> sk.isinf(-np.inf).item()
True
"""

isnan = _unary
"""Tell which elements are NaN, or have a part that is.

$unary
>>> sk.isnan(np.nan).item()
True
"""

less = _binary
"""Tell where ``x1 < x2``.

$binary
>>> sk.less(2, 1).item()
False
"""

less_equal = _binary
"""Tell where ``x1 <= x2``.

$binary
>>> sk.less_equal(2, 2).item()
True
"""

log = _unary
"""Take the natural logarithm of each element.

$unary
>>> sk.log(1.0).item()
0.0
"""

log10 = _unary
"""Take the logarithm of each element to the base 10.

$unary
>>> sk.log10(1.0).item()
0.0
"""

log1p = _unary
"""Compute ``log(1 + x)``, without losing the digits of a small `x`.

$unary
>>> sk.log1p(1e-20).item()
1e-20
"""

log2 = _unary
"""Take the logarithm of each element to the base 2.

$unary
>>> sk.log2(8.0).item()
3.0
"""

logaddexp = _binary
"""Compute ``log(exp(x1) + exp(x2))``, without overflow on the way.

$binary
>>> sk.logaddexp(1000.0, 0.0).item()
1000.0
"""

logical_and = _binary
"""Tell where both elements are true, or not zero.

$binary
>>> sk.logical_and(2, 0).item()
False
"""

logical_not = _unary
"""Tell which elements are false, or zero.

$unary
>>> sk.logical_not(0).item()
True
"""

logical_or = _binary
"""Tell where either element is true, or not zero.

$binary
>>> sk.logical_or(2, 0).item()
True
"""

logical_xor = _binary
"""Tell where just one of the elements is true, or not zero.

$binary
>>> sk.logical_xor(2, 1).item()
False
"""

maximum = _binary
"""Take the greater of each pair of elements, or NaN if either is.

$binary
>>> sk.maximum(2, 3).item()
3
"""

minimum = _binary
"""Take the lesser of each pair of elements, or NaN if either is.

$binary
>>> sk.minimum(2, 3).item()
2
"""

multiply = _binary
"""Multiply the elements of two arrays: ``x1 * x2``.

$binary
>>> sk.multiply(2, 3).item()
6
"""

negative = _unary
"""Change the sign of each element: ``-x``.

$unary
>>> sk.negative(2).item()
-2
"""

nextafter = _binary
"""Take the floating-point number that follows `x1` in the direction of `x2`.

$binary
>>> sk.nextafter(1.0, 2.0).item()
1.0000000000000002
"""

not_equal = _binary
"""Tell where ``x1 != x2``.

$binary
>>> sk.not_equal(np.nan, np.nan).item()
True
"""

positive = _unary
"""Copy each element: ``+x``.

$unary
>>> sk.positive(-2).item()
-2
"""

pow = _binary
"""Raise each element of `x1` to a power: ``x1 ** x2``.

It is a ``ValueError`` to raise an integer to a negative integer. So if the exponents of integers
are an array of signed integers, the call waits to look at them.

$binary
>>> sk.pow(2, 10).item()
1024
"""

reciprocal = _unary
"""Compute ``1 / x``, in the dtype of `x`.

$unary
>>> sk.reciprocal(4.0).item()
0.25
"""

remainder = _binary
"""Take what `floor_divide` leaves, which has the sign of `x2`: ``x1 % x2``.

$binary
>>> sk.remainder(-7, 2).item()
1
"""

sign = _unary
"""Compute ``x / abs(x)``, or 0 where `x` is 0.

$unary
>>> sk.sign(-2.5).item()
-1.0
"""

signbit = _unary
"""Tell which elements have a minus sign, as negative zero has.

$unary
>>> sk.signbit(-0.0).item()
True
"""

sin = _unary
"""Take the sine of each element, which is in radians.

$unary
>>> sk.sin(0.0).item()
0.0
"""

sinh = _unary
"""Take the hyperbolic sine of each element.

$unary
>>> sk.sinh(0.0).item()
0.0
"""

sqrt = _unary
"""Take the square root of each element. That of a negative real number is NaN.

$unary
>>> sk.sqrt(9.0).item()
3.0
"""

square = _unary
"""Multiply each element by itself.

$unary
>>> sk.square(3).item()
9
"""

subtract = _binary
"""Subtract the elements of two arrays: ``x1 - x2``.

$binary
>>> sk.subtract(2, 3).item()
-1
"""

tan = _unary
"""Take the tangent of each element, which is in radians.

$unary
>>> sk.tan(0.0).item()
0.0
"""

tanh = _unary
"""Take the hyperbolic tangent of each element.

$unary
>>> sk.tanh(0.0).item()
0.0
"""

trunc = _unary
"""Round each element towards zero.

$unary
>>> sk.trunc(-1.5).item()
-1.0
"""

# ---- Reductions ----

def _total(
    x: Any,
    /,
    axis: _Axes = None,
    dtype: _Dtype = None,
    out: Any = None,
    keepdims: bool = False,
    *,
    stream: Any = None,
    progress: bool = False,
) -> Any: ...
def _spread(
    x: Any,
    /,
    axis: _Axes = None,
    dtype: _Dtype = None,
    out: Any = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    correction: float = 0,
    stream: Any = None,
    progress: bool = False,
) -> Any: ...
def _extreme(
    x: Any,
    /,
    axis: _Axes = None,
    out: Any = None,
    keepdims: bool = False,
    *,
    stream: Any = None,
    progress: bool = False,
) -> Any: ...
def _place(
    x: Any,
    /,
    axis: SupportsIndex | None = None,
    out: Any = None,
    *,
    keepdims: bool = False,
    stream: Any = None,
    progress: bool = False,
) -> Any: ...
def count_nonzero(
    x: Any,
    /,
    axis: _Axes = None,
    *,
    keepdims: bool = False,
    stream: Any = None,
    progress: bool = False,
) -> Any:
    """Count the elements that are not zero along some axes, as int64.

    Parameters
    ----------
    $reduced
    $reduction_options
    >>> sk.count_nonzero(np.eye(3), axis=0)
    array([1, 1, 1])
    """

sum = _total
"""Add up the elements along some axes.

Integers and bools are added in 64 bits. float16 is added in float32, and then rounded.

$total
>>> sk.sum(np.array([[1, 2], [5, 0]]), axis=0)
array([6, 2])
"""

prod = _total
"""Multiply the elements along some axes.

Integers and bools are multiplied in 64 bits. On a GPU, only the result can overflow.

$total
>>> sk.prod(np.array([[1, 2], [5, 0]]), axis=0)
array([5, 0])
"""

mean = _total
"""Average the elements along some axes. Integers give float64, and no elements give NaN.

$total
>>> sk.mean(np.array([[1, 2], [5, 0]]), axis=0)
array([3., 1.])
"""

var = _spread
"""Take the variance along some axes, which is real. Integers give float64.

$spread
>>> sk.var(np.array([[1, 2], [5, 0]]), axis=0)
array([4., 1.])
"""

std = _spread
"""Take the standard deviation along some axes: the square root of `var`.

$spread
>>> sk.std(np.array([[1, 2], [5, 0]]), axis=0)
array([2., 1.])
"""

max = _extreme
"""Take the greatest element along some axes, or NaN if there is one.

It is a ``ValueError`` if one of those axes is empty.

$extreme
>>> sk.max(np.array([[1, 2], [5, 0]]), axis=0)
array([5, 2])
"""

min = _extreme
"""Take the least element along some axes, or NaN if there is one.

It is a ``ValueError`` if one of those axes is empty.

$extreme
>>> sk.min(np.array([[1, 2], [5, 0]]), axis=0)
array([1, 0])
"""

all = _extreme
"""Tell whether all the elements along some axes are true, or not zero.

$extreme
>>> sk.all(np.array([[1, 2], [5, 0]]), axis=0)
array([ True, False])
"""

any = _extreme
"""Tell whether any element along some axes is true, or not zero.

$extreme
>>> sk.any(np.array([[1, 2], [5, 0]]), axis=0)
array([ True,  True])
"""

argmax = _place
"""Find the int64 index of the first greatest element along an axis, or of the first NaN.

$place
>>> sk.argmax(np.array([[1, 2], [5, 0]]), axis=0)
array([1, 0])
"""

argmin = _place
"""Find the int64 index of the first least element along an axis, or of the first NaN.

$place
>>> sk.argmin(np.array([[1, 2], [5, 0]]), axis=0)
array([0, 1])
"""

# ---- Scans and sorts ----

def _scan(
    x: Any,
    /,
    *,
    axis: SupportsIndex | None = None,
    dtype: _Dtype = None,
    out: Any = None,
    include_initial: bool = False,
    stream: Any = None,
    progress: bool = False,
) -> Any: ...
def _sort(
    x: Any,
    /,
    axis: SupportsIndex | None = -1,
    *,
    descending: bool = False,
    stable: bool = True,
    stream: Any = None,
    progress: bool = False,
) -> Any: ...

cumulative_sum = _scan
"""Take the running sums along an axis.

$scan
>>> sk.cumulative_sum(np.array([1, 2, 3]), include_initial=True)
array([0, 1, 3, 6])
"""

cumulative_prod = _scan
"""Take the running products along an axis.

$scan
>>> sk.cumulative_prod(np.array([1, 2, 3]))
array([1, 2, 6])
"""

sort = _sort
"""Sort each line along an axis, into a new array.

$sort
>>> sk.sort(np.array([3, 1, 2]), descending=True)
array([3, 2, 1])
"""

argsort = _sort
"""Find the int64 indices that would sort each line along an axis.

$sort
>>> sk.argsort(np.array([3, 1, 2]))
array([1, 2, 0])
"""
