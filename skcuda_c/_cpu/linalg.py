"""linalg on the CPU device: NumPy's and SciPy's functions, with a status for each matrix.

The extension has checked and broadcast the operands. Each public name is the CPU form of a
descriptor in ``src/ops/linalg/routines/``.
"""

import bisect
import math
from collections.abc import Callable
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy import linalg

from skcuda_c._cpu import Array, scaling, spectra
from skcuda_c._scipy import require_scipy

LOST_MULTIPLIER = -1


def _scipy(name: str) -> Any:
    return getattr(require_scipy("linalg"), name)


def _refuses(function: Callable[..., Any], a: Array) -> bool:
    try:
        function(a)
    except linalg.LinAlgError:
        return True
    return False


def _first_order(a: Array, fails: Callable[[int], bool]) -> int:
    """LAPACK's info, which NumPy keeps to itself: the least order that fails."""
    return 1 + bisect.bisect_left(range(1, len(a)), True, key=fails)


def _zero_pivot(_: Any, a: Array, *__: Array) -> int:
    # The columns of NaN change no earlier pivot, and have no zero one of their own.
    columns = np.arange(len(a))
    (a,), _ = scaling.equilibrated(a[None])
    return _first_order(a, lambda n: _refuses(linalg.inv, np.where(columns < n, a, np.nan)))


def _bad_minor(options: Any, a: Array) -> int:
    return _first_order(a, lambda n: _refuses(lambda x: _cholesky(options, x), a[:n, :n]))


def _require(condition: Any) -> None:
    if not np.all(condition):
        raise linalg.LinAlgError


def _finite(a: Array, hermitian: bool = False, upper: bool = False) -> Array:
    """The matrices as a routine sees them. LAPACK may not end on what is not finite."""
    if hermitian:
        below = np.tril(a.swapaxes(-1, -2).conj() if upper else a, -1)
        a = below + below.swapaxes(-1, -2).conj() + np.where(np.eye(a.shape[-1]), a.real, 0)
    _require(np.isfinite(a))
    return a


def _cholesky(options: Any, a: Array) -> Array:
    factor: Array = linalg.cholesky(a.swapaxes(-1, -2) if options.upper else a)
    _require(factor.diagonal(0, -2, -1).real > 0)  # some LAPACKs let NaN through
    return factor.swapaxes(-1, -2) if options.upper else factor


def _zero_on_diagonal(_: Any, a: Array, *__: Array) -> int:
    return next((place for place, entry in enumerate(a.diagonal(), 1) if entry == 0), 0)


@dataclass
class _Form:
    """A CPU form, from a function of the options and of flat stacks that gives the results."""

    compute: Callable[..., Any]
    diagnose: Callable[..., int] = lambda *_: 1  # the status of a matrix that has failed
    has_extra: bool = False  # the last input is pivots or cutoffs, which keep their dtype
    takes_stacks: bool = True  # else one matrix at a time
    gives_status: bool = False  # as its last result, since its failures have results

    def __call__(self, *operands: Any, dtype: Any, **options: Any) -> Array:
        """Fill the outputs, which follow the inputs, and return the status of each matrix."""
        batch = operands[0].shape[:-2]
        count = math.prod(batch)
        flat: list[Any] = [
            x if x is None else x.reshape(count, *x.shape[len(batch) :]) for x in operands
        ]
        split = self.compute.__code__.co_argcount - 1
        numeric = split - self.has_extra
        flat[:numeric] = [x.astype(dtype, copy=False) for x in flat[:numeric]]
        inputs, outputs = ([x for x in xs if x is not None] for xs in (flat[:split], flat[split:]))
        status = np.zeros(count, np.int32)
        outputs += [status] if self.gives_status else []
        if count > 0:
            with np.errstate(all="ignore"):
                self._fill(SimpleNamespace(**options), inputs, outputs, status)
        return status

    def _fill(self, options: Any, inputs: list[Array], outputs: list[Array], status: Array) -> None:
        """Halves the stack until each part succeeds, or is one matrix that fails."""
        try:
            _require(self.takes_stacks or len(status) == 1)
            results = self.compute(options, *(x if self.takes_stacks else x[0] for x in inputs))
        except linalg.LinAlgError:
            results = None
        if results is not None:
            for out, result in zip(
                outputs, results if len(outputs) > 1 else [results], strict=True
            ):
                out[...] = np.reshape(result, out.shape)
        elif len(status) > 1:
            for half in (slice(len(status) // 2), slice(len(status) // 2, None)):
                parts = [x[half] for x in inputs], [x[half] for x in outputs]
                self._fill(options, *parts, status[half])
        else:
            status[0] = self.diagnose(options, inputs[0][0])
            for out in outputs:
                out[...] = {"i": 0, "f": np.nan, "c": complex(np.nan, np.nan)}[out.dtype.kind]


def _qr(options: Any, a: Array) -> Any:
    if options.vectors:
        return linalg.qr(a, "complete" if options.full else "reduced")
    return linalg.qr(a, "raw") if options.raw else linalg.qr(a, "r")


def _pinv(options: Any, a: Array, rcond: Array | None = None) -> Any:
    cutoff = options.cutoff if rcond is None else rcond[:, 0]
    return spectra.pinv(options, _finite(a, options.hermitian), cutoff)


def _lu_factor(_: Any, a: Array) -> Any:
    if a.size == 0:
        return a, np.empty(0, np.int32), 0
    getrf = _scipy("get_lapack_funcs")("getrf", [a])  # lu_factor itself would warn
    lu, pivots, has_lost = scaling.lu_factor(getrf, a)
    return lu, pivots, LOST_MULTIPLIER if has_lost else _zero_on_diagonal(None, lu)


def _lu_solve(options: Any, lu: Array, b: Array, pivots: Array) -> Any:
    _require((pivots >= 0) & (pivots < len(lu)))
    factors = lu, pivots[:, 0].astype(np.int32)
    return (
        _scipy("lu_solve")(factors, b, options.transposition, check_finite=False) if b.size else b
    )


def _cho_solve(options: Any, c: Array, b: Array) -> Any:
    return _scipy("cho_solve")((c, not options.upper), b, check_finite=False) if b.size else b


def _solve_triangular(options: Any, a: Array, b: Array) -> Any:
    _require(options.unit_diagonal or a.diagonal())
    flags = options.transposition, not options.upper, options.unit_diagonal
    return _scipy("solve_triangular")(a, b, *flags, check_finite=False) if b.size else b


def _eig(a: Array) -> Any:
    """Mends the vectors that balancing has spoiled, as ``src/kernels/schur/mending.cuh`` does."""
    n = a.shape[-1]
    values, vectors = (x.astype(complex) for x in linalg.eig(a))
    tolerances = 8 * n * np.finfo(a.dtype).eps * abs(a).sum(1).max(1, initial=0)

    def misses() -> Any:
        return abs(a @ vectors - vectors * values[:, None]).max(1, initial=0) > tolerances[:, None]

    for i, j in np.argwhere(misses()):
        value = values[i, j] if values[i, j].imag else values[i, j].real
        _, s, vh = linalg.svd(a[i] - value * np.eye(n))
        null = vh[s <= max(tolerances[i], s[-1])]
        x = null.conj().T @ (null @ vectors[i, :, j])  # the nearest one that fits
        leader = abs(x).argmax()
        x = x / x[leader] if x[leader] else vh[-1].conj()
        vectors[i, :, j] = x / linalg.norm(x)
        if a.dtype.kind == "f" and value.imag < 0:
            vectors[i, :, j - 1] = vectors[i, :, j].conj()

    # Then the eigenvalue is spoiled too. A reflection leaves the balancing nothing to even out.
    if (is_spoiled := misses().any(1)).any():
        normal = np.linspace(1, 2, n)
        mirror = np.eye(n) - 2 * np.outer(normal, normal) / (normal @ normal)
        values[is_spoiled], mirrored = linalg.eig(mirror @ a[is_spoiled] @ mirror)
        vectors[is_spoiled] = mirror @ mirrored
    return values, vectors


def _schur(_: Any, a: Array) -> Any:
    return _scipy("schur")(_finite(a)) if a.size else (a, a)


def _reorder_schur(_: Any, t: Array, chosen: Array) -> Any:
    if t.size == 0:
        return t, t
    trsen = _scipy("get_lapack_funcs")("trsen", [t])
    t, basis, *_, info = trsen(chosen[:, 0] != 0, _finite(t), np.eye(len(t)), job="N")
    _require(info == 0)
    return t, basis


def _triangular_root(_: Any, t: Array) -> Any:
    """As in ``src/kernels/schur/triangular_root.cuh``."""
    n, u = t.shape[-1], _finite(t).copy()
    noise = 4 * n * np.finfo(t.dtype).eps * abs(t).max((1, 2), initial=0)[:, None]
    i = np.arange(n)
    u[:, i, i] = np.sqrt(u[:, i, i] + 0j)  # the sum turns -0 into 0
    for distance in range(1, n):
        i, j = np.arange(n - distance), np.arange(distance, n)
        k = i[:, None] + np.arange(1, distance)
        rest = u[:, i, j] - (u[:, i[:, None], k] * u[:, k, j[:, None]]).sum(-1)
        sums = u[:, i, i] + u[:, j, j]
        _require((sums != 0) | (abs(rest) <= noise))
        u[:, i, j] = np.where(sums == 0, 0, rest / sums)
    return _finite(u)


solve = _Form(
    lambda _, a, b: scaling.solve(a, b) if b.size else scaling.inv(a)[..., :0], _zero_pivot
)
inv = _Form(lambda _, a: scaling.inv(a), _zero_pivot)
matrix_power = _Form(
    lambda options, a: linalg.matrix_power(scaling.inv(a) if options.n < 0 else a, abs(options.n)),
    _zero_pivot,
)
det = _Form(lambda _, a: scaling.det(a))
slogdet = _Form(lambda _, a: scaling.slogdet(a))
cholesky = _Form(_cholesky, _bad_minor)
qr = _Form(_qr)
eigh = _Form(lambda options, a: spectra.eigh(options, _finite(a, True, options.upper)))
eig = _Form(lambda options, a: _eig(a) if options.vectors else linalg.eigvals(a))
schur = _Form(_schur, takes_stacks=False)
reorder_schur = _Form(_reorder_schur, takes_stacks=False)
triangular_root = _Form(_triangular_root)
svd = _Form(lambda options, a: spectra.svd(options, _finite(a, options.hermitian)))
pinv = _Form(_pinv, has_extra=True)
lstsq = _Form(lambda options, a, b: spectra.lstsq(options, _finite(a), b))
lu_factor = _Form(_lu_factor, takes_stacks=False, gives_status=True)
lu_solve = _Form(_lu_solve, has_extra=True, takes_stacks=False)
cho_solve = _Form(_cho_solve, takes_stacks=False)
solve_triangular = _Form(_solve_triangular, _zero_on_diagonal, takes_stacks=False)
