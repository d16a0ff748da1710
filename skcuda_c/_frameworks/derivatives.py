"""Reverse-mode derivatives, as formulas for one item.

A formula takes a call's operands, its results, and a loss's gradient for each result, which is None
if the loss does not use that one. It gives the gradient for each operand. The gradient g of x is
such that the loss changes by the real part of sum(conj(g) * dx). An operand or a result whose name
starts with an underscore is not kept for it.

See Giles, "Collected matrix derivative results" (2008), and Liao and others, "Differentiable
programming tensor networks" (2019).
"""

import inspect
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

import skcuda_c as sk
from skcuda_c import _core
from skcuda_c._array.arguments import Array, Function
from skcuda_c._linalg import factors, matrix_functions
from skcuda_c._linalg.items import band, largest, with_diagonal


class Rule(NamedTuple):
    formula: Function
    operands: int
    results: int
    reads: list[bool]  # for each of those
    options: list[str]


RULES: dict[tuple[Function, int], Rule] = {}  # for a function with so many results
MATRIX_OPERANDS: dict[Function, int] = {}


def _rule(*functions: Function, results: int = 1) -> Callable[[Function], Function]:
    def register(formula: Function) -> Function:
        names = inspect.getfullargspec(formula)
        reads = [not name.startswith("_") for name in names.args[:-results]]
        for function in functions:
            operands = MATRIX_OPERANDS[function] = len(reads) - results
            RULES[function, results] = Rule(formula, operands, results, reads, names.kwonlyargs)
        return formula

    return register


def _or_zeros(gradient: Array, x: Array) -> Array:
    return sk.zeros_like(x) if gradient is None else gradient


def _hermitian_part(a: Array) -> Array:
    return (a + a.mH) / 2


def _skew_part(a: Array) -> Array:
    return (a - a.mH) / 2


def _triangle(a: Array, lower: Any, strictly: Any = False) -> Array:
    beyond = -band(len(a)) if lower else band(len(a))
    return sk.where(beyond >= bool(strictly), a, 0)


def _over_gaps(a: Array, values: Array) -> Array:
    """Between equal values it is not finite, since the vectors then have no derivative."""
    return with_diagonal(a / with_diagonal(values - values[:, None], 1), 0)


def _beside(basis: Array, x: Array) -> Array:
    """The part of each column that is orthogonal to the basis."""
    return x - basis @ (basis.mH @ x)


def _thin(q: Array, gradient: Array, p: int) -> tuple[Array, Array]:
    """The first p columns. The others are any basis of the rest, and turn only as those do."""
    first, own = q[:, :p], gradient[:, :p]
    return first, own - q[:, p:] @ (gradient[:, p:].mH @ first) if q.shape[1] > p else own


# ---- Products and systems ----


@_rule(_core.matmul)
def _matmul(a: Array, b: Array, _x: None, g: Array) -> Any:
    return g @ b.mH, a.mH @ g


@_rule(_core.solve)
def _solve(a: Array, _b: None, x: Array, g: Array) -> Any:
    gb = _core.solve(a.mH, g)
    return -gb @ x.mH, gb


@_rule(_core.inv)
def _inv(_a: None, x: Array, g: Array) -> Any:
    return -x.mH @ g @ x.mH


@_rule(_core.solve_triangular)
def _solve_triangular(
    a: Array,
    _b: None,
    x: Array,
    g: Array,
    *,
    trans: Any = 0,
    lower: Any = False,
    unit_diagonal: Any = False,
) -> Any:
    if trans in (0, "N"):
        gb = _core.solve_triangular(a, g, "C", lower, unit_diagonal)
        return _triangle(-gb @ x.mH, lower, unit_diagonal), gb
    turn = np.conj if trans in (1, "T") else np.positive
    gb = _core.solve_triangular(turn(a), g, "N", lower, unit_diagonal)
    return _triangle(turn(-x @ gb.mH), lower, unit_diagonal), gb


@_rule(_core.cho_solve)
def _cho_solve(c: Array, _b: None, x: Array, g: Array, *, c_and_lower: Any) -> Any:
    lower = c_and_lower[1]
    gb = _core.cho_solve((c, lower), g)
    ga, c = -2 * _hermitian_part(gb @ x.mH), _triangle(c, lower)
    return _triangle(ga @ c if lower else c @ ga, lower), gb


# ---- Determinants ----


def _adjugate_by_svd(a: Array) -> Array:
    u, s, vh = _core.svd(a)
    others = sk.where(band(len(s)) == 0, 1, s).prod(1)
    return _core.det(u @ vh) * (vh.mH * others) @ u.mH


@_rule(_core.det)
def _det(a: Array, x: Array, g: Array) -> Any:
    """A singular matrix has a gradient too. It alone takes the loop's one turn."""
    inverse, _ = _core.inv(a, status=True)
    adjugate = x * inverse
    is_normal = (abs(x) >= np.finfo(x.dtype).tiny) & sk.isfinite(adjugate).all()
    _, adjugate = sk.while_loop(
        lambda state: ~state[0],
        lambda _: (sk.ones((), bool), _adjugate_by_svd(a)),
        (is_normal, adjugate),
        1,
    )
    return g * adjugate.mH


@_rule(_core.slogdet, results=2)
def _slogdet(a: Array, sign: Array, _logarithm: None, g_sign: Array, g_logarithm: Array) -> Any:
    g = _or_zeros(g_logarithm, sign.real)
    if g_sign is not None and sign.dtype.kind == "c":
        g = g + 1j * (g_sign * sign.conj()).imag
    return g * _core.inv(a).mH


# ---- Factorizations ----


@_rule(_core.cholesky)
def _cholesky(_a: None, c: Array, g: Array, *, upper: Any = False) -> Any:
    c, g = (c.mH, g.mH) if upper else (c, g)
    inner = _triangle(c.mH @ _triangle(g, True), True)
    inner = with_diagonal(inner + inner.mH, inner.real) / 2
    half = _core.solve_triangular(c, inner, "C", lower=True)
    return _hermitian_part(_core.solve_triangular(c, half.mH, "C", lower=True))


@_rule(_core.qr, results=2)
def _qr(_a: None, q: Array, r: Array, gq: Array, gr: Array, *, mode: str = "reduced") -> Any:
    if mode == "raw":
        raise NotImplementedError("skcuda_c has no derivative for the mode 'raw' of qr")
    p = min(len(q), r.shape[1])
    q, gq = _thin(q, _or_zeros(gq, q), p)
    r, gr = r[:p], _or_zeros(gr, r)[:p]
    if r.shape[1] > p:  # the last columns are Q^H times those of a
        gq = gq + q @ (r[:, p:] @ gr[:, p:].mH)
    inner = _triangle(r[:, :p] @ _triangle(gr[:, :p], False).mH - gq.mH @ q, True)
    inner = with_diagonal(inner + inner.mH, inner.real)
    ga = _core.solve_triangular(r[:, :p], (gq + q @ inner).mH).mH
    return sk.concat([ga, q @ gr[:, p:]], axis=1) if r.shape[1] > p else ga


@_rule(_core.qr)
def _qr_of_r_alone(a: Array, r: Array, gr: Array) -> Any:
    q, again = _core.qr(a)
    is_flipped = (r.diagonal().real < 0) != (again.diagonal().real < 0)
    return _qr(None, sk.where(is_flipped, -q, q), r, None, gr)


@_rule(_core.eigh, results=2)
def _eigh(_a: None, w: Array, v: Array, gw: Array, gv: Array) -> Any:
    gw = _or_zeros(gw, w)
    if gv is None:
        return (v * gw) @ v.mH
    return v @ with_diagonal(_over_gaps(_skew_part(v.mH @ gv), w), gw) @ v.mH


@_rule(_core.eigvalsh)
def _eigvalsh(a: Array, _w: None, gw: Array, *, UPLO: Any = "L") -> Any:
    return _eigh(None, *_core.eigh(a, UPLO), gw, None)


@_rule(_core.svd, results=3)
def _svd(
    _a: None,
    u: Array,
    s: Array,
    vh: Array,
    gu: Array,
    gs: Array,
    gvh: Array,
    *,
    hermitian: Any = False,
) -> Any:
    p, gs = len(s), _or_zeros(gs, s)
    if gu is None and gvh is None:
        ga = (u[:, :p] * gs) @ vh[:p]
    else:
        u, gu = _thin(u, _or_zeros(gu, u), p)
        v, gv = _thin(vh.mH, _or_zeros(gvh, vh).mH, p)
        left, right = _skew_part(u.mH @ gu), _skew_part(v.mH @ gv)
        inner = _over_gaps(left + right, s) + _over_sums(left - right, s)
        ga = u @ with_diagonal(inner, inner + gs) @ v.mH
        ga = ga + _beside(u, gu / s) @ v.mH if len(u) > p else ga
        ga = ga + u @ _beside(v, gv / s).mH if len(v) > p else ga
    return _hermitian_part(ga) if hermitian else ga


def _over_sums(skew: Array, s: Array) -> Array:
    """The diagonal of a real one is 0, even beside a singular value that is."""
    sums = s + s[:, None]
    return skew / (sums if skew.dtype.kind == "c" else with_diagonal(sums, 1))


@_rule(_core.svd, _core.svdvals)
def _svdvals(a: Array, _s: None, gs: Array, *, hermitian: Any = False) -> Any:
    return _svd(None, *_core.svd(a, False, True, hermitian), None, gs, None, hermitian=hermitian)


# ---- Functions of the singular values, which have derivatives also where those repeat ----


def _outside(u: Array, v: Array, g: Array, ratios: Array) -> Any:
    """What u f(s) v^H adds for an oblong matrix, given f(s) / s."""
    if len(u) == len(v):
        return 0
    if len(u) > len(v):
        return _beside(u, g @ v * ratios) @ v.mH
    return u @ _beside(v, g.mH @ u * ratios).mH


@_rule(_core.pinv)
def _pinv(a: Array, x: Array, g: Array, *, hermitian: Any = False) -> Any:
    """The result tells which singular values were over the cutoff."""
    u, s, vh = _core.svd(a, False, True, hermitian)
    is_kept = (vh @ x * u.T).sum(1).real * s > 0.5
    f, v = sk.where(is_kept, 1 / s, 0), vh.mH
    is_mixed, both = is_kept != is_kept[:, None], f * f[:, None]
    differences = sk.where(is_mixed, (f - f[:, None]) / (s - s[:, None]), -both)
    sums = sk.where(is_mixed, (f + f[:, None]) / (s + s[:, None]), both)
    inner = (vh @ g @ u).mH
    inner = _hermitian_part(inner) * differences + _skew_part(inner) * sums
    ga = u @ inner @ vh + _outside(u, v, g.mH, f * f)
    return _hermitian_part(ga) if hermitian else ga


@_rule(factors._polar, results=2)
def _polar(a: Array, w: Array, _p: None, gw: Array, gp: Array, *, side: str) -> Any:
    gw, ga = _or_zeros(gw, w), 0
    if gp is not None:  # p is w^H a, or a w^H
        gp = _hermitian_part(gp)
        gw, ga = (gw + a @ gp, w @ gp) if side == "right" else (gw + gp @ a, gp @ w)
    u, s, vh = _core.svd(a, full_matrices=False)
    v = vh.mH
    u = w @ v if len(u) == len(v) else u  # a singular matrix leaves a sign open
    return ga + u @ _over_sums(2 * _skew_part(u.mH @ gw @ v), s) @ vh + _outside(u, v, gw, 1 / s)


@_rule(matrix_functions._expm)
def _expm(a: Array, _x: None, g: Array) -> Any:
    """A corner of the exponential of [[a^H, g], [0, a^H]]. A large g would cost squarings."""
    n, size = len(a), largest(abs(g))
    size = sk.where(size > 0, size, 1)
    rows = [[a.mH, g / size], [sk.zeros_like(g), a.mH]]
    return size * matrix_functions._expm(sk.concat([sk.concat(x, axis=1) for x in rows]))[:n, n:]
