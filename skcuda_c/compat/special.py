"""The exponential, sine and cosine integrals of each element, as ``scipy.special`` defines them.

Results have the argument's shape, memory order and dtype; integers give ``float64``.
"""

from collections.abc import Callable

from skcuda_c import _core
from skcuda_c.compat._arrays import Array, Call, inexact_dtype, order_of
from skcuda_c.compat._session import init

__all__ = ["exp1", "expi", "init", "sici"]


def _evaluate(call: Call, function: Callable[..., Array]) -> Array:
    (x,) = call.views
    return call.deliver(function(x, call.new(x.shape, inexact_dtype(x), order_of(x))))


def sici(x_gpu: Array) -> tuple[Array, Array]:
    """Si(x) and Ci(x), for real x. Where x is negative, the second is Ci(-x)."""
    with Call(x_gpu) as call:
        if call.views[0].dtype.kind == "c":
            raise ValueError(f"x_gpu must be real, not {call.views[0].dtype}")
        return _evaluate(call, _core._sine_integral), _evaluate(call, _core._cosine_integral)


def exp1(z_gpu: Array) -> Array:
    """E1(z). On the negative real axis, the sign of the imaginary zero picks the side."""
    with Call(z_gpu) as call:
        return _evaluate(call, _core._exp1)


def expi(z_gpu: Array) -> Array:
    """Ei(z), which is real on the whole real axis."""
    with Call(z_gpu) as call:
        return _evaluate(call, _core._expi)
