"""Calls of sk.linalg: drawing their operands, running them, and judging every matrix."""

import dataclasses
import os

import numpy as np
import pytest

import skcuda_c as sk
from support import devices, ratios, reference
from support.matrices import FULL_RANK, GENERAL, KINDS, Family, adjoint

SOLVERS = ["solve", "lu_solve", "cho_solve", "solve_triangular", "lstsq"]
RECTANGULAR = ["lu_factor", "qr", "svd", "svdvals", "pinv", "lstsq"]
NEED_FULL_RANK = ["solve", "inv", "cholesky", "lu_solve", "cho_solve", "solve_triangular"]
FUNCTIONS = [
    *dict.fromkeys([*NEED_FULL_RANK, "det", "slogdet", "eigh", "eigvalsh", *RECTANGULAR]),
    *("eig", "eigvals"),
]

# Each function, dtype and shape is a kernel to compile, so each kind of device gets a sample. The
# variable chooses another's sample, or "everything", which takes several times a GPU's.
SAMPLE = os.environ.get("SKCUDA_C_TEST_SAMPLE") or devices.kind()

compiles_more = pytest.mark.skipif(SAMPLE == "standin", reason="outside the stand-in's sample")


def sample(gpu, standin, cpu=None, everything=None):
    """The last two default to the GPU's."""
    chosen = {"gpu": gpu, "standin": standin, "cpu": cpu, "everything": everything}[SAMPLE]
    return gpu if chosen is None else chosen


# A dtype and size for each route: a thread for each matrix, several lanes, in pieces.
ROUTES = sample(
    gpu=[("float64", 3), ("complex64", 16), ("complex64", 65)],
    standin=[("float64", 3), ("complex64", 11), ("complex64", 45)],
    cpu=[("float64", 3), ("complex64", 7)],
    everything=[("float64", 3), ("complex64", 16), ("float32", 65), ("complex128", 65)],
)
every_function = pytest.mark.parametrize("name", FUNCTIONS)
every_route = pytest.mark.parametrize(("dtype", "n"), ROUTES)

# Eigenvectors and singular vectors have arbitrary phases, and eig's values have no order.
ARBITRARY_OUTPUTS = {"eigh": [1], "svd": [0, 2], "eig": [0, 1], "eigvals": [0]}


def arrays_of(nested):
    if isinstance(nested, tuple):
        return [array for part in nested for array in arrays_of(part)]
    return [] if isinstance(nested, bool) else [nested]


def fetch(result):
    return tuple(np.asarray(sk.asnumpy(x)) for x in arrays_of(result))


def _mapped(function, nested):
    if isinstance(nested, tuple):
        return tuple(_mapped(function, part) for part in nested)
    return nested if isinstance(nested, bool) else function(nested)


@dataclasses.dataclass
class Problem:
    name: str
    args: tuple
    options: dict = dataclasses.field(default_factory=dict)
    kinds: list | None = None

    @property
    def a(self):
        return arrays_of(self.args)[0]

    def map(self, function):
        """The same call, with the function applied to each operand."""
        return Problem(self.name, _mapped(function, self.args), self.options)

    def part(self, index):
        return dataclasses.replace(self.map(lambda x: x[index]), kinds=self.kinds[index])

    def explain(self):
        return sk.explain(getattr(sk.linalg, self.name), *self.args, **self.options)

    def run(self, **more):
        return getattr(sk.linalg, self.name)(*self.args, **self.options, **more)

    def expected(self):
        return reference.function(self.name)(*self.args, **self.options)

    def complaints(self, result):
        """For each ratio that is too large somewhere, its worst value on each kind of matrix."""
        judged = ratios.judge(self.name, fetch(result), *self.args, **self.options)
        for what, values in judged.items():
            values = values.ravel()
            bad = np.flatnonzero(values >= ratios.THRESHOLD)
            bad = bad[values[bad].argsort()]
            worst = {self.kinds[i] if self.kinds else f"matrix {bad[-1]}": values[i] for i in bad}
            if worst:
                places = [f"{float(value):.3g} on {kind}" for kind, value in worst.items()][::-1]
                yield f"{what} {', '.join(places[:4])} ({len(bad)} of {len(values)})"

    def assert_ratios(self, result):
        if complaints := "; ".join(self.complaints(result)):
            m, n = self.a.shape[-2:]
            pytest.fail(f"{self.name} {self.a.dtype} {m}x{n}: {complaints}", pytrace=False)

    def assert_like_numpy(self, result):
        """Names, shapes and dtypes; and for well-conditioned input, the values that are unique."""
        expected = self.expected()
        assert isinstance(result, tuple) == isinstance(expected, tuple)
        assert getattr(result, "_fields", None) == getattr(expected, "_fields", None)
        arbitrary = ARBITRARY_OUTPUTS.get(self.name, [])
        for i, (ours, theirs) in enumerate(zip(fetch(result), fetch(expected), strict=True)):
            assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype), f"output {i}"
            if i not in arbitrary:
                tolerance = 0 if ours.dtype.kind == "i" else np.finfo(ours.dtype).eps ** 0.5
                np.testing.assert_allclose(
                    ours, theirs, tolerance, tolerance, err_msg=f"output {i}"
                )

    def check(self, place=sk.asarray):
        """For well-conditioned input."""
        result = self.map(place).run()
        self.assert_like_numpy(result)
        self.assert_ratios(result)
        return result


def rcond_above_rounding(dtype):
    """NumPy's defaults lie amid the rounding errors, where the rank is anybody's guess."""
    return float(np.finfo(dtype).eps) ** 0.5 / 10


def _symmetry(name, options):
    if name in ("cholesky", "cho_solve"):
        return "definite"
    return "hermitian" if name in ("eigh", "eigvalsh") or options.get("hermitian") else "general"


def _triangular(a, lower=False, unit_diagonal=False, trans=0):
    """As well or as badly conditioned as a, unless rows are scaled for a unit diagonal."""
    r = np.linalg.qr(a, "r") * (1j if a.dtype.kind == "c" else 1)
    if unit_diagonal:
        r = np.triu(r / r.diagonal(axis1=1, axis2=2)[..., None], 1) + 7 * np.eye(a.shape[-1])
    return np.ascontiguousarray(adjoint(r) if lower else r, a.dtype)


def draw(rng, name, dtype, shape, count=37, kinds=("well-conditioned",), k=1, **options):
    """A stack in which the kinds take turns. `shape` is n or (m, n), and b has k columns."""
    shape = shape if isinstance(shape, tuple) else (shape, shape)
    kinds = [kinds[i % len(kinds)] for i in range(count)]
    family = Family(rng, shape, dtype, _symmetry(name, options))
    a = first = family.stack(kinds)
    if name == "lu_solve":
        first = reference.lu_factor(a)
    elif name == "cho_solve":
        lower = options.pop("lower", True)
        first = reference.function("cholesky")(a, upper=not lower), lower
    elif name == "solve_triangular":
        a = first = _triangular(a, **options)
    if name not in SOLVERS:
        return Problem(name, (first,), options, kinds)
    sizes = abs(a).max(axis=(1, 2), keepdims=True)
    b = family.gaussian((count, shape[0], k)) * np.where(sizes > 0, sizes, 1)
    return Problem(name, (first, b.astype(dtype)), options, kinds)


def kinds_for(name):
    if name == "eigvals":  # with no vectors to check, it misses as often as LAPACK on this kind
        return [kind for kind in GENERAL if kind != "nearly reducible"]
    is_general = name in ("eig", "schur")
    return [*(FULL_RANK if name in NEED_FULL_RANK else GENERAL if is_general else KINDS)]


def draw_every_kind(rng, name, dtype, shape, **options):
    """Small matrices come in prime numbers, to fill several blocks and leave the last ragged."""
    kinds = kinds_for(name)
    elements = np.prod(np.broadcast_to(shape, 2)) + np.max(shape) * (options.get("k", 1) - 1)
    count = 307 if elements <= 128 else 67 if elements <= 2048 else len(kinds)
    if np.min(shape) > 32:
        count = 2 * len(kinds) if np.max(shape) <= 64 else len(kinds)
    if devices.kind() == "cpu":
        count = len(kinds)
    if name in ("pinv", "lstsq"):
        options["rcond"] = rcond_above_rounding(dtype)
    return draw(rng, name, dtype, shape, count, kinds, **options)


def describe(value):
    """For the names of tests."""
    if isinstance(value, dict):
        return ",".join(f"{name}={setting}" for name, setting in value.items()) or "default"
    return "x".join(map(str, value)) if isinstance(value, tuple) else None
