"""NumPy's functions on a DeviceArray, and other arrays' operators with one."""

import operator

import numpy as np
import pytest
from support.arrays import AB, A, B, assert_same

import skcuda_c as sk
from skcuda_c._dispatch import refuse_download

S = np.array([[4.0, 1.0], [1.0, 3.0]])
HAS_NUMPY_2 = np.lib.NumpyVersion(np.__version__) >= "2.1.0"
OPERATORS = [operator.add, operator.sub, operator.mul, operator.truediv, operator.matmul]


def assert_ours(actual, expected):
    if isinstance(expected, tuple):
        for each in zip(actual, expected, strict=True):
            assert_ours(*each)
        return
    assert type(actual) is sk.DeviceArray
    np.testing.assert_allclose(actual.get(), expected, atol=1e-12)
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)


# Each is given S, as an ndarray and as a DeviceArray.
CALLS = [
    "np.matmul(x, x)",
    "np.matmul(B, x)",
    "np.add(x, 1)",
    "np.subtract(B, x)",
    "np.multiply(2j, x, casting='same_kind', where=True, dtype=None)",
    "np.divide([1, 2], x)",
    "np.negative(x)",
    "np.positive(x)",
    "np.conj(x * 1j)",
    "np.sum(x)",
    "np.sum(x, 0, keepdims=True)",
    "np.sum(x, axis=(0, 1), dtype='int8')",
    "np.sum(x, keepdims=np._NoValue, initial=np._NoValue, where=np._NoValue)",
    "np.dot(x, B)",
    "np.dot(a=x[None], b=x[0])",
    "np.dot(B[0], x[None])",
    "np.swapaxes(x[None], -1, 0)",
    "np.swapaxes(x, axis1=1, axis2=-1)",
    "np.transpose(x[None], (2, 0, 1))",
    "np.moveaxis(x[None], 0, 2)",
    "np.rollaxis(x[None], 2)",
    "np.flip(x, 1)",
    "np.reshape(x, (4, -1))",
    "np.broadcast_to(x, (3, 2, 2))",
    "np.copy(x)",
    "np.zeros_like(x)",
    "np.ones_like(x, 'int8', shape=3)",
    "np.full_like(x, 7, 'float32')",
    "np.empty_like(x, shape=(0, 2))",
    "np.linalg.solve(x, b=B)",
    "np.linalg.solve(S, x)",
    "np.linalg.inv(x)",
    "np.linalg.matrix_power(x, 3)",
    "np.linalg.slogdet(x)",
    "np.linalg.eigvalsh(x, UPLO='U')",
    "np.linalg.svd(x, compute_uv=False)",
    "np.linalg.norm(x, 1, axis=0, keepdims=True)",
    "np.linalg.multi_dot([x, S, x])",
    "np.linalg.multi_dot((x[0], S, x[1]))",
    "np.fft.fft(x, 4, 0, 'ortho')",
    "np.fft.rfft2(a=x)",
    "np.fft.fftshift(x, axes=0)",
    "B == x",
    "B ** x",
    "np.add(x, x, dtype='float32')",
    "np.add.reduce(x)",
    "np.maximum.reduce(x, axis=None, keepdims=True)",
    "np.multiply.accumulate(x, 1)",
    "np.std(a=x, axis=0, ddof=1)",
    "np.var(x, 0, None, None, 1, True)",
    "np.mean(x, 0, 'float32')",
    "np.amax(x, 1, None, True)",
    "np.argmin(a=x, keepdims=True)",
    "np.any(x, 0, None, True)",
    "np.count_nonzero(a=x, axis=1)",
    "np.cumsum(a=x)",
    "np.cumprod(x, 1, 'float32')",
    "np.sort(a=x, axis=None, kind='stable')",
    "np.argsort(x, 0, 'mergesort')",
    "np.where(x > 1, B, x)",
    "np.where(x > 1)",
    "np.flatnonzero(a=x)",
    "np.clip(a=x, a_min=2, a_max=None)",
    "np.around(a=x / 3, decimals=2)",
    "np.concatenate([B, x], 1)",
    "np.stack(arrays=(x, B), axis=-1)",
    "np.take(a=x, indices=[1], axis=1)",
    "np.take_along_axis(arr=x, indices=B % 2, axis=1)",
    "np.repeat(a=x, repeats=2)",
    "np.tile(A=x, reps=2)",
    "np.roll(a=x, shift=1)",
    "np.diff(a=x, prepend=0)",
    "np.tril(m=x, k=-1)",
    "np.real(val=x)",
    "np.ravel(a=x, order='C')",
    "np.squeeze(a=x[:1])",
    "np.expand_dims(a=x, axis=1)",
    "np.moveaxis(a=x, source=0, destination=1)",
    "np.broadcast_to(array=x, shape=(1, 2, 2), subok=True)",
    "np.full_like(a=x, fill_value=2)",
    "np.trace(a=x, offset=1)",
    "np.diagonal(a=x)",
    "np.diag(x.ravel(), -2)",
    "np.diag(x.reshape(2, -1), 1)",
    "np.vstack([x.ravel(), np.ones(x.size)])",
    "np.hstack([x.ravel(), 2.0])",
    "np.hstack([x, x])",
    "np.column_stack([x.ravel(), np.ones((x.size, 2))])",
    "np.block([[x.reshape(1, -1), 2.0], [np.ones((2, x.size + 1))]])",
    "np.kron(np.array([1.0, 2.0]), x)",
    "np.inner(x, x)",
    "np.vdot(1j * x, x)",
    "np.isin(element=x, test_elements=[1], assume_unique=False)",
    "np.searchsorted(a=x[1], v=B, side='right')",
    "np.unique(ar=x, return_counts=True)",
    "np.outer(a=x, b=B)",
    "np.cross(a=x.reshape(4)[:3], b=[1, 2, 3])",
    "np.tensordot(a=x, b=B, axes=1)",
    "np.linalg.matrix_rank(A=x, tol=3)",
    "np.linalg.inv(a=x)",
]
NUMPY_2_CALLS = [
    "np.astype(x, 'float32')",
    "np.matrix_transpose(x[:1])",
    "np.unstack(x)",
    "np.reshape(x[:, ::-1], shape=4, copy=True)",
    "np.linalg.matmul(x, B)",
    "np.linalg.matrix_transpose(x[:1])",
    "np.linalg.matrix_norm(x[None], keepdims=True, ord=1)",
    "np.linalg.vector_norm(x, ord=1)",
    "np.linalg.vector_norm(x[None], axis=(0, -1), keepdims=True)",
    "np.linalg.vector_norm(x, axis=0)",
    "np.sort(x, stable=True)",
    "np.std(x, correction=1)",
    "np.cumulative_sum(x, axis=1, include_initial=True)",
]


@pytest.mark.parametrize("call", CALLS + NUMPY_2_CALLS * HAS_NUMPY_2)
def test_numpy_reaches_us(call):
    assert_ours(eval(call, globals(), {"x": sk.asarray(S)}), eval(call, globals(), {"x": S}))


@pytest.mark.parametrize("name", ["linalg", "fft"])
def test_every_function_that_both_modules_have_is_reached(name):
    """On an empty stack, which compiles nothing."""
    theirs, ours = getattr(np, name), getattr(sk, name)
    shared = [n for n in ours.__all__ if hasattr(getattr(theirs, n, None), "_implementation")]
    assert len(shared) >= 14
    x = sk.empty((0, 2, 2))
    for each in shared:
        is_binary = each in ("cross", "lstsq", "matmul", "outer", "solve", "tensordot", "vecdot")
        arguments = (x, 2) if each == "matrix_power" else (x, x) if is_binary else (x,)
        arguments = {"multi_dot": ([x, x],), "tensorsolve": (x, x)}.get(each, arguments)
        outcomes = [outcome(getattr(module, each), *arguments) for module in (theirs, ours)]
        assert outcomes[0] == outcomes[1], each


def outcome(function, *arguments):
    try:
        return repr(function(*arguments))
    except (ValueError, sk.LibraryNotFound) as error:
        return str(error)


def test_questions_about_shape_and_dtype():
    x = sk.empty((2, 3), "complex64")
    assert (np.shape(x), np.ndim(x), np.size(x), np.size(x, 1)) == ((2, 3), 2, 6, 3)
    assert (np.iscomplexobj(x), np.isrealobj(x), np.can_cast(x, "f8")) == (True, False, False)
    assert np.result_type(x, "float64") == "complex128"
    assert np.common_type(x) is np.complex64
    for indices in (np.diag_indices_from, np.tril_indices_from, np.triu_indices_from):
        np.testing.assert_array_equal(indices(x[:, :2]), indices(S))


def test_out():
    x, out = sk.asarray(A), sk.empty((2, 2))
    assert np.matmul(x, B, out=out) is out
    assert_same(out, 1.0 * AB)
    assert np.subtract(out, x, out) is out
    assert_same(out, 1.0 * AB - A)
    assert np.subtract(1, out, out=out) is out
    assert_same(out, 1.0 - AB + A)
    assert np.multiply(2, A[0], out=out) is out
    assert_same(out, np.array([[2.0, 4.0], [2.0, 4.0]]))
    assert np.divide(x + x, x, out=out) is out
    assert_same(out, np.full((2, 2), 2.0))
    np.negative(B, out=out)
    assert_same(out, -1.0 * B)
    np.sum(x, 1, out=out[0])
    assert_same(out, np.array([[3.0, 7.0], [-7.0, -8.0]]))


@pytest.mark.parametrize(
    ("call", "error"),
    [
        ("np.divide(x, 2, out=x)", TypeError),
        ("np.add(0.5, x, out=x)", TypeError),
        ("np.divide(x[0], x, out=x)", TypeError),
        ("np.add(x[None], x, out=x)", ValueError),
        ("np.add(x[None], 1, out=x)", ValueError),
        ("np.sum(x, out=x)", ValueError),
        ("np.dot(x, x[None], out=x[None])", TypeError),
        ("np.dot(x, 2, out=x)", TypeError),
        ("np.negative(np.swapaxes(x, 0, 2), out=x)", np.exceptions.AxisError),
        ("np.negative(x, out=sk.broadcast_to(x, (2, 2)))", ValueError),
        ("np.linalg.multi_dot([x[None], x], out=x)", np.linalg.LinAlgError),
        *[("np.reshape(x.T, 4, copy=False)", ValueError)] * HAS_NUMPY_2,
    ],
)
def test_a_bad_out_is_left_alone(call, error):
    x = sk.asarray(A)
    with pytest.raises(error):
        eval(call)
    assert_same(x, A)


@pytest.mark.parametrize(
    "call",
    [
        "np.asarray(x)",
        "np.cbrt(x)",
        "np.median(x)",
        "np.divmod(x, 2)",
        "np.hypot.reduce(x)",
        "np.add.outer(x, x)",
        "np.add.at(host, 0, x)",
        "np.concatenate([x[:1], x[1:]], out=host)",
        "np.take(x, [1, 0], 0, host)",
        "np.outer(x[0], x[0], host)",
        "np.array_equal(x, x)",
        "np.cov(x)",
        "np.zeros(2, like=x)",
        "operator.iadd(host, x)",
        "operator.imatmul(host, x)",
        "np.matmul(x, x, out=host)",
        "np.dot(x, x, host)",
        "np.sum(x, 0, out=host[0])",
        "np.linalg.multi_dot([x, x], out=host)",
        *["np.fft.irfft(x, 2, -1, None, host)", "np.fft.irfft(x, out=host)"] * HAS_NUMPY_2,
    ],
)
def test_nothing_is_downloaded(call):
    host = S.copy()
    with pytest.raises(TypeError, match=r"never downloaded silently.*get\(\)"):
        eval(call, globals(), {"x": sk.asarray(S), "host": host})
    assert_same(host, S)


@pytest.mark.parametrize(
    ("call", "option"),
    [
        ("np.add(x, x, where=A > 1, out=x)", "where"),
        ("np.unique(x, axis=0)", "axis"),
        ("np.add(x, x, casting='no')", "casting"),
        ("np.matmul(x, x, axes=[(1, 0), (0, 1), (0, 1)])", "axes"),
        ("np.sum(x, initial=1)", "initial"),
        ("np.sum(x, where=False)", "where"),
        ("np.reshape(x, 4, order='F')", "order"),
        ("np.zeros_like(x, order='F')", "order"),
    ],
)
def test_an_option_that_we_lack_is_named(call, option):
    with pytest.raises(TypeError, match=f"numpy{call[2 : call.index('(')]} .*{option}="):
        eval(call, globals(), {"x": sk.asarray(S)})


@pytest.mark.parametrize("name", ["median", "cbrt", "dstack", "hypot.reduce"])
def test_a_function_that_we_lack_is_named(name):
    with pytest.raises(TypeError, match=f"^numpy.{name} is not implemented"):
        operator.attrgetter(name)(np)(sk.asarray(S))


def test_a_function_of_scipy_is_named():
    special, ndimage = map(pytest.importorskip, ["scipy.special", "scipy.ndimage"])
    x = sk.asarray(S)
    with pytest.raises(TypeError, match=r"^the ufunc beta\.outer is not"):
        special.beta.outer(x, x)

    class Refusing:
        __array__ = staticmethod(refuse_download)

    with pytest.raises(TypeError, match=r"^scipy\.ndimage\.gaussian_filter is not"):
        ndimage.gaussian_filter(Refusing(), 1)
    with pytest.raises(TypeError, match=r"^numpy\.asarray"):
        np.asarray(Refusing())


@pytest.mark.parametrize("operation", OPERATORS)
def test_host_operands_on_the_left(operation):
    x = sk.asarray(S, "float32")
    for left in (S, np.ma.array(S), S.view(np.recarray)):
        assert_ours(operation(left, x), operation(S, S))
    if operation is not operator.matmul:
        for left in (np.float64(2), np.int64(2), np.array(2.0)):
            assert_ours(operation(left, x), operation(2, S))


@pytest.mark.parametrize("operation", OPERATORS)
def test_an_operator_with_a_host_operand_on_the_left_runs_no_python(monkeypatch, operation):
    monkeypatch.setattr("skcuda_c._dispatch.array_ufunc", None)
    assert_ours(operation(1.0 * B, sk.asarray(S)), operation(B, S))


def test_in_a_graph():
    x = sk.asarray(S)
    with sk.Graph() as graph:
        np.multiply(np.float64(2), x, out=x)
        total = np.sum(np.add(x, np.ones_like(x)))
    graph.launch()
    graph.launch()
    assert total.item() == np.sum(4 * S + 1)


def test_sparse_operands():
    pytest.importorskip("scipy")
    a, x = sk.sparse.csr_array(S), sk.asarray(S)
    assert_ours(a @ x, S @ S)
    assert_ours(x @ a, S @ S)
    assert_same(S @ a, S @ S)


@pytest.mark.parametrize("ours", [True, False])
def test_dense_functions_say_what_to_do_with_a_sparse_array(ours):
    scipy_sparse = pytest.importorskip("scipy.sparse")
    a = (sk.sparse if ours else scipy_sparse).csr_array(S)
    for call in (lambda: sk.asarray(a), lambda: sk.matmul(S, a), lambda: sk.linalg.inv(a)):
        with pytest.raises(TypeError, match=r"is sparse.*toarray\(\).*@"):
            call()


class Rival(np.lib.mixins.NDArrayOperatorsMixin):
    """An array that we cannot read."""

    def __array_ufunc__(self, *args, **kwargs):
        return "the rival's"

    __array_function__ = __array_ufunc__


def test_an_unknown_array_gets_its_turn():
    x = sk.asarray(S)
    assert np.add(x, Rival()) == np.hypot(x, Rival()) == "the rival's"
    assert np.linalg.solve(x, Rival()) == np.concatenate([x, Rival()]) == "the rival's"


@pytest.mark.parametrize("hook", ["__array_ufunc__", "__array_function__"])
def test_a_subclass_with_its_own_rules_gets_its_turn(hook):
    units = S.view(type("Units", (np.ndarray,), {hook: Rival.__array_ufunc__}))
    x = sk.asarray(S)
    calls = {
        "__array_ufunc__": lambda: np.add(x, units, out=x),
        "__array_function__": lambda: np.linalg.solve(x, units),
    }
    assert calls.pop(hook)() == "the rival's"
    with pytest.raises(TypeError, match="Units"):
        calls.popitem()[1]()
    assert_same(x, S)


def test_what_we_lack_goes_to_an_array_that_declines_unknown_types():
    class Picky:
        __cuda_array_interface__ = None

        def __array_function__(self, function, types, args, kwargs):
            return function.__name__ if set(types) == {Picky} else NotImplemented

    x = sk.asarray(S)
    assert np.allclose(Picky(), x) == np.allclose(x, b=Picky()) == "allclose"
    assert np.dstack([x, Picky()]) == "dstack"


def test_the_operators_of_a_readable_array_defer_to_ours():
    class Readable(Rival):
        def __array__(self, *args, **kwargs):
            return S

    assert_ours(Readable() - sk.asarray(B), S - B)


@pytest.mark.real_gpu
def test_cupy_on_the_left():
    cupy = pytest.importorskip("cupy")
    theirs, x = cupy.asarray(S), sk.asarray(1j * S).mH
    assert_ours(theirs + x, S - 1j * S)
    assert_ours(np.linalg.solve(sk.asarray(S), theirs), np.eye(2))
    assert np.allclose(theirs, sk.asarray(S))
    product = theirs @ x
    assert type(product) is cupy.ndarray
    assert_same(product, -1j * S @ S)
