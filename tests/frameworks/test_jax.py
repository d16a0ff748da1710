"""JAX's jit, vmap, grad and scan."""

import ctypes
import functools
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from support import devices, native
from support.differentiable import (
    each_case,
    each_dtype,
    each_other,
    flat,
    fused,
    hermitian,
    peer_linalg,
)

import skcuda_c as sk
from skcuda_c import _core, linalg

jax = pytest.importorskip("jax")
from jax import numpy as jnp  # noqa: E402
from jax.test_util import check_grads  # noqa: E402


def broadcasting(function):
    return jnp.vectorize(function, signature="(n,n),(n,k)->(n,k)")


THEIRS = peer_linalg(
    jnp.linalg,
    expm=jax.scipy.linalg.expm,
    solve_triangular=lambda a, b, lower: broadcasting(
        functools.partial(jax.scipy.linalg.solve_triangular, lower=lower)
    )(a, b),
    cho_solve=lambda pair, b: broadcasting(
        lambda c, b: jax.scipy.linalg.cho_solve((c, pair[1]), b)
    )(pair[0], b),
)


@pytest.fixture(autouse=True)
def _double_precision():
    with jax.enable_x64():
        yield


def loss(results):
    """It weighs each element in its own way."""
    weighed = [x * np.cos(1 + np.arange(x.size)).reshape(x.shape) * (1 + 2j) for x in results]
    return sum(x.real.sum() for x in weighed)


def gradient_of(function, count=1):
    return jax.grad(lambda *x: loss(flat(function(*x))), tuple(range(count)))


def assert_close(found, expected):
    for x, y in zip(jax.tree.leaves(found), jax.tree.leaves(expected), strict=True):
        assert_allclose(x, y, 1e-9, 1e-9, strict=True)


@each_dtype
@each_case
def test_gradients(rng, case, dtype):
    operands = [*map(jnp.asarray, case.draw(rng, dtype))]
    ours = jax.jit(functools.partial(case.results, linalg))
    assert_close(ours(*operands), case.results(linalg, *operands))
    check_grads(ours, operands, 1, ["rev"], eps=1e-6)
    if case.has_peer:
        theirs = functools.partial(case.results, THEIRS)
        assert_close(*(jax.jit(gradient_of(f, len(operands)))(*operands) for f in (ours, theirs)))


@each_case
def test_mapped_and_scanned(rng, case):
    first, *shared = map(jnp.asarray, case.draw(rng, "complex128"))
    gradient = gradient_of(functools.partial(case.results, linalg), 1 + len(shared))
    stack = jnp.stack([first, first + 0.125])
    mapped = jax.jit(jax.vmap(gradient, (0, *[None] * len(shared))))(stack, *shared)
    assert_close(mapped, jax.lax.map(lambda x: gradient(x, *shared), stack))


@each_other
def test_functions_without_derivatives(rng, call):
    stack = jnp.asarray(rng.standard_normal((2, 3, 3)) + 3 * np.eye(3))
    expected = [flat(call(a)) for a in stack]
    assert_close(jax.jit(call)(stack[0]), expected[0])
    assert_close(jax.vmap(call)(stack), [jnp.stack(each) for each in zip(*expected, strict=True)])
    with pytest.raises(NotImplementedError, match="no derivative for this call of"):
        gradient_of(call)(stack[0])


@each_other
def test_results_are_narrowed_as_jaxs_own_are(rng, call):
    stack = (rng.standard_normal((2, 3, 3)) + 3 * np.eye(3)).astype("float32")
    with jax.enable_x64(False):
        expected = flat(call(jnp.asarray(stack[0])))
        mapped = [x[0] for x in flat(jax.vmap(call)(stack))]
        for found in (flat(jax.jit(call)(stack[0])), mapped):
            for x, y in zip(found, expected, strict=True):
                assert_allclose(x, y, 1e-4, 1e-4, strict=True)
        assert jax.jit(linalg.inv)(2 * jnp.eye(2, dtype=int)).tolist() == [[0.5, 0], [0, 0.5]]


def test_other_derivatives_that_we_lack_are_refused():
    a = jnp.array([[2.0, 1], [0, 3]])
    with pytest.raises(NotImplementedError, match="the gradient of inv"):
        jax.grad(lambda x: gradient_of(linalg.inv)(x)[0].sum())(a)
    with pytest.raises(TypeError, match="forward-mode"):
        jax.jacfwd(linalg.inv)(a)
    with pytest.raises(ValueError, match="being traced by JAX"):
        jax.jit(sk.asarray)(a)
    with pytest.raises(TypeError, match="nonzero cannot be traced"):
        jax.jit(sk.nonzero)(a)
    assert_close(jax.grad(lambda x: x[sk.argmax(x)])(a[1]), np.array([0.0, 1]))


def test_a_gradient_through_a_scan(rng):
    def total(la, a, steps):
        return jax.lax.scan(lambda x, b: (la.solve(a, la.polar(x + b)[0]), x), a, steps)[1].sum()

    a, steps = rng.standard_normal((3, 3)) + 3 * np.eye(3), rng.standard_normal((5, 3, 3))
    gradients = (jax.grad(functools.partial(total, la), (0, 1)) for la in (linalg, THEIRS))
    assert_close(*(each(a, steps) for each in gradients))


def test_a_failed_item_is_nan():
    a = jnp.array([np.eye(2), np.zeros((2, 2))])
    own = sk.fuse("(n,n)")(np.linalg.inv)
    for run in (jax.jit, jax.vmap):
        for function in (linalg.inv, linalg.cholesky, own, lambda x: linalg.matrix_power(x, -1)):
            assert jnp.isnan(run(function)(a)).any((1, 2)).tolist() == [False, True]
        inverse, status = run(functools.partial(linalg.inv, status=True))(a)
        assert (status != 0).tolist() == jnp.isnan(inverse).all((1, 2)).tolist() == [False, True]
    gradient = jax.grad(lambda x: linalg.inv(x, status=True)[0].sum())(a)
    assert gradient[0].tolist() == [[-1, -1], [-1, -1]]
    assert jnp.isnan(gradient[1]).all()


def test_an_error_while_the_program_runs_names_its_cause():
    with pytest.raises(Exception, match=r"IndexError.*out of bounds"):
        jax.jit(sk.take)(jnp.ones(3), jnp.array([5])).block_until_ready()
    with pytest.raises(Exception, match=r"IndexError.*out of bounds"):
        jax.vmap(sk.take, (None, 0))(jnp.ones(3), jnp.array([[1], [5]])).block_until_ready()
    assert jax.jit(sk.take)(jnp.ones(3), jnp.array([2])).tolist() == [1]


def test_python_exits_while_a_program_runs():
    devices.run_python("""
        import jax
        step = lambda a, _: (sk.linalg.inv(a), None)
        long = jax.jit(lambda a: jax.lax.scan(step, a @ a @ a, None, 100)[0])
        result = long(jax.numpy.eye(100) + jax.numpy.zeros((4, 1, 1)))
    """)


def test_shapes_are_checked_while_it_is_traced():
    with pytest.raises(ValueError, match="matmul"):
        jax.eval_shape(sk.matmul, jnp.ones((2, 3)), jnp.ones((2, 3)))
    assert jax.eval_shape(linalg.svd, jnp.ones((7, 2, 3))).Vh.shape == (7, 3, 3)
    assert jax.jit(linalg.inv)(jnp.ones((0, 2, 2))).shape == (0, 2, 2)


@pytest.mark.parametrize("name", ["cholesky", "eigvalsh"])
def test_a_hermitian_matrix_has_a_hermitian_gradient(rng, name):
    a = hermitian(rng.standard_normal((3, 3))) + 9 * np.eye(3)
    assert_close(*(gradient_of(getattr(la, name))(a) for la in (linalg, THEIRS)))


def test_nested_maps_over_stacks_of_other_depths(rng):
    a, b = rng.standard_normal((4, 3, 3)), rng.standard_normal((2, 5, 3, 1))
    mapped = jax.vmap(jax.vmap(linalg.solve, (None, 0)), (0, None))
    assert_close(mapped(a, b), np.linalg.solve(a[:, None, None], b[None]))
    shifted = jax.vmap(lambda x: fused(x, 2.0, b[0, :, :, 0], power=1)[0])(a)
    assert_close(shifted, 2 * a[:, None] + b[0].mT)


@pytest.mark.real_gpu
def test_calls_are_ordered_on_xlas_stream():
    @jax.jit
    def slowly(x):
        def step(_, y):
            return sk.matmul(y @ x, x) @ x / 8

        return jax.lax.fori_loop(0, 20, step, x)

    assert (slowly(2 * jnp.eye(1024)) == 2 * jnp.eye(1024)).all()


@pytest.mark.standin
def test_the_gpus_handler_with_a_frame_from_xlas_own_header(tmp_path):
    from skcuda_c._frameworks.operation import Place, operation_for

    library = tmp_path / "xla_caller.so"
    source = Path(__file__).with_name("xla_caller.c")
    native.run("gcc", "-shared", "-fPIC", "-I", jax.ffi.include_dir(), source, "-o", library)
    caller = ctypes.CDLL(library).call_handler
    caller.argtypes, caller.restype = [ctypes.c_void_p] * 5, ctypes.c_char_p
    unwrap = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    handler = unwrap(("PyCapsule_GetPointer", ctypes.pythonapi))(
        _core._xla_handlers()["CUDA"], None
    )

    cores = (((2, 2), np.dtype("float32")),)
    key = operation_for(_core.cholesky, ((), {"a": Place.OPERAND}), cores, ["status"], True).key
    with sk.Stream() as stream:
        a, factor = 4 * sk.eye(2, dtype="float32"), sk.zeros((2, 2), "float32")
    assert caller(handler, key.encode(), stream.ptr, a.ptr, factor.ptr) is None
    with stream:
        assert factor.get().tolist() == [[2, 0], [0, 2]]
    assert b"LookupError" in caller(handler, b"unknown", stream.ptr, a.ptr, factor.ptr)
