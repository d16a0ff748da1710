"""Schur's form: complex for a real matrix, and sorted."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

import skcuda_c as sk
from skcuda_c import _core
from skcuda_c._array.arguments import Array
from skcuda_c._linalg.calls import Call, delegating, formula, one_of
from skcuda_c._linalg.items import band, with_diagonal

REGIONS: dict[str, Callable[[Array], Array]] = {
    "lhp": lambda x: x.real < 0,
    "rhp": lambda x: x.real >= 0,
    "iuc": lambda x: abs(x) <= 1,
    "ouc": lambda x: abs(x) > 1,
}


class _Pairs:
    """For each row of a real Schur form, what its 2 x 2 block is like, if it is in one."""

    def __init__(self, t: Array) -> None:
        none = sk.zeros(min(len(t), 1), t.dtype)
        below, above = (t.diagonal(offset) for offset in (-1, 1))
        self.is_first, self.is_second = sk.concat([below, none]) != 0, sk.concat([none, below]) != 0
        self.is_paired = self.is_first | self.is_second
        self.b, self.c = (
            sk.where(self.is_first, sk.concat([x, none]), sk.concat([none, x]))
            for x in (above, below)
        )
        self.root_b, self.root_c = sk.sqrt(abs(self.b)), sk.sqrt(abs(self.c))
        spread = sk.where(self.is_paired, self.root_b * self.root_c, 0)
        self.eigenvalues = t.diagonal() + 1j * sk.where(self.is_second, -spread, spread)

    def partners(self, x: Array) -> Array:
        """Along the last axis, for each place the other of its pair."""
        return sk.where(self.is_first, sk.roll(x, -1, -1), sk.roll(x, 1, -1))

    def rotate(self, x: Array, unit: complex) -> Array:
        """Multiplies each pair of columns by [[p, unit q], [unit q, p]], whose first column is the
        block's eigenvector if the unit is i."""
        length = sk.where(self.is_paired, sk.hypot(self.root_b, self.root_c), 1)
        p, q = sk.copysign(self.root_b, self.b) / length, self.root_c / length
        return sk.where(self.is_paired, x * p + self.partners(x) * q * unit, x)


def complex_schur(a: Array) -> tuple[Array, Array]:
    """A real matrix goes through its real form, so that its real eigenvalues stay real."""
    t, z = _core.schur(a)
    if a.dtype.kind == "c" or len(a) < 2:
        dtype = np.result_type(a.dtype, np.complex64)
        return t.astype(dtype), z.astype(dtype)
    pairs = _Pairs(t)
    rotated = pairs.rotate(pairs.rotate(t, 1j).T, -1j).T
    # A block's own corner is known, and a root may divide it by a tiny difference.
    rotated = sk.where((band(len(t)) == 1) & pairs.is_second, pairs.b + pairs.c, rotated)
    return with_diagonal(sk.triu(rotated), pairs.eigenvalues), pairs.rotate(z, 1j)


def _ask(sort: Callable[..., Any], values: Array, is_real: bool) -> Array:
    """SciPy gives the function of a real form as many of the two parts as it takes."""
    if not is_real:
        return sort(values)
    try:
        inspect.signature(sort).bind(values, values)
    except TypeError:
        return sort(values.real)
    return sort(values.real, values.imag)


def _schur(a: Array, *, is_complex: bool, sort: Any) -> tuple[Array, ...]:
    t, z = complex_schur(a) if is_complex else _core.schur(a)
    if sort is None:
        return t, z
    pairs = _Pairs(t) if t.dtype.kind == "f" else None
    values = pairs.eigenvalues if pairs else t.diagonal()
    answers = _ask(sort, values, bool(pairs)) if callable(sort) else REGIONS[sort](values)
    chosen = sk.broadcast_to(sk.asarray(answers, bool), values.shape)
    if pairs:
        chosen = chosen | (pairs.is_paired & pairs.partners(chosen))
    t, basis = _core._reorder_schur(t, chosen.astype(t.dtype))
    return t, z @ basis, chosen.sum(dtype=np.int32)


_fuse_schur = formula(
    "(n,n)", "is not finite, did not converge, or has eigenvalues too close to be sorted"
)
_fused_schur = _fuse_schur(_schur)


@delegating
def schur(
    a: Array,
    output: str = "real",
    lwork: int | None = None,
    overwrite_a: bool = False,
    sort: Any = None,
    check_finite: bool = True,
) -> Call:
    """Factorize each matrix as ``Z @ T @ Z.conj().T``, where Z is unitary and T is triangular.

    Parameters
    ----------
    $square
    output : {"real", "complex"}, optional
        The form for a real matrix. The real form has a 2 x 2 block on its diagonal for each pair of
        complex eigenvalues. A complex matrix always gets the complex form.
    lwork, overwrite_a, check_finite : optional
        They have no effect.
    sort : {"lhp", "rhp", "iuc", "ouc"} or callable, optional
        Which eigenvalues come first: those in the left or right half plane, or inside or outside
        the unit circle. A function gets an array of eigenvalues, or for the real form their real
        and imaginary parts, and gives an array of bools. It is traced as a `skcuda_c.fuse` formula
        is. A conjugate pair in the real form comes first if either of them should.
    $linalg_options

    Returns
    -------
    T, Z : (..., n, n) array
        Unless they are sorted, the eigenvalues may be in another order than SciPy's.
    sdim : (...) array of int32
        Only with `sort`: the number of eigenvalues that were put first.

    Raises
    ------
    LinAlgError
        If a matrix has an element that is not finite, the iteration does not converge for it, or
        two of its blocks are too close to be swapped.

    Examples
    --------
    >>> t, z, sdim = sk.linalg.schur(np.array([[1.0, 2.0], [0.0, -3.0]]), sort="lhp")
    >>> t.diagonal().round(6), int(sdim)
    (array([-3.,  1.]), 1)
    """
    is_complex = one_of("schur", "output", output, "real", "complex", "r", "c").startswith("c")
    if callable(sort):  # what it reads may have changed, so it is traced anew
        return Call(_fuse_schur(_schur), (a,), {"is_complex": is_complex, "sort": sort})
    if one_of("schur", "sort", sort, None, *REGIONS) or is_complex:
        return Call(_fused_schur, (a,), {"is_complex": is_complex, "sort": sort})
    return Call(_core.schur, (a,), {})
