"""Seeded random products on each route: shapes, broadcasting, layouts, dtypes and scaling."""

import numpy as np
import pytest
from support import devices
from support.arrays import (
    BLAS_DTYPES,
    DTYPES,
    INEXACT_DTYPES,
    LAYOUTS,
    assert_product,
    assert_routine,
    assert_same,
    many,
    poisoned,
    random,
)

import skcuda_c as sk


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def draw_batches(rng, count):
    """Two stack shapes that broadcast to at least `count` products."""
    rest = count // 3 + 1
    shapes = [
        ((count,), (count,)),
        ((count,), (count,)),
        ((count,), ()),
        ((1,), (count,)),
        ((3, 1), (3, rest)),
        ((rest, 3), (3,)),
        ((3, 1), (rest,)),
    ]
    return pick(rng, shapes)


def draw_factor(rng, dtype):
    return (
        {"b": 1, "i": -3, "u": 3, "f": 0.75, "c": 0.5 - 1.25j}[dtype.kind]
        if rng.random() < 0.5
        else None
    )


def check_random_product(rng, sizes, count, dtypes, routines):
    m, k, n = sizes
    a_dtype = pick(rng, dtypes)
    b_dtype = a_dtype if rng.random() < 0.8 else pick(rng, dtypes)
    a_batch, b_batch = draw_batches(rng, count)
    a, b = random(rng, (*a_batch, m, k), a_dtype), random(rng, (*b_batch, k, n), b_dtype)
    names = [pick(rng, ["c"] * 4 + list(LAYOUTS)) for _ in range(3)]
    device_a, device_b = LAYOUTS[names[0]](a), LAYOUTS[names[1]](b)

    dtype = np.result_type(a, b)
    factors = {"alpha": draw_factor(rng, dtype) or 1, "beta": 0}
    old = out = None
    if rng.random() < 0.6:
        factors["beta"] = draw_factor(rng, dtype) or 0
        shape = (*np.broadcast_shapes(a_batch, b_batch), m, n)
        old = random(rng, shape, dtype) if factors["beta"] else poisoned(shape, dtype)
        out = LAYOUTS[names[2]](old)

    explanation = sk.explain(sk.matmul, device_a, device_b, out, **factors)
    print(a.shape, a_dtype, b.shape, b_dtype, names, factors, explanation)
    assert devices.kind() == "cpu" or explanation.routine.startswith(routines)
    assert_product(sk.matmul(device_a, device_b, out, **factors), a, b, old=old, **factors)
    assert_same(device_a, a)
    assert_same(device_b, b)


@pytest.mark.parametrize("seed", range(80))
def test_little_work(seed):
    rng = np.random.default_rng([1, seed])
    sizes = rng.integers(0, 12, 3) * [1, pick(rng, [1, 1, 9]), 1] + (seed % 8 > 0)
    check_random_product(rng, sizes, rng.integers(1, 20), DTYPES, ("general", "none"))


@pytest.mark.parametrize("seed", devices.seeds(160, 80))
def test_small_matrices(seed):
    rng = np.random.default_rng([2, seed])
    sizes = rng.integers(1, pick(rng, [4, 9, 32]), 3, endpoint=True)
    dtypes = DTYPES if seed % 2 else BLAS_DTYPES
    if 1 / (1 / sizes[1] + 1 / sizes[2]) > 8:  # where cuBLAS wins in float16, before Ampere
        dtypes = [dtype for dtype in dtypes if dtype != "float16"]
    check_random_product(rng, sizes, many(*sizes), dtypes, "specialised")


@pytest.mark.parametrize("seed", devices.seeds(40, 16))
def test_oblong_matrices(seed):
    rng = np.random.default_rng([6, seed])
    sizes = rng.permutation([rng.integers(33, 129), *rng.integers(1, 8, 2)])
    check_random_product(rng, sizes, many(*sizes), DTYPES, "specialised")


@pytest.mark.parametrize("seed", devices.seeds(40, 6))
def test_odd_matrices_at_any_offset(seed):
    """These move in chunks but for their ends, and must leave their neighbours alone."""
    rng = np.random.default_rng([12, seed])
    dtype = ["float32", "float16", "int8", "float64", "complex64"][seed % 5]
    m, k, n = 2 * rng.integers(23, 64 if seed % 2 else 40, 3) + 1
    count = 3 if devices.kind() == "cpu" else 257
    a, b = random(rng, (count + 1, m, k), dtype), random(rng, (count + 2, k, n), dtype)
    old = random(rng, (count + 4, m, n), dtype)
    whole, right = sk.asarray(old), 1 if seed % 4 == 2 else slice(2, None)
    beta = int(seed % 3 == 1)
    out = sk.matmul(sk.asarray(a)[1:], sk.asarray(b)[right], whole[3:-1], beta=beta)
    assert_product(out, a[1:], b[right], old=old[3:-1], beta=beta)
    assert_same(whole[:3], old[:3])
    assert_same(whole[-1], old[-1])


@pytest.mark.parametrize("seed", devices.seeds(120, 6))
def test_medium_matrices(seed):
    """These pass through shared memory in slices, or are cut in halves."""
    rng = np.random.default_rng([7, seed])
    sizes = rng.integers(30, 129, 3)
    if seed % 3 == 0:
        check_random_product(rng, sizes, many(*sizes), ["int8", "int64"], "specialised")
    else:
        count = 3 if devices.kind() == "cpu" else 256
        check_random_product(rng, sizes, count, BLAS_DTYPES, ("specialised", "cublas"))


@pytest.mark.parametrize("seed", devices.seeds(40, 6))
def test_half_precision(seed):
    rng = np.random.default_rng([8, seed])
    sizes = rng.integers(9, pick(rng, [40, 129]), 3)
    count = 3 if devices.kind() == "cpu" else max(many(*sizes), 256)
    dtypes = ["float16"] * 3 + ["int8"] * (seed % 2)
    check_random_product(rng, sizes, count, dtypes, ("specialised", "cublas"))


@pytest.mark.parametrize("seed", devices.seeds(60, 8))
def test_small_results_of_long_sums(seed):
    rng = np.random.default_rng([9, seed])
    m, n = rng.permutation([rng.integers(3, 17), rng.integers(1, pick(rng, [5, 17]))])
    sizes = m, rng.integers(129, pick(rng, [400, 2000])), n
    dtypes = INEXACT_DTYPES if seed % 2 else DTYPES
    routines = ("specialised", "cublas", "general")  # the others take a shared right factor
    check_random_product(rng, sizes, max(many(*sizes), 256), dtypes, routines)


@pytest.mark.gpu
@pytest.mark.parametrize(("dtype", "k", "n"), [("float32", 5001, 3), ("complex128", 1000, 5)])
def test_a_covariance_has_the_same_bits_in_any_stack(rng, dtype, k, n):
    host = random(rng, (max(many(n, k, n), 256) + 5, k, n), dtype)
    x = sk.asarray(host)
    assert_routine("specialised", x[5:].mH, x[5:])
    whole = x.mH @ x
    assert_product(whole, host.conj().swapaxes(1, 2), host)
    assert_same(x[5:].mH @ x[5:], whole[5:].get())


@pytest.mark.gpu
def test_plans_for_a_geforce():
    """Ones vanish beside 2**25 only if single precision is not summed in double."""
    code = """
        from support.arrays import assert_product, assert_routine, random
        rng = np.random.default_rng(0)
        for dtype, m, k, n in [("float16", 33, 47, 35), ("float64", 6, 1500, 6)]:
            a, b = random(rng, (256, m, k), dtype), random(rng, (256, k, n), dtype)
            assert_product(sk.matmul(a, b), a, b)
        a, b = np.ones((256, 77, 53), "float32"), np.ones((256, 53, 91), "float32")
        a[..., 0], a[..., -1] = 2**25, -(2**25)
        assert_routine("specialised", a, b)
        assert not sk.asnumpy(sk.matmul(a, b)).any()
    """
    devices.run_python(code, SKCUDA_C_PLAN_FOR="geforce")


@pytest.mark.parametrize("seed", range(100))
def test_large_matrices(seed):
    rng = np.random.default_rng([3, seed])
    m, n = pick(rng, [1, 20, 48, rng.integers(17, 90)]), pick(rng, [1, 17, 40])
    sizes = (m, rng.integers(129, 170), n)
    routines = "cublas" if min(m, n) > 1 else ("cublas", "general", "specialised")
    check_random_product(rng, sizes, many(*sizes), INEXACT_DTYPES, routines)


@pytest.mark.parametrize("seed", range(12))
def test_tall_and_wide_matrices(seed):
    rng = np.random.default_rng([4, seed])
    k, narrow = rng.integers(1, 5, 2)
    sizes = (many(1, k, narrow), k, narrow)
    check_random_product(rng, sizes if seed % 2 else sizes[::-1], 1, BLAS_DTYPES, "specialised")


@pytest.mark.parametrize("seed", range(12))
def test_large_integer_matrices(seed):
    rng = np.random.default_rng([5, seed])
    sizes = pick(rng, [(70, 130, 90), (2, 600_000, 3), (1, 2_000, 2_100)])
    check_random_product(
        rng, sizes, many(*sizes) - 2, ["int8", "int32", "int64", "bool"], "general"
    )


@pytest.mark.parametrize("dtype", BLAS_DTYPES)
@pytest.mark.parametrize("size", [1, 2, 3, 4, 6, 8, 12, 16, 24, 32])
def test_contiguous_squares(rng, dtype, size):
    a, b = random(rng, (2, many(size, size, size), size, size), dtype)
    assert_routine("specialised", a, b)
    assert_product(sk.matmul(a, b), a, b)


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("dtype", "sizes"), [("float64", (127, 16, 101)), ("complex128", (63, 22, 71))]
)
@pytest.mark.parametrize("beta", [0, 2])
def test_a_line_that_two_halves_share_is_scaled_once(rng, dtype, sizes, beta):
    m, k, n = sizes
    a, b, old = (random(rng, (256, *shape), dtype) for shape in [(m, k), (k, n), (m, n)])
    out = sk.asarray(old)
    assert_routine("specialised", a, b, out, beta=beta)
    assert_product(sk.matmul(a, b, out, beta=beta), a, b, 1, beta, old)


@pytest.mark.parametrize(
    ("dtype", "sizes", "beta"),
    [
        ("int16", (5, 3, 6), 2),
        ("float32", (13, 1, 19), 0),
        ("float32", (13, 1, 20), 2),
        ("complex64", (22, 2, 15), 2),
        ("complex128", (21, 2, 11), 0),
    ],
)
def test_a_last_batch_axis_that_starts_and_ends_anywhere_in_a_sector(rng, dtype, sizes, beta):
    """Blocks then take parts of the larger products, and must scale each element once."""
    m, k, n = sizes
    count = many(m, k, n) // 16 * 16 + 16
    for start, extra in [(0, 1), (1, 0), (3, 6)]:
        a, b = (random(rng, (*shape, count + extra), dtype) for shape in [(m, k), (k, n)])
        old = random(rng, (m, n, count + 21), dtype)
        stored, part = sk.asarray(old.copy()), np.s_[..., start : start + count + extra]
        hosts = [x.transpose(2, 0, 1) for x in (a, b, old[part])]
        views = [x.transpose(2, 0, 1) for x in (sk.asarray(a), sk.asarray(b), stored[part])]
        assert_routine("specialised", *views, beta=beta)
        assert_product(sk.matmul(*views, beta=beta), *hosts[:2], 1, beta, hosts[2])
        stored[part] = old[part]
        assert_same(stored, old)


@pytest.mark.parametrize("shared", [0, 1])
def test_parts_of_products_with_a_shared_factor_and_two_batch_axes(rng, shared):
    m, k, n = 19, 2, 17
    batch = 2, 2049
    hosts = [random(rng, (*batch, *shape), "float32") for shape in [(m, k), (k, n)]]
    hosts[shared] = hosts[shared][:, :1]
    out = sk.empty((m, n, *batch), "float32").transpose(2, 3, 0, 1)
    assert_routine("specialised", *hosts, out)
    assert_product(sk.matmul(*hosts, out), *hosts)


@pytest.mark.parametrize("dtype", INEXACT_DTYPES)
def test_values_that_are_not_finite_spoil_only_their_own_sums(rng, dtype):
    """Tiles that reach past a matrix's edge must not multiply its neighbour by zero."""
    a, b = (random(rng, (many(21, 19, 23), *shape), dtype) for shape in [(21, 19), (19, 23)])
    a[::2, 0, 0] = b[::3, 0, 0] = np.nan
    assert_routine("specialised", a, b)
    assert_same(np.isnan(sk.matmul(a, b)), np.isnan(a @ b))


@pytest.mark.parametrize("dtype", ["bool", "int8", "int16", "float32", "int64", "complex64"])
@pytest.mark.parametrize("sizes", [(31, 31, 31), (29, 1, 31), (1, 31, 1)])
def test_odd_shapes(rng, dtype, sizes):
    m, k, n = sizes
    a, b = random(rng, (many(*sizes), m, k), dtype), random(rng, (many(*sizes), k, n), dtype)
    assert_routine("specialised", a, b)
    assert_product(sk.matmul(a, b), a, b)


@pytest.mark.parametrize("dtype", ["float16", "float32", "complex128"])
def test_long_sums_in_slices(rng, dtype):
    a, b = random(rng, (2, 300_000), dtype), random(rng, (300_000, 3), dtype)
    old = random(rng, (2, 3), dtype)
    assert_routine("general", a, b)
    assert_product(sk.matmul(a, b, sk.asarray(old), alpha=2, beta=3), a, b, 2, 3, old)
