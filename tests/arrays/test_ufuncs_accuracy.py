"""Complex and special functions over the whole range of numbers, against mpmath and SciPy."""

import numpy as np
import pytest
from scipy import special
from support.arrays import assert_same
from support.problems import compiles_more, sample

import skcuda_c as sk
from skcuda_c import _core

EPSILON = np.finfo("float64").eps
ELEMENTARY = (
    "sqrt expm1 log log1p log2 log10 sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh"
)
INTEGRALS = {
    "_exp1": (special.exp1, "e1"),
    "_expi": (special.expi, "ei"),
    "_sine_integral": (lambda x: special.sici(x)[0], "si"),
    "_cosine_integral": (lambda x: special.sici(x)[1], "ci"),
}
every_integral = pytest.mark.parametrize(
    ("name", "dtype"),
    [(name, "float64") for name in INTEGRALS] + [("_exp1", "complex128"), ("_expi", "complex128")],
)
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def plane(reals, imaginaries):
    """Every pair, with the signs of its zeros."""
    return np.array([complex(x, y) for x in reals for y in imaginaries])


def hard_points(rng, dtype, count=24):
    """Huge, tiny, near the axes, near the branch points and near the unit circle."""
    limits = np.finfo(dtype)
    least, most = np.log10([limits.tiny, limits.max], dtype=float)

    def sizes(low, high):
        return rng.choice([-1, 1], count) * 10 ** rng.uniform(low, high, count)

    ranges = [(least, most), (-9, 0), (-1, 1), (1, 2.9), (most - 0.5, most)]
    points = [sizes(*real) + 1j * sizes(*imag) for real in ranges for imag in ranges]
    points += [centre + sizes(-17, 0) + 1j * sizes(-17, 0) for centre in (1, -1, 1j, -1j)]
    points += [centre + centre * 1j * sizes(least, -9) for centre in (1, -1, 1j, -1j)]
    points += [centre + np.exp(1j * sizes(-3, 0.5)) for centre in (0, -1)]
    points = np.concatenate(points).astype(dtype)
    return points[(points.real != 0) & (points.imag != 0)]  # mpmath has no -0


@pytest.mark.parametrize("name", [*ELEMENTARY.split(), "exp"])
@pytest.mark.parametrize("dtype", sample(["complex64", "complex128"], [None]))
def test_complex_errors_are_a_few_roundings(rng, name, dtype):
    mpmath = pytest.importorskip("mpmath")
    dtype = dtype or ("complex64" if name == "exp" else "complex128")
    limits, z = np.finfo(dtype), hard_points(rng, dtype)
    if name.startswith(("exp", "sin", "cos", "tan")):
        z = z[abs(z.real if name[-1] == "h" or name[0] == "e" else z.imag) < 800]
    function = getattr(mpmath, name, None) or (lambda x: mpmath.log(x, 2))
    with mpmath.workprec(2200 if name[0] == "a" else 200):  # its inverse functions cancel
        exact = np.array([complex(function(mpmath.mpc(each))) for each in z.tolist()])
    fits = abs(exact) < limits.max
    z, exact = z[fits], exact[fits]
    errors = abs(getattr(_core, name)(z) - exact) / (abs(exact) + limits.tiny) / limits.eps
    assert errors.max() < 16, z[errors.argmax()]


def test_results_in_range_need_no_factors_in_range():
    z = plane(*2 * [[-1.7e308, -5e-324, 5e-324, 1.7e308]])
    for name in "sqrt", "log":
        np.testing.assert_allclose(getattr(_core, name)(z), getattr(np, name)(z), 4 * EPSILON)
    z = np.array([710 + 0.8j, 710 + 2.3j])
    np.testing.assert_allclose(_core.expm1(z).view(float), np.exp(z).view(float), 8 * EPSILON)
    z = np.array([1.7e308 + 1.7e308j, 5e-324 + 5e-324j])
    np.testing.assert_allclose(_core.sign(z), (1 + 1j) / 2**0.5, 4 * EPSILON)


@every_integral
def test_integrals_at_zeros_cuts_infinities_and_nan(name, dtype):
    edges = [0.0, -0.0, 1, -1, 30, -30, np.inf, -np.inf, np.nan]
    x = plane(edges, edges) if dtype == "complex128" else np.array([*edges, 2000, -2000])
    actual, expected = getattr(_core, name)(x), INTEGRALS[name][0](x)
    np.testing.assert_allclose(actual.view(float), expected.view(float), rtol=1e-11)


@compiles_more
@pytest.mark.parametrize(
    ("dtype", "result"), [("int8", "float64"), ("float16", "float32"), ("complex64", "complex64")]
)
def test_integrals_of_narrow_dtypes(dtype, result):
    x = np.arange(1, 9).astype(dtype)
    expected = special.expi(np.arange(1.0, 9)).astype(result)
    assert _core._expi(x).dtype == result
    np.testing.assert_allclose(_core._expi(x), expected, 32 * np.finfo(result).eps)


def arguments(rng, dtype, count):
    """Of every size, and crowded near the real axis and where one method gives way to another."""
    sizes = np.concatenate(
        [
            10 ** rng.uniform(-320, 308, count),
            10 ** rng.uniform(-2, 2.85, count),
            rng.uniform(0, 60, count),
            rng.uniform(0.4, 2, count),
            rng.uniform(700, 716, count // 8),
        ]
    )
    signs = rng.choice([-1, 1], sizes.size)
    if dtype == "float64":
        return signs * sizes
    angles = np.pi * signs * rng.choice([-1, 1], sizes.size) * rng.random(sizes.size) ** 3
    tall = rng.uniform(-5, 5, count) + 1j * 10 ** rng.uniform(0, 308, count)
    return np.concatenate([signs * sizes * np.exp(1j * angles), tall]) + 0j  # mpmath has no -0


@pytest.mark.gpu
@every_integral
def test_errors_of_integrals_are_a_few_roundings(rng, name, dtype):
    """SciPy's own are too large to show this. Near a zero, they are judged by the function's size
    around it."""
    mpmath = pytest.importorskip("mpmath")
    x, short = arguments(rng, dtype, 150), INTEGRALS[name][1]
    x = abs(x) if short == "ci" or (short, dtype) == ("e1", "float64") else x
    x = x[abs(x.real) < 716] if short in ("e1", "ei") else x
    with mpmath.workprec(100):
        exact = np.array([getattr(mpmath, short)(each) for each in x.tolist()], dtype)
    size = abs(x)
    nearby = {"ci": 1 / np.maximum(size, 1), "ei": size < 1}
    scale = np.maximum(abs(exact), nearby.get(short, 0)) + np.finfo("float64").tiny
    errors = abs(getattr(_core, name)(x) - exact) / scale / EPSILON
    assert errors.max() < 10, x[errors.argmax()]


@pytest.mark.gpu
def test_integrals_at_the_ends_of_the_range():
    """SciPy has NaN in the first two, and far out on the cut it ignores the sign of zero."""
    assert_same(_core._exp1(plane([-2000], [0.0, -0.0])), plane([-np.inf], [-np.pi, np.pi]))
    assert_same(_core._expi(plane([2000], [0.0])), plane([np.inf], [0]))
    assert_same(_core._exp1(plane([-60], [0.0, -0.0])).imag, np.array([-np.pi, np.pi]))
    assert_same(_core._expi(plane([60, -60], [0.0, -0.0])).imag, np.zeros(4))


@pytest.mark.gpu
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_whole_powers_and_their_logarithms_are_exact(dtype):
    def exact(values):
        return np.array([float(each) for each in values], dtype)

    # In single precision, NumPy's log10 misses some powers of ten too.
    tens = (range(11), None) if dtype == "float32" else (range(23), sk.log10)
    cases = (2, range(-60, 61), sk.log2), (10, *tens), (-3, range(16), None)
    for base, exponents, logarithm in cases:
        powers = exact(base**k for k in exponents)
        np.testing.assert_array_equal(sk.pow(base, exact(exponents)), powers, strict=True)
        if logarithm:
            np.testing.assert_array_equal(logarithm(powers), exact(exponents), strict=True)
