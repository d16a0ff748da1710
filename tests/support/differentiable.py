"""Calls that have derivatives, written for the arrays and the `linalg` of any library.

Each gives only what does not depend on the free signs and phases of a factorization.
"""

import types
from typing import NamedTuple

import numpy as np
import pytest

import skcuda_c as sk
from skcuda_c import linalg
from support.arrays import random


def adjoint(a):
    return a.conj().mT


def hermitian(a):
    return a + adjoint(a)


def definite(a):
    return a @ adjoint(a)


def rebuilt(u, s, vh):
    return (u * s[..., None, :] ** 2) @ vh


def eigh(la, a, uplo):
    w, v = la.eigh(hermitian(a), uplo)
    return w, abs(v) ** 2, rebuilt(v, w, adjoint(v))


def svd(la, a, **options):
    u, s, vh = la.svd(a, **options)
    p = s.shape[-1]
    return s, abs(u[..., :p]) ** 2, rebuilt(u[..., :p], s, vh[..., :p, :])


def null_spaces(la, a):
    u, s, vh = la.svd(a)
    return definite(u[..., s.shape[-1] :]), definite(adjoint(vh[..., s.shape[-1] :, :]))


def qr(la, a, mode="reduced"):
    q, r = la.qr(a, mode)
    p = min(a.shape[-2:])
    return q[..., :p], r, *[definite(q[..., p:])] * (q.shape[-1] > p)


class Case(NamedTuple):
    call: object
    shapes: list
    has_peer: bool = True  # the frameworks' own functions take it, and mean the same

    def draw(self, rng, dtype):
        """Matrices are well conditioned."""
        return [
            (random(rng, x, dtype) + (3 * np.eye(*x[-2:]) if len(x) > 1 else 0)).astype(dtype)
            for x in self.shapes
        ]

    def results(self, la, *operands):
        return flat(self.call(la, *operands))


SQUARE, TALL, WIDE = [(2, 3, 3)], [(2, 4, 2)], [(2, 2, 4)]
SYSTEM = [(2, 1, 3, 3), (2, 3, 2)]

CASES = {
    "matmul": Case(lambda la, a, b: la.matmul(a, b), [(2, 1, 2, 3), (2, 3, 4)]),
    "matmul of a row": Case(lambda la, a, b: la.matmul(a, b), [(3,), (2, 3, 2)]),
    "matmul of vectors": Case(lambda la, a, b: la.matmul(a, b), [(3,), (3,)]),
    "matmul with alpha": Case(
        lambda la, a, b: la.matmul(a, 1j * b, alpha=2 + 3j), [(2, 2, 3), (3,)], False
    ),
    "solve": Case(lambda la, a, b: la.solve(a, b), SYSTEM),
    "solve for a vector": Case(lambda la, a, b: la.solve(a, b), [(2, 3, 3), (3,)]),
    "inv": Case(lambda la, a: la.inv(a), SQUARE),
    "det": Case(lambda la, a: la.det(a), SQUARE),
    "slogdet": Case(lambda la, a: la.slogdet(a), SQUARE),
    "cholesky": Case(lambda la, a: la.cholesky(definite(a)), SQUARE),
    "cholesky, upper": Case(lambda la, a: la.cholesky(definite(a), upper=True), SQUARE),
    "solve_triangular": Case(lambda la, a, b: la.solve_triangular(a, b, lower=True), SYSTEM),
    "solve_triangular, T": Case(lambda la, a, b: la.solve_triangular(a, b, "T"), SYSTEM, False),
    "solve_triangular, C, unit": Case(
        lambda la, a, b: la.solve_triangular(a, b, 2, True, True), [(2, 3, 3), (3,)], False
    ),
    "cho_solve": Case(lambda la, a, b: la.cho_solve((la.cholesky(definite(a)), True), b), SYSTEM),
    "cho_solve, upper": Case(lambda la, a, b: la.cho_solve((a, False), b), SYSTEM, False),
    "qr": Case(qr, SQUARE),
    "qr, tall": Case(qr, TALL),
    "qr, wide": Case(qr, WIDE, False),
    "qr, complete": Case(lambda la, a: qr(la, a, "complete"), TALL, False),
    "qr, r": Case(lambda la, a: la.qr(a, "r"), TALL, False),
    "eigh": Case(lambda la, a: eigh(la, a, "L"), SQUARE),
    "eigh, upper": Case(lambda la, a: eigh(la, a, "U"), SQUARE),
    "eigvalsh": Case(lambda la, a: la.eigvalsh(hermitian(a)), SQUARE),
    "svd": Case(svd, SQUARE),
    "svd, tall": Case(lambda la, a: svd(la, a, full_matrices=False), TALL),
    "svd, wide": Case(lambda la, a: svd(la, a, full_matrices=False), WIDE),
    "svd, tall and full": Case(null_spaces, TALL, False),
    "svd, wide and full": Case(null_spaces, WIDE, False),
    "svd, hermitian": Case(lambda la, a: svd(la, hermitian(a), hermitian=True), SQUARE, False),
    "svd, values": Case(lambda la, a: la.svd(a, compute_uv=False), TALL, False),
    "svdvals": Case(lambda la, a: la.svdvals(a), WIDE),
    "pinv, tall": Case(lambda la, a: la.pinv(a), TALL),
    "pinv, wide": Case(lambda la, a: la.pinv(a), WIDE),
    "pinv, truncated": Case(lambda la, a: la.pinv(a, 0.9), [(2, 4, 3)], False),
    "pinv, cutoffs": Case(lambda la, a: la.pinv(a, [1e-3, 0.9]), [(2, 4, 3)], False),
    "pinv, hermitian": Case(lambda la, a: la.pinv(hermitian(a), hermitian=True), SQUARE),
    "polar": Case(lambda la, a: la.polar(a), SQUARE),
    "polar, tall": Case(lambda la, a: la.polar(a), TALL),
    "polar, wide": Case(lambda la, a: la.polar(a), WIDE),
    "polar, left": Case(lambda la, a: la.polar(a, "left"), TALL, False),
    "expm": Case(lambda la, a: la.expm(a / 2), SQUARE),
}

each_case = pytest.mark.parametrize("case", CASES.values(), ids=CASES)
each_dtype = pytest.mark.parametrize("dtype", ["float64", "complex128"])


def peer_linalg(module, **others):
    """A framework's `linalg`, with those of SciPy's names that it lacks."""

    def polar(a):
        u, s, vh = module.svd(a, full_matrices=False)
        return u @ vh, (adjoint(vh) * s[..., None, :]) @ vh

    names = {name: getattr(module, name) for name in linalg.__all__ if hasattr(module, name)}
    return types.SimpleNamespace(**names | others, polar=polar)


@sk.fuse("(n,n),(),(n)")
def fused(a, factor, shift, *, power):
    return (factor * a + shift) ** power, np.trace(a)


# Calls of one 3 x 3 matrix that have no derivative, of every make.
OTHERS = {
    "fused": lambda a: fused(a, 2.0, np.arange(3.0), power=2),
    "lambda": sk.fuse("(n,n)")(lambda a: a + a.T),
    "ufunc": lambda a: sk.multiply(sk.exp(a), 2),
    "where": lambda a: sk.where(sk.greater(a, 0), a, 0),
    "reduction": lambda a: (sk.sum(a, axis=0), sk.argmax(a), sk.max(a)),
    "sort": lambda a: (sk.sort(a), sk.cumulative_sum(a, axis=0)),
    "composed": lambda a: (sk.concat([a, np.ones((1, 3))]), sk.einsum("ij,kj->ik", a, a)),
    "view": lambda a: (sk.reshape(a, (9,)), *sk.unstack(a), sk.matrix_transpose(a)),
    "chain": lambda a: (sk.matmul_chain([a, a, a]), sk.linalg.matrix_power(a, -2)),
    "transform": lambda a: sk.fft.irfft(sk.fft.rfft(a)),
    "norm": lambda a: (sk.linalg.norm(a), sk.linalg.matrix_norm(a, ord=2)),
    "factorization": lambda a: (*sk.linalg.lstsq(a[:, :2], a[0]), sk.linalg.eigvals(a)),
    "pivots": lambda a: sk.linalg.lu_solve(sk.linalg.lu_factor(a), a),
    "formula": lambda a: (sk.linalg.sqrtm(a), *sk.linalg.eigh(a, b=a @ a.mT)),
}

each_other = pytest.mark.parametrize("call", OTHERS.values(), ids=OTHERS)


def flat(answer):
    return tuple(answer) if isinstance(answer, tuple) else (answer,)
