"""Triangular and tridiagonal systems, judged by their residuals."""

import contextlib

import numpy as np
import pytest
import scipy.linalg
import scipy.sparse
from support import devices
from support.arrays import LAYOUTS, assert_same, random
from support.sparse_arrays import FORMATS, assert_close, draw, each_type, kind_of

import skcuda_c as sk
from skcuda_c.sparse import csr_array, solve_tridiagonal, spsolve_triangular


def assert_solves(a, x, b):
    x = sk.asnumpy(x)
    assert np.isfinite(x).all()
    assert_close((a @ x).astype(x.dtype), b, abs(a) @ abs(x))


@each_type
@pytest.mark.parametrize("seed", range(12))
def test_triangles(seed, dtype, index):
    rng = np.random.default_rng(seed)
    n, lower, unit = int(rng.integers(1, 50)), seed % 2 == 0, seed % 4 > 1
    full = draw(rng, (n, n), int(rng.choice([n, n * n])), "csr", dtype)[1].toarray() / 8
    full[range(n), range(n)] = 1 + abs(random(rng, n, dtype))
    coordinates = tuple(each.astype(index) for each in full.nonzero())
    a = kind_of(FORMATS[seed % 3])((full[coordinates], coordinates), full.shape)
    for ours, dense in [(a, full), (a.T, full.T)]:
        triangle = np.tril(dense) if lower else np.triu(dense)
        if unit:
            np.fill_diagonal(triangle, 1)
        for shape in [(n,), (n, 3)]:
            b = random(rng, shape, dtype)
            x = spsolve_triangular(ours, LAYOUTS["fortran"](b), lower, unit_diagonal=unit)
            assert_solves(triangle, x, b)


def test_wide_levels_between_narrow_ones(rng):
    n = 5000
    parents = np.r_[0:4, np.full(2500, 4), rng.integers(5, 2500, 2490), 4994:4999]
    below = scipy.sparse.coo_array((random(rng, n - 1, "d"), (range(1, n), parents)), (n, n))
    host = (below + scipy.sparse.eye(n)).tocsr()
    b = random(rng, (n, 2), "float64")
    assert_solves(host, spsolve_triangular(host, b), b)


@pytest.mark.parametrize("stored", [True, False])
def test_a_zero_on_the_diagonal(stored):
    rows = np.int32([0, 1, 3, 2] if stored else [0, 1, 3])
    a = csr_array(([1.0, 2, 0, 0][: len(rows)], (rows, rows)))
    with pytest.raises(np.linalg.LinAlgError, match="diagonal in row 2"):
        spsolve_triangular(a, np.ones(4))
    assert_same(spsolve_triangular(a, np.ones(4), unit_diagonal=True), np.ones(4))


def test_triangles_of_odd_shapes():
    assert spsolve_triangular(csr_array((0, 0)), np.ones(0)).shape == (0,)
    assert spsolve_triangular(np.eye(2), np.ones((2, 0))).shape == (2, 0)
    assert_same(spsolve_triangular(csr_array((2, 2)), [1, 2], unit_diagonal=True), np.r_[1.0, 2])
    with pytest.raises(ValueError, match="square"):
        spsolve_triangular(csr_array((2, 3)), np.ones(2))
    for shape in [(), (3,), (2, 2, 2)]:
        with pytest.raises(ValueError, match="b must be"):
            spsolve_triangular(np.eye(2), np.ones(shape))


def assert_solves_tridiagonal(dl, d, du, b, x):
    x, n = sk.asnumpy(x), d.shape[-1]
    a = np.zeros((*x.shape, n), x.dtype)
    i = np.arange(n)
    a[..., i[1:], i[:-1]], a[..., i, i], a[..., i[:-1], i[1:]] = dl, d, du
    scale = abs(x).max(axis=-1, keepdims=True)  # pivoting is stable in the norm
    assert np.isfinite(x).all()
    assert_close((a @ x[..., None])[..., 0], np.broadcast_to(b, x.shape), scale)


@each_type
@pytest.mark.parametrize("n", [1, 2, 3, 34])
def test_tridiagonal_stacks(rng, n, dtype, index):
    stacks = [(5, 3)] * 4 if index == "int32" else [(3,), (4, 1, 3), (), (2, 1)]
    lengths = n - 1, n, n - 1, n
    operands = [random(rng, (*s, k), dtype) for s, k in zip(stacks, lengths, strict=True)]
    operands[1][..., 1::4] = 0  # so that rows must be exchanged
    layouts = [LAYOUTS[name] for name in ("c", "fortran", "reversed", "every other")]
    x = solve_tridiagonal(*(layout(each) for layout, each in zip(layouts, operands, strict=True)))
    assert_solves_tridiagonal(*operands, x)


def test_more_tridiagonal_systems_than_threads(rng):
    count = 2**16 + 77
    sides = random(rng, (count, 2), "float64")
    x = solve_tridiagonal([0], [2, 4], [0], sides)
    assert_same(x, sides / [2, 4])


def test_a_singular_system_spoils_only_itself():
    d = np.full((2, 3, 2), 3.0)
    d[1, 0] = d[1, 2] = 1
    with pytest.raises(np.linalg.LinAlgError, match=r"index \(1, 0\) is singular \(2 of 6"):
        solve_tridiagonal([1.0], d, [1.0], [4.0, 4])
    x, status = solve_tridiagonal([1.0], d, [1.0], [4.0, 4], status=True)
    assert_same(status, np.int32([[0, 0, 0], [2, 0, 2]]))
    np.testing.assert_allclose(x, np.where(d == 1, np.nan, 1))


def test_tridiagonal_systems_of_odd_shapes():
    x, status = solve_tridiagonal([], np.ones((3, 0)), [], [], status=True)
    assert (x.shape, status.tolist()) == ((3, 0), [0, 0, 0])
    assert solve_tridiagonal([1.0], np.ones((0, 2)), [1.0], [1.0, 1]).shape == (0, 2)
    for shapes in [(2, 2, 2, 2), (1, 2, 1, 3), (1, (), 1, 2), (1, (2, 2), 1, (3, 2))]:
        with pytest.raises(ValueError, match="lengths n - 1, n, n - 1 and n"):
            solve_tridiagonal(*map(np.ones, shapes))


@contextlib.contextmanager
def launching(at_least):
    is_counted = devices.kind() == "standin"
    before = is_counted and devices.calls("cuLaunchKernel")
    yield
    assert not is_counted or devices.calls("cuLaunchKernel") - before >= at_least


@pytest.mark.parametrize("n", [2**15 - 1, 2**15, 2**15 + 1, 70001])
def test_long_tridiagonal_systems_take_several_launches(rng, n):
    bands, b = random(rng, (3, 2, n), "float64"), random(rng, n, "float64")
    bands[:, 1, 5] = 0  # a column of the second system
    operands = [sk.asarray(x) for x in (bands[2, :, :-1], bands[1], bands[0, :, 1:], b)]
    with launching(2 * n / 2**15):
        x, status = map(sk.asnumpy, solve_tridiagonal(*operands, status=True))
    expected = scipy.linalg.solve_banded((1, 1), bands[:, 0], b)
    np.testing.assert_allclose(x[0], expected, rtol=0, atol=1e-6 * abs(expected).max())
    assert status.tolist() == [0, 6]
    assert np.isnan(x[1]).all()


@pytest.mark.real_gpu
@pytest.mark.parametrize(("count", "n"), [(2**16 + 3, 700), (5 * 2**16 + 3, 200)])
def test_large_tridiagonal_stacks_take_several_launches(rng, count, n):
    dl, d, du, b = (random(rng, k, "float32") for k in (n - 1, n, n - 1, n))
    one = solve_tridiagonal(dl, d, du, b)
    stack = solve_tridiagonal(dl, d, du, sk.broadcast_to(sk.asarray(b), (count, n)))
    assert (stack.get() == one).all()


def test_a_long_chain_of_rows_takes_several_launches():
    n = 20000
    a = csr_array(scipy.sparse.diags([-1.0, 1.0], [-1, 0], (n, n)))
    spsolve_triangular(a, np.ones(n))  # the analysis has launches too
    with launching(2):
        assert_same(spsolve_triangular(a, np.ones(n)), np.arange(1.0, n + 1))


@pytest.mark.parametrize("unit", [False, True])
@pytest.mark.parametrize("lower", [False, True])
def test_a_long_row_takes_several_launches(lower, unit):
    n = 2**16 + 9
    long, every = n - 1 if lower else 0, np.arange(n)
    a = csr_array((np.ones(2 * n), (np.r_[every, np.full(n, long)], np.r_[every, every])))
    expected = np.ones(n)
    expected[long] = (2 - n) / (1 if unit else 2)
    assert_same(spsolve_triangular(a, np.ones(n), lower, unit_diagonal=unit), expected)


def test_explain_tridiagonal():
    d, off = sk.ones((5, 3)), sk.ones(2)
    found = sk.explain(solve_tridiagonal, off, d, np.ones(2), b=sk.ones(3, "int32"), status=True)
    is_cpu = devices.kind() == "cpu"
    assert (found.route, found.chunks) == ("cpu" if is_cpu else "kernel", 1)
    assert sorted(found.copies) == ([] if is_cpu else ["b", "du"])
    assert is_cpu or sk.explain(solve_tridiagonal, off, d[:0], off, d[0]).route == "none"
    many = np.broadcast_to(np.ones(3), (2**28, 3))
    found = sk.explain(solve_tridiagonal, np.ones(2), many, np.ones(2), many)
    assert (
        found.chunks == 1
        if is_cpu
        else found.chunks * found.chunk_shape[0] >= 2**28 > found.chunk_shape[0]
    )
    with pytest.raises(ValueError, match="lengths n - 1"):
        sk.explain(solve_tridiagonal, d, d, d, d)


@pytest.mark.parametrize("function", [spsolve_triangular, sk.zeros, np.dot, []])
def test_explain_says_what_it_takes(function):
    with pytest.raises(TypeError, match=r"explain takes .*progress.*, not "):
        sk.explain(function, np.ones(2))
