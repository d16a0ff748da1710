"""Streamed calls give the answers, and the bits, of calls in one piece."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from support import devices
from support.streaming import assert_same_bits, leaves, room, streamed

import skcuda_c as sk

KiB = 1 << 10


def integers(rng, *shape, dtype="float64"):
    return rng.integers(-9, 10, shape).astype(dtype)


def batch_last(x):
    return np.moveaxis(np.moveaxis(x, 0, -1).copy(), -1, 0)


def misaligned(x):
    moved = np.empty(x.nbytes + 1, "uint8")[1:].view(x.dtype).reshape(x.shape)
    moved[...] = x
    return moved


def pinned(x):
    copy = sk.empty_pinned(x.shape, x.dtype)
    copy[...] = x
    return copy


LAYOUTS = {
    "plain": np.copy,
    "Fortran": np.asfortranarray,
    "batch last": batch_last,
    "reversed": lambda x: np.flip(np.flip(x).copy()),
    "every other": lambda x: np.repeat(x, 2, axis=0)[::2],
    "padded rows": lambda x: np.concatenate([x, x], axis=-1)[..., : x.shape[-1]],
    "misaligned": misaligned,
    "pinned": pinned,
    "pinned with gaps": lambda x: pinned(np.repeat(x, 2, axis=0))[::2],
    "device": sk.asarray,
}


@pytest.mark.parametrize("stack", [(701,), (1, 701), (2, 351), (37, 19), (3, 5, 47)])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_as_input_and_as_out(rng, layout, stack):
    a, b, c = (integers(rng, *stack, *shape) for shape in [(2, 3), (3, 4), (2, 4)])
    assert_same_bits(streamed(128 * KiB, sk.matmul, LAYOUTS[layout](a), b), a @ b)
    out = LAYOUTS[layout](c)
    assert streamed(64 * KiB, sk.matmul, a, b, out, alpha=2, beta=3) is out
    assert_same_bits(out, 2 * a @ b + 3 * c)


@pytest.mark.parametrize("seed", devices.seeds(60, 25))
def test_random_broadcasts_layouts_and_limits(seed):
    rng = np.random.default_rng(seed)
    stack = rng.permutation([rng.integers(20, 90), *rng.integers(1, 7, rng.integers(0, 3))])

    def operand(*core):
        shape = [extent if rng.random() < 0.7 else 1 for extent in stack]
        x = integers(rng, *shape[rng.integers(0, 2) :], *core)
        return x, LAYOUTS[rng.choice([name for name in LAYOUTS if name != "misaligned"])](x)

    (a, given_a), (b, given_b), (c, given_c) = operand(2, 3), operand(3, 4), operand(2, 4)
    expected = np.broadcast_to(a @ b, (*stack, 2, 4))
    out = LAYOUTS[rng.choice(list(LAYOUTS)[:6])](np.full(expected.shape, np.nan))
    with room(int(rng.choice([2, 5, 16])) * KiB):
        sk.matmul(given_a, given_b, out)
    assert_same_bits(out, expected)
    if seed in devices.seeds(8, 1):  # each layout of a chain is a compile
        with room(8 * KiB):
            sk.matmul_chain([given_a, given_b], add=given_c, out=out)
        assert_same_bits(out, expected + c)


@pytest.mark.parametrize("dtype", [">f8", ">c8", ">i2", "int8"])
def test_other_dtypes_and_byte_orders(rng, dtype):
    a, b = integers(rng, 900, 2, 3, dtype=dtype), integers(rng, 900, 3, 4)
    a += a.dtype.type(2j) if a.dtype.kind == "c" else 0
    assert_same_bits(streamed(32 * KiB, sk.matmul, a[::-1], b), a[::-1] @ b)
    assert_same_bits(sk.matmul(a[:5], b[:5]), a[:5] @ b[:5])


@pytest.mark.parametrize("dtype", ["int8", "int16", "int32", "int64", "complex128"])
def test_elements_of_each_size_are_gathered(rng, dtype):
    x = integers(rng, 50, 6, dtype=dtype)[::-1, ::2]
    assert_same_bits(sk.asarray(x), x)


def test_vectors_windows_and_products_of_no_terms(rng):
    a, v = integers(rng, 900, 3, 3), integers(rng, 3)
    windows = sliding_window_view(integers(rng, 902, 3), 3, axis=0)
    for x, y in [(a, v), (v, a), (windows, a), (a[..., :0], a[:, :0])]:
        assert_same_bits(streamed(16 * KiB, sk.matmul, x, y), x @ y)


def test_memory_maps(rng, tmp_path):
    a = integers(rng, 3000, 3, 3)
    np.save(tmp_path / "a.npy", a)
    mapped = np.load(tmp_path / "a.npy", mmap_mode="r")
    out = np.lib.format.open_memmap(tmp_path / "out.npy", "w+", a.dtype, a.shape)
    assert streamed(64 * KiB, sk.matmul, mapped, mapped, out) is out
    out.flush()
    assert_same_bits(np.load(tmp_path / "out.npy"), a @ a)


@pytest.mark.parametrize("place", [np.copy, pinned, batch_last, sk.asarray])
@pytest.mark.parametrize(
    ("views", "is_copied"),
    [
        (lambda x: (x[:400], x[:400]), False),
        (lambda x: (x[:400].transpose(0, 2, 1), x[:400]), False),
        (lambda x: (x[:400], x[1:401]), True),
        (lambda x: (x[:400], x[:400][::-1]), True),
        (lambda x: (x[0], x[:400]), True),
    ],
)
def test_out_may_overlap_an_input(rng, views, is_copied, place):
    x, b = integers(rng, 401, 3, 3), integers(rng, 400, 3, 3)
    a, out = views(place(x))
    with room((48 if place is sk.asarray else 16) * KiB):
        reason = sk.explain(sk.matmul, a, b, out).copies.get("a", "")
        sk.matmul(a, b, out)
    assert_same_bits(out, views(x)[0] @ b)
    assert ("overlaps" in reason) == (is_copied and devices.kind() != "cpu")


@pytest.mark.gpu
def test_fields_of_one_record_need_no_copy(rng):
    x = integers(rng, 800, 3, 3)
    expected = x[::2] @ x[::2]
    with room(16 * KiB):
        assert sk.explain(sk.matmul, x[::2], x[::2], x[1::2]).copies["a"] == "it is in host memory"
        sk.matmul(x[::2], x[::2], x[1::2])
    assert_same_bits(x[1::2], expected)


def assert_as_in_one_piece(size, function, *operands, **options):
    whole = function(*operands, **options)
    assert_same_bits(streamed(size, function, *operands, **options), whole)
    return whole


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("count", "m", "k", "n", "routine"),
    [
        (710, 16, 16, 16, "specialised"),  # a chunk alone would take another kernel, or other tiles
        (300, 1, 200, 1, "general"),  # a chunk alone would share its sums among lanes
        (3400, 3, 130, 3, "specialised"),  # a chunk alone would go to cuBLAS
    ],
)
@pytest.mark.parametrize("size", [12 * KiB, 60 * KiB])
def test_a_product_keeps_its_bits(rng, size, count, m, k, n, routine):
    a, b = (batch_last(rng.standard_normal((count, *each), "float32")) for each in [(m, k), (k, n)])
    assert sk.explain(sk.matmul, a, b).routine == routine
    whole = assert_as_in_one_piece(size, sk.matmul, a, b)
    np.testing.assert_allclose(whole, a @ b, atol=1e-4)


@pytest.mark.gpu
@pytest.mark.parametrize("size", [90 * KiB, 400 * KiB])
def test_long_sums_of_halves_stay_on_or_off_the_tensor_cores(rng, size):
    x = rng.standard_normal((300, 301, 12)).astype("float16")
    assert sk.explain(sk.matmul, x.swapaxes(1, 2), x).routine == "specialised"
    whole = assert_as_in_one_piece(size, sk.matmul, x.swapaxes(1, 2), x)
    np.testing.assert_allclose(whole, x.swapaxes(1, 2).astype(float) @ x, 1e-3, 1e-3)


@pytest.mark.real_gpu
@pytest.mark.parametrize("dtype", ["float32", "float64", "complex64"])
@pytest.mark.parametrize(("n", "arrange"), [(3, np.copy), (24, batch_last), (32, np.copy)])
def test_host_and_device_agree_to_the_bit_under_any_limit(rng, n, arrange, dtype):
    a, b = (arrange(rng.standard_normal((2_000_001 // n**2, n, n)).astype(dtype)) for _ in "ab")
    assert sk.explain(sk.matmul, a, b).routine == "specialised"
    on_device = [sk.asarray(x.transpose(1, 2, 0)).transpose(2, 0, 1) for x in (a, b)]
    expected = sk.matmul(*(on_device if arrange is batch_last else map(sk.asarray, (a, b)))).get()
    del on_device
    for size in (512 * KiB, 8192 * KiB):
        assert_same_bits(streamed(size, sk.matmul, a, b), expected)


@pytest.mark.parametrize("size", [800 * KiB, 2048 * KiB])
def test_cublas_makes_do_with_a_small_workspace(rng, size):
    a, b = integers(rng, 6, 130, 130), integers(rng, 6, 130, 130)
    assert_same_bits(streamed(size, sk.matmul, a, b), a @ b)


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ((2001, 5), (5, 3)),
        ((2001, 5), (5,)),
        ((3, 5), (5, 2001)),
        ((5,), (5, 2001)),
        ((2001, 50), (50, 40)),  # for cuBLAS
        ((130_001, 3), (3, 3)),  # for the specialised kernel
    ],
)
def test_one_long_product_is_cut_if_it_does_not_fit(rng, left, right):
    a, b = integers(rng, *left), integers(rng, *right)
    size = max(a.nbytes, b.nbytes) // 4
    assert_same_bits(streamed(size, sk.matmul, a, b), a @ b)
    out = np.asfortranarray(a @ b)
    assert_same_bits(streamed(size, sk.matmul, a, b, out, beta=2), 3 * a @ b)


def test_one_long_product_stays_whole_without_a_limit():
    tall = np.lib.stride_tricks.as_strided(np.ones(3), (10**8, 3), (24, 8))
    assert sk.explain(sk.matmul, tall, np.eye(3)).chunks == 1


def test_one_long_product_may_overwrite_either_factor(rng):
    a = integers(rng, 130, 130)
    for index in range(2):
        factors = [a.copy(), a.T.copy()]
        assert_same_bits(streamed(400 * KiB, sk.matmul, *factors, factors[index]), a @ a.T)


@pytest.mark.parametrize("length", [3, 5])  # one kernel, and a product at a time
def test_a_chain_keeps_its_order(rng, length):
    """For the few rows of a chunk, it would be cheaper to start from the left."""
    rows, add = rng.standard_normal((2, 100, 1, 16))
    operands = [rows, *rng.standard_normal((length - 1, 16, 16))]
    orders = [sk.explain(sk.matmul_chain, [x, *operands[1:]]).order for x in (rows, rows[:4])]
    assert orders[0] != orders[1]
    whole = assert_as_in_one_piece((3 * length + 2) * KiB, sk.matmul_chain, operands, add=add)
    np.testing.assert_allclose(whole, rows @ np.linalg.multi_dot(operands[1:]) + add, atol=1e-10)


def test_a_chain_that_adds_an_operand_as_a_stack_of_vectors(rng):
    a, b, v = integers(rng, 12, 12), integers(rng, 12, 12, 12), integers(rng, 12)
    assert_same_bits(streamed(16 * KiB, sk.matmul_chain, [a, b, v], add=a), a @ b @ v + a)


def with_pivots(a, b):
    return sk.linalg.lu_factor(a), b


CALLS = {
    "solve": lambda a, b: (a, b),
    "svd": lambda a, b: (b,),
    "slogdet": lambda a, b: (a,),
    "lu_solve": with_pivots,
    "pinv": lambda a, b: (b, abs(b[..., 0, 0]) / 4),
    "lstsq": lambda a, b: (a, b[0, 0, :, 0]),
    "cho_solve": lambda a, b: ((a, True), b),
    "solve_triangular": lambda a, b: (a[0], b),
    **dict.fromkeys(
        ["inv", "det", "cholesky", "qr", "eigh", "eigvalsh", "svdvals", "lu_factor"],
        lambda a, b: (a,),
    ),
}


@pytest.mark.parametrize("name", list(CALLS)[: 4 if devices.kind() == "standin" else None])
def test_linalg_keeps_its_bits(rng, name):
    a, b = rng.standard_normal((3, 61, 4, 4)), rng.standard_normal((3, 61, 4, 2))
    operands = CALLS[name](a @ a.swapaxes(-1, -2) + np.eye(4), b)
    assert_as_in_one_piece(16 * KiB, getattr(sk.linalg, name), *operands, status=True)


def test_results_on_the_device_at_any_alignment(rng):
    a, b = rng.standard_normal((2, 35, 9, 9), "float32"), sk.ones(9, "float32")
    x, status = assert_as_in_one_piece(14 * KiB, sk.linalg.solve, a, b, status=True)
    assert isinstance(x, sk.DeviceArray)
    assert not status.get().any()


@pytest.mark.gpu
def test_large_matrices_keep_the_route_of_the_whole(rng):
    a, b = np.triu(rng.standard_normal((5, 70, 70))) + 9 * np.eye(70), rng.standard_normal(70)
    solve = sk.linalg.solve_triangular
    assert [sk.explain(solve, x, b).route for x in (a, a[0])] == ["kernel", "cublas"]
    assert_as_in_one_piece(256 * KiB, solve, a, b)


@pytest.mark.standin
def test_eig(rng):
    a = rng.standard_normal((400, 3, 3))
    assert_as_in_one_piece(32 * KiB, sk.linalg.eig, a)


@pytest.mark.real_gpu
@pytest.mark.parametrize(("name", "n", "count"), [("inv", 100, 4000), ("eigvalsh", 80, 3000)])
def test_without_a_limit_large_matrices_keep_their_bits(rng, name, n, count):
    a, function = rng.standard_normal((count, n, n)), getattr(sk.linalg, name)
    assert_same_bits(function(a), function(sk.asarray(a)))


@pytest.mark.real_gpu
@pytest.mark.parametrize(("n", "count"), [(200, 400), (1000, 16)])
def test_large_matrices_in_a_quarter_of_their_memory(rng, n, count):
    a, x = rng.random((count, n, n)) + n * np.eye(n), rng.random((count, n, 8))
    b = streamed(a.nbytes // 4, sk.matmul, a, x)
    np.testing.assert_allclose(b, a @ x, rtol=1e-12)
    np.testing.assert_allclose(streamed(a.nbytes // 4, sk.linalg.solve, a, b), x, atol=1e-12)


@pytest.mark.parametrize("arrange", [np.copy, np.asfortranarray])
def test_failures_are_counted_over_the_whole_stack(arrange):
    a = np.tile(np.eye(4), (7, 90, 1, 1))
    a[2, 80] = a[3, 1] = a[6, 89] = 0
    a, b = arrange(a), np.ones((7, 90, 4, 2))
    with room(16 * KiB):
        with pytest.raises(np.linalg.LinAlgError, match=r"index \(2, 80\) .* \(3 of 630 failed"):
            sk.linalg.solve(a, b)
        assert (sk.linalg.solve(a[:2], b[:2]) == 1).all()


@pytest.mark.parametrize(
    ("ord", "axis", "keepdims"),
    [(None, -1, False), (None, (0, 2), True), (1, (1, 2), False), (2, (1, 2), False)],
)
def test_norms(rng, ord, axis, keepdims):
    x = rng.standard_normal((4, 300, 2) if axis == (0, 2) else (300, 4, 2))
    whole = assert_as_in_one_piece(16 * KiB, sk.linalg.norm, x, ord, axis, keepdims)
    np.testing.assert_allclose(whole, np.linalg.norm(x, ord, axis, keepdims))


def test_long_norms_keep_their_bits(rng):
    assert_as_in_one_piece(32 * KiB, sk.linalg.norm, rng.standard_normal((200, 300)), axis=0)


@pytest.mark.parametrize(
    ("name", "options"),
    [("fft", {}), ("rfft", {"axis": 0}), ("irfft2", {"axes": (0, 2)}), ("ifft", {"n": 5})],
)
def test_transforms(rng, name, options):
    x = rng.standard_normal((6, 100, 8))
    result = streamed(32 * KiB, getattr(sk.fft, name), x, **options)
    np.testing.assert_allclose(result, getattr(np.fft, name)(x, **options), atol=1e-12)


def test_a_transform_in_place(rng):
    x = rng.standard_normal((300, 8)) + 1j
    expected = np.fft.fft(x)
    streamed(16 * KiB, sk.fft.fft, x, out=x)
    np.testing.assert_allclose(x, expected, atol=1e-12)


def test_tridiagonal_systems(rng):
    solve = sk.sparse.solve_tridiagonal
    dl, du, d, b = np.zeros(5), rng.random((400, 5)), rng.random((400, 6)) + 1, rng.random((400, 6))
    d[[250, 390], 2] = 0
    whole = solve(dl, d, du, b, status=True)
    assert list(np.flatnonzero(leaves(whole)[1])) == [250, 390]
    with room(16 * KiB):
        assert_same_bits(solve(dl, d, du, b, status=True), whole)
        with pytest.raises(np.linalg.LinAlgError, match=r"index 250 .* \(2 of 400 failed"):
            solve(dl, d, du, b)


@pytest.mark.parametrize("arrange", [np.copy, batch_last, LAYOUTS["reversed"], pinned])
def test_long_copies(arrange):
    x = np.arange(3 * (3_000_001 if arrange is np.copy else 400_001), dtype="float64")
    x = arrange(x.reshape(-1, 3))
    assert np.array_equal(sk.asarray(x).get(), x)
