"""What explain says, and that calls do as it says."""

import numpy as np
import pytest
from support import devices
from support.arrays import LAYOUTS, assert_product, assert_same, many, random

import skcuda_c as sk

pytestmark = pytest.mark.gpu

ROUTES = [
    ((0, 3, 3), (3, 3), "none"),
    ((16, 4, 4), (16, 4, 4), "general"),
    ((100_000, 3, 3), (100_000, 3, 3), "specialised"),
    ((12, 1, 3, 3), (12, 20_000, 3, 1), "specialised"),
    ((200_000, 3), (3, 3), "specialised"),
    ((20_000, 3, 49), (20_000, 49, 3), "specialised"),
    ((3_000, 33, 16), (3_000, 16, 16), "specialised"),
    ((300, 40, 40), (300, 40, 40), "specialised"),
    ((2_000, 3, 300), (2_000, 300, 3), "specialised"),
    ((200, 3, 3_000), (200, 3_000, 3), "cublasGemmStridedBatchedEx"),
    ((2_000, 3, 300), (300, 3), "cublasGemmEx"),
    ((200, 200), (200, 200), "cublasGemmEx"),
    ((300, 128, 128), (128, 128), "cublasGemmEx"),
    ((20, 64, 64), (64, 64), "cublasGemmEx"),
    ((20, 64, 64), (20, 64, 64), "cublasGemmStridedBatchedEx"),
    ((64, 64), (20, 64, 64), "cublasGemmStridedBatchedEx"),
    ((20, 1000, 16), (20, 16, 16), "cublasGemmStridedBatchedEx"),
    ((5, 1, 64, 64), (4, 64, 64), "cublasGemmBatchedEx"),
    ((9, 1, 35, 35), (11, 35, 35), "cublasGemmStridedBatchedEx"),
]


@pytest.mark.parametrize(("a_shape", "b_shape", "routine"), ROUTES)
def test_routes_allocate_only_their_output(rng, a_shape, b_shape, routine):
    a, b = random(rng, a_shape, "float32"), random(rng, b_shape, "float32")
    device_a, device_b = sk.asarray(a), sk.asarray(b)
    explanation = sk.explain(sk.matmul, device_a, device_b)
    assert (explanation.routine, explanation.copies) == (routine, {})

    sk.memory.reset_peak()
    product = device_a @ device_b
    workspace = 2**25 + 512 if explanation.route == "cublas" else 0
    assert 0 <= sk.memory.peak() - sk.memory.used() <= workspace
    assert_product(product, a, b)


@pytest.mark.standin
@pytest.mark.parametrize(
    ("a_shape", "b_shape", "routine"), [route for route in ROUTES if "cublas" in route[2]]
)
def test_the_named_routine_is_called(a_shape, b_shape, routine):
    before = devices.calls(routine)
    sk.ones(a_shape, "float32") @ sk.ones(b_shape, "float32")
    assert devices.calls(routine) > before


@pytest.mark.parametrize("layout", LAYOUTS)
def test_small_matrices_are_read_in_place(rng, layout):
    a = LAYOUTS[layout](random(rng, (many(3, 3, 3), 3, 3), "complex64"))
    b = sk.ones((3, 3), "float64")
    sk.memory.reset_peak()
    product = a @ b
    assert sk.memory.peak() == sk.memory.used()
    assert sk.explain(sk.matmul, a, b, product).copies == {}


@pytest.mark.parametrize("layout", ["fortran", "padded", "offset", "hermitian"])
def test_cublas_takes_transposition_as_a_flag(rng, layout):
    a, b = random(rng, (2, 170, 170), "complex64")
    device_a, device_b = LAYOUTS[layout](a), LAYOUTS[layout](b)
    assert sk.explain(sk.matmul, device_a, device_b).copies == {}
    assert_product(device_a @ device_b, a, b)


def test_copies_are_explained():
    x = sk.ones((400, 400))
    square = x[:200, :200]
    assert sk.explain(sk.matmul, x[::2, ::2], square).copies.keys() == {"a"}
    assert sk.explain(sk.matmul, square, square.astype("float32")).copies.keys() == {"b"}
    assert sk.explain(sk.matmul, x, x, out=x).copies == {"out": "it overlaps an input"}
    assert "a is copied: it is in host memory" in str(sk.explain(sk.matmul, x.get(), x))
    with pytest.raises(TypeError, match="such as matmul"):
        sk.explain(np.matmul, x, x)


@pytest.mark.parametrize(("count", "size"), [(many(5, 5, 5), 5), (1, 200)])
def test_overlap_on_the_fast_routes(rng, count, size):
    host = random(rng, (count, size, size), "float64")
    x = sk.asarray(host)
    assert_product(sk.matmul(x, x.mT, x, beta=1), host, host.swapaxes(1, 2), 1, 1, host)


def test_broadcasting_copies_nothing():
    a = sk.broadcast_to(sk.ones((64, 64), "float32")[:, ::-1], (100, 64, 64))
    b, out = sk.ones((100, 64, 64), "float32"), sk.empty((100, 64, 64), "float32")
    sk.memory.reset_peak()
    sk.matmul(a, b, out)
    assert sk.memory.peak() - sk.memory.used() <= 2**25 + a[0].nbytes
    assert_same(out, np.full(out.shape, 64, "float32"))


def test_copies_that_are_not_worth_making(rng):
    host, vector = random(rng, (2100, 2100), "float32"), random(rng, 2100, "float64")
    matrix = sk.asarray(host)
    cases = [
        (host, vector, matrix, sk.asarray(vector)),
        (host[::-1], host[0], matrix[::-1], matrix[0]),
        (
            np.tile(host[0], (40, 1)),
            host[:, :60],
            sk.broadcast_to(matrix[0], (40, 2100)),
            matrix[:, :60],
        ),
    ]
    for a, b, device_a, device_b in cases:
        assert sk.explain(sk.matmul, device_a, device_b).copies == {}
        assert_product(device_a @ device_b, a, b)


@pytest.mark.parametrize(
    "shape", [(9, 5, 5), (40_000, 5, 5), (2_000, 3, 300), (3, 150, 150), (1, 2, 500_000)]
)
def test_same_call_same_bits(rng, shape):
    x = sk.asarray(random(rng, shape, "float32"))
    first = (x @ x.mT).get()
    with sk.Stream():
        assert_same(x @ x.mT, first)


@pytest.mark.real_gpu
def test_pointer_arrays_in_several_calls():
    scales = sk.asarray(np.arange(1100) % 7, "float32")
    a = scales[:, None, None, None] * sk.ones((4, 132), "float32")
    b = scales[:1000, None, None] * sk.ones((132, 45), "float32")
    assert sk.explain(sk.matmul, a, b).routine == "cublasGemmBatchedEx"
    expected = 132 * np.outer(scales.get(), scales.get()[:1000])
    assert_same((a @ b)[..., 0, 3], expected)


@pytest.mark.standin
def test_a_loop_over_shapes_compiles_once():
    x = sk.ones((7, 30, 30), "float32")
    x @ x
    before = devices.calls("nvrtcCompileProgram"), devices.calls("cuModuleLoadDataEx")
    for size in range(1, 30):
        assert (x[:, :size, :size] @ x[:, :size, ::-2])[0, 0, 0].item() == size
    assert (devices.calls("nvrtcCompileProgram"), devices.calls("cuModuleLoadDataEx")) == before
