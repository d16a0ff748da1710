"""Faults that users have met in other GPU libraries, each with its right answer."""

import numpy as np
import pytest
from support.arrays import (
    AB,
    BLAS_DTYPES,
    DTYPES,
    INEXACT_DTYPES,
    LAYOUTS,
    A,
    B,
    assert_product,
    assert_routine,
    assert_same,
    many,
    poisoned,
    random,
)

import skcuda_c as sk

M = np.array([[1, 2], [3, 4], [5, 6]])


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("right", [A, A[:1, :1], A[:, :1]], ids=["square", "1x1", "column"])
def test_no_cliff_at_65535_matrices(dtype, right):
    for count in (65_535, 65_536, 65_537):
        scales = (np.arange(count) % 251)[:, None, None]
        out = sk.asarray(poisoned((count, *right.shape), dtype))
        sk.matmul((scales * np.eye(len(right), dtype=int)).astype(dtype), right.astype(dtype), out)
        assert_same(out, (scales * right).astype(dtype))


@pytest.mark.gpu
@pytest.mark.parametrize("dtype", DTYPES)
def test_no_cliff_at_65535_matrices_on_the_specialised_kernel(dtype):
    for count, columns in [(65_537, 4), (4 * 65_537, 1)]:
        scales = (np.arange(count) % 251)[:, None, None]
        a, b = (scales * np.eye(4, dtype=int)).astype(dtype), np.ones((4, columns), dtype)
        a = np.concatenate([a, a], axis=1)
        assert_routine("specialised", a, b)
        out = sk.matmul(a, np.tile(b, (count, 1, 1)), poisoned((count, 8, columns), dtype))
        assert_same(out, np.broadcast_to(scales, out.shape).astype(dtype))


@pytest.mark.real_gpu
@pytest.mark.parametrize("dtype", INEXACT_DTYPES)
@pytest.mark.parametrize(("m", "k", "n"), [(25, 130, 25), (49, 130, 1), (1, 130, 49)])
def test_no_cliff_at_65535_matrices_in_cublas(dtype, m, k, n):
    scales = (np.arange(65_537) % 251).astype(dtype)[:, None, None]
    a = sk.asarray(scales) * sk.eye(m, k, dtype=dtype)
    b, out = sk.ones((len(a), k, n), dtype), sk.full((len(a), m, n), np.nan, dtype)
    assert_routine("cublasGemmStridedBatchedEx", a, b, out)
    assert_same(sk.matmul(a, b, out)[:, -1], np.broadcast_to(scales[:, 0], (len(a), n)))
    del a, b, out
    sk.memory.trim()


@pytest.mark.real_gpu
@pytest.mark.parametrize(
    ("count", "size", "dtype", "routine"),
    [
        (2_097_153, 32, "float32", "specialised"),
        (116_200, 136, "float16", "cublasGemmStridedBatchedEx"),
        (116_200, 136, "int8", "general"),
    ],
)
def test_no_cliff_at_2_to_the_31_elements(count, size, dtype, routine):
    a, b = sk.ones((count, size, 1), dtype), sk.ones((count, 1, size), dtype)
    out = sk.full((count, size, size), 77, dtype)
    assert out.size > 2**31
    assert_routine(routine, a, b, out)
    sk.matmul(a, b, out)
    assert_same(out[:: count - 1], np.ones((2, size, size), dtype))
    assert_same(out.sum((1, 2)).get() == size * size, np.full(count, True))
    del a, b, out
    sk.memory.trim()


@pytest.mark.real_gpu
def test_no_cliff_at_2_to_the_31_terms():
    count = 2**31 + 5
    x = sk.broadcast_to(np.float64(1), count)
    assert (x @ x).item() == count


@pytest.mark.parametrize("layout", ["fortran", "every other", "batch last"])
@pytest.mark.parametrize("batch", [(), (3,), (many(2, 2, 2),)])
def test_layouts_do_not_change_the_answer(layout, batch):
    a, b, ab = (np.broadcast_to(x, (*batch, 2, 2)).astype("float32") for x in (A, B, AB))
    assert_same(LAYOUTS[layout](a) @ LAYOUTS[layout](b), ab)


def test_transposed_views():
    x = sk.asarray([M, 2 * M], "float64")
    gram = np.array([[35.0, 44], [44, 56]])
    assert_same(x.mT @ x, np.stack([gram, 4 * gram]))
    assert_same(sk.asarray(M).T @ [1, 10, 100], np.array([531, 642]))


@pytest.mark.parametrize("dtype", INEXACT_DTYPES)
def test_empty_sums_and_stacks(dtype):
    out = sk.full((2, 2, 3), np.nan, dtype)
    sk.matmul(sk.empty((2, 2, 0), dtype), sk.empty((2, 0, 3), dtype), out)
    assert_same(out, np.zeros((2, 2, 3), dtype))
    assert_same(sk.empty((0, 2, 2), dtype) @ sk.ones((2, 3), dtype), np.empty((0, 2, 3), dtype))


@pytest.mark.parametrize("dtype", INEXACT_DTYPES)
@pytest.mark.parametrize(("count", "size"), [(1, 2), (many(4, 4, 4), 4), (1, 170)])
@pytest.mark.parametrize("zero", [0, -0.0, complex(0, -0.0)])
def test_no_nan_survives_a_zero_beta(dtype, count, size, zero):
    x = sk.ones((count, size, size), dtype)
    for out in (sk.full(x.shape, np.nan, dtype), sk.full(x.shape, np.nan, dtype).mH):
        assert_same(sk.matmul(x, x, out, alpha=2, beta=zero), np.full(out.shape, 2 * size, dtype))


@pytest.mark.parametrize("dtype", ["float32", "complex64"])
def test_single_precision_is_not_tf32(dtype):
    x = np.full((4096, 64), 1 + 2**-12, dtype)
    assert_same(sk.asarray(x) @ sk.eye(64, dtype=dtype), x)


@pytest.mark.gpu
def test_tf32_on_request():
    if sk.Device().compute_capability < (8, 0):
        pytest.skip("this GPU has no TF32")
    x = sk.full((4096, 64), 1 + 2**-12, "float32")
    product = sk.matmul(x, sk.eye(64, dtype="float32"), precision="tf32")
    assert_same(product, np.ones(x.shape, "float32"))


@pytest.mark.parametrize(("count", "m", "k"), [(1, 1, 32), (many(2, 32, 2), 2, 32), (1, 40, 4096)])
def test_float16_accumulates_in_float32(count, m, k):
    a = np.ones((count, m, k), "float16")
    a[..., 0], a[..., -1] = 4096, -4096  # float16 cannot add 1 to 4096
    product = sk.asarray(a) @ sk.ones((count, k, m), "float16")
    assert_same(product, np.full((count, m, m), np.float16(k - 2)))


@pytest.mark.parametrize("dtype", BLAS_DTYPES)
@pytest.mark.parametrize(("count", "size"), [(5, 3), (many(3, 3, 3), 3), (many(40, 40, 40), 40)])
def test_a_nan_spoils_only_its_own_row(dtype, count, size):
    a = np.ones((count, size, size), dtype)
    a[count // 2, 1, 0] = np.nan
    spoiled = np.isnan(sk.matmul(a, np.ones_like(a)))
    assert spoiled[count // 2, 1].all()
    assert spoiled.sum() == size


@pytest.mark.parametrize(("count", "size"), [(1, 2), (many(4, 4, 4), 4), (1, 170)])
def test_a_zero_alpha_reads_no_input(count, size):
    x, out = sk.full((count, size, size), np.nan), sk.ones((count, size, size))
    assert_same(sk.matmul(x, x, out, alpha=0, beta=2), np.full(out.shape, 2.0))


@pytest.mark.parametrize("dtype", INEXACT_DTYPES)
@pytest.mark.parametrize("count", [3, many(3, 3, 3)])
def test_misaligned_results_keep_every_byte(rng, dtype, count):
    a, b = random(rng, (2, count, 3, 3), dtype)
    out = LAYOUTS["misaligned"](poisoned(a.shape, dtype))
    assert_product(sk.matmul(a, b, out), a, b)
    for wider in ("float32", "float64"):
        values = random(rng, a.shape, wider)
        out[...] = sk.asarray(values)
        assert_same(out, values.astype(dtype))
    out *= 3
    assert_same(out, values.astype(dtype) * 3)
