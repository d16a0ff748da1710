"""Gradients, torch.func and torch.compile."""

import functools
import gc
from unittest import mock

import numpy as np
import pytest
from support import devices
from support.differentiable import (
    CASES,
    each_case,
    each_dtype,
    each_other,
    flat,
    fused,
    hermitian,
    peer_linalg,
)

import skcuda_c as sk
from skcuda_c import linalg

torch = pytest.importorskip("torch")
from torch.testing import assert_close  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")

DEVICE = "cuda" if devices.kind() == "gpu" else "cpu"
THEIRS = peer_linalg(
    torch.linalg,
    expm=torch.linalg.matrix_exp,
    solve_triangular=lambda a, b, lower: torch.linalg.solve_triangular(a, b, upper=not lower),
    cho_solve=lambda pair, b: torch.cholesky_solve(b, pair[0], not pair[1]),
)


def leaf(x):
    return torch.tensor(np.asarray(x), device=DEVICE, requires_grad=True)


def loss(results):
    """It weighs each element in its own way."""
    total = 0
    for x in results:
        weights = torch.arange(1, x.numel() + 1, device=x.device).cos().reshape(x.shape)
        total = total + (x * weights * (1 + 2j)).real.sum()
    return total


def with_gradients(function, operands):
    results = flat(function(*operands))
    return results, torch.autograd.grad(loss(results), operands)


def compiled(function, **options):
    torch.compiler.reset()
    return torch.compile(function, **{"fullgraph": True, "backend": "aot_eager"} | options)


@each_dtype
@each_case
def test_gradients(rng, case, dtype):
    operands = [*map(leaf, case.draw(rng, dtype))]
    ours = functools.partial(case.results, linalg)
    assert torch.autograd.gradcheck(ours, operands, check_batched_grad=False)
    if case.has_peer:
        theirs = functools.partial(case.results, THEIRS)
        assert_close(with_gradients(ours, operands), with_gradients(theirs, operands))


@each_case
def test_mapped_and_compiled(rng, case):
    operands = [*map(leaf, case.draw(rng, "complex128"))]

    def ours(*operands):
        return case.results(linalg, *operands)

    assert_close(with_gradients(compiled(ours), operands), with_gradients(ours, operands))
    gradient = torch.func.grad(lambda *x: loss(ours(*x)), tuple(range(len(operands))))
    first, *shared = (x.detach() for x in operands)
    mapped = torch.func.vmap(gradient, (-1, *[None] * len(shared)))
    found = mapped(torch.stack([first, first + 0.125], -1), *shared)
    for i, each in enumerate([first, first + 0.125]):
        expected = with_gradients(ours, [each.clone().requires_grad_(), *operands[1:]])[1]
        assert_close([x[i] for x in found], expected)


@each_case
def test_the_operator_obeys_pytorchs_rules(rng, case):
    from skcuda_c._frameworks import torch as ours

    with mock.patch.object(ours, "apply", wraps=ours.apply) as apply:
        case.results(linalg, *map(leaf, case.draw(rng, "float64")))
    operation, tensors = apply.call_args.args
    tensors = [x.detach().requires_grad_(x.requires_grad) for x in tensors]
    assert any(x.requires_grad for x in tensors)
    torch.library.opcheck(ours.operator, (operation.key, tensors))


@pytest.mark.parametrize("n", [1, 12, 40])
@pytest.mark.parametrize("name", ["solve", "det", "cholesky", "qr", "eigh", "svd", "polar", "expm"])
def test_other_sizes_in_single_precision(rng, name, n):
    case = CASES[name]
    turns = np.linalg.qr(rng.standard_normal((3, n, n)))[0]
    a = (turns * np.linspace(0.5, 1.5, n)) @ (turns.mT if name == "eigh" else turns[::-1])
    values = [a, turns][: len(case.shapes)]
    found = with_gradients(
        functools.partial(case.results, linalg), [leaf(x.astype("float32")) for x in values]
    )[1]
    exact = with_gradients(functools.partial(case.results, THEIRS), [*map(leaf, values)])[1]
    for ours, theirs in zip(found, exact, strict=True):
        assert ours.dtype == torch.float32
        assert (ours - theirs).abs().max() <= 2e-4 * theirs.abs().max()


@each_other
def test_functions_without_derivatives(rng, call):
    stack = torch.tensor(rng.standard_normal((2, 3, 3)) + 3 * np.eye(3), device=DEVICE)
    expected = [flat(call(a)) for a in stack]
    assert_close(flat(compiled(call)(stack[0])), expected[0])
    assert_close(flat(compiled(torch.func.vmap(call))(stack))[0][1], expected[1][0])
    mapped = flat(torch.func.vmap(call)(stack))
    assert_close(mapped, [torch.stack(each) for each in zip(*expected, strict=True)])
    results = flat(call(stack[0].clone().requires_grad_()))
    assert_close(results, expected[0])
    with pytest.raises(NotImplementedError, match="no derivative for this call of"):
        loss(results).backward()


def test_other_derivatives_that_we_lack_are_refused():
    a = leaf([[2.0, 1], [0, 3]])
    (gradient,) = torch.autograd.grad(linalg.inv(a).sum(), a, create_graph=True)
    with pytest.raises(NotImplementedError, match="the gradient of inv"):
        gradient.sum().backward()
    with pytest.raises(NotImplementedError, match="forward-mode"):
        torch.func.jacfwd(linalg.inv)(a.detach())
    with pytest.raises(NotImplementedError, match="'raw'"):
        linalg.qr(a, "raw")[0].sum().backward()
    with pytest.raises(NotImplementedError, match="pinv"):
        linalg.pinv(a, leaf(0.1)).sum().backward()
    with pytest.raises(NotImplementedError, match="takes no out"):
        linalg.inv(a, out=torch.empty_like(a))
    with pytest.raises(ValueError, match=r"requires a gradient.*detach"):
        sk.asarray(a)
    with pytest.raises(ValueError, match="requires a gradient"):
        sk.fuse("(n,n)")(lambda x: x @ a)(a.detach())
    with pytest.raises(ValueError, match="pass it as an argument"):
        sk.fuse("(n,n)")(lambda x: x @ a)(np.eye(2))


def test_without_gradients_a_parameter_is_a_plain_tensor():
    weight = torch.nn.Parameter(2 * torch.eye(2, device=DEVICE))
    for mode in (torch.no_grad, torch.inference_mode):
        with mode():
            assert not linalg.inv(weight).requires_grad
            assert sk.asarray(weight).get().tolist() == [[2, 0], [0, 2]]
    assert linalg.inv(weight).requires_grad


@pytest.mark.parametrize("values", [[1.0, 1, 1], [2, 2, 0.5], [2, 1, 0.0]])
def test_polar_has_a_gradient_where_the_svd_has_none(rng, values):
    """For a = w p, a turn of a turns w alike."""
    a = leaf(np.diag(values))
    weights = torch.tensor(rng.standard_normal((3, 3)), device=DEVICE)
    w = linalg.polar(a)[0]
    (gradient,) = torch.autograd.grad((w * weights).sum(), a)
    found, expected = gradient @ a.mT, weights @ w.mT
    assert_close(found - found.mT, expected - expected.mT)
    if values[-1]:
        assert torch.autograd.gradcheck(linalg.polar, a)


def test_equal_values_spoil_only_the_gradients_of_vectors():
    for factorize, place in [(linalg.eigh, 0), (linalg.svd, 1)]:
        a = leaf(np.eye(3))
        factors = factorize(a)
        assert_close(torch.autograd.grad(factors[place].sum(), a, retain_graph=True)[0], a)
        vectors = factors[1 - place]
        logarithm = (vectors * factors[place].log()) @ vectors.mT
        assert not torch.autograd.grad(logarithm.sum(), a)[0].isfinite().all()


@each_dtype
def test_singular_matrices_have_the_gradient_of_their_determinant(dtype):
    stack = np.array(
        [[[1, 2], [2, 4]], [[0, 0], [0, 0]], [[1, 2], [3, 4]], [[0, 1], [0, 0]]], dtype
    )
    stack = np.concatenate([stack, 1e-200 * stack[2:3]]) * (1j if dtype == "complex128" else 1)
    a = leaf(stack)
    (gradient,) = torch.autograd.grad(linalg.det(a).real.sum(), a)
    expected = (stack[:, ::-1, ::-1] * [[1, -1], [-1, 1]]).conj()
    errors = abs(gradient.cpu().numpy() - expected)
    assert (errors <= 1e-14 * abs(stack).max((1, 2), keepdims=True)).all()


@pytest.mark.parametrize("name", ["cholesky", "eigvalsh"])
def test_a_hermitian_matrix_has_a_hermitian_gradient(rng, name):
    a = leaf(hermitian(rng.standard_normal((3, 3))) + 9 * np.eye(3))
    assert_close(*(with_gradients(getattr(la, name), [a]) for la in (linalg, THEIRS)))


def test_a_failed_item_raises_or_spoils_only_itself():
    a = leaf([np.eye(2), np.zeros((2, 2))])
    for run in (lambda f: f, compiled, torch.func.vmap):
        with pytest.raises(linalg.LinAlgError, match="singular"):
            run(lambda x: linalg.inv(x))(a)
        inverse, status = run(lambda x: linalg.inv(x, status=True))(a)
        assert (status != 0).tolist() == [False, True]
        (gradient,) = torch.autograd.grad(inverse.sum(), a)
        assert gradient[0].tolist() == [[-1, -1], [-1, -1]]
        assert gradient[1].isnan().all()


def test_operands_of_other_libraries_and_dtypes(rng):
    a, b = leaf(np.eye(2, dtype="float32") * 2), rng.standard_normal((2, 3)) + 1j
    expected = with_gradients(lambda x: x.cdouble().inverse() @ torch.tensor(b).to(DEVICE), [a])
    ours = [] if devices.kind() == "standin" else [sk.asarray(b)]
    for other in (b, b.tolist(), b.astype(">c16"), torch.tensor(b), *ours):
        assert_close(with_gradients(functools.partial(linalg.solve, b=other), [a]), expected)
    with pytest.raises(TypeError, match="masked"):
        linalg.solve(a, np.ma.masked_array([1.0, 2], [True, False]))


def test_a_product_keeps_its_dtype_under_alpha():
    a = torch.ones(2, 2, 2, dtype=torch.int32, device=DEVICE)
    product = torch.func.vmap(sk.matmul)
    assert_close(product(a, a, alpha=2.0, precision="full"), 4 * a)
    with pytest.raises(TypeError, match="alpha"):
        product(a.float(), a.float(), alpha=1j)


def test_a_result_that_no_gradient_reads_may_be_changed():
    a = leaf([[1.0, -2], [3, 4]])
    found, expected = (
        with_gradients(lambda x, f=f: f(x, x).relu_(), [a]) for f in (sk.matmul, torch.matmul)
    )
    assert_close(found, expected)


def test_gradients_that_have_no_memory():
    """Autograd passes on a real sgn's gradient as a tensor that only stands for zeros."""
    a = leaf([[2.0, 1], [1, 3]])
    for function in (lambda la, x: la.det(x).sgn(), lambda la, x: la.eigh(x)[0].sgn() * x):
        ours, theirs = (functools.partial(function, la) for la in (linalg, THEIRS))
        assert_close(with_gradients(ours, [a]), with_gradients(theirs, [a]))
    assert linalg.inv(torch.empty(5, 2, 2, device="meta", requires_grad=True)).is_meta


def test_a_gradient_returns_to_its_operands_device():
    a, b = leaf([[2.0, 1], [1, 3]]), torch.ones(2, 1, dtype=torch.float64, requires_grad=True)
    expected = with_gradients(lambda x, y: torch.linalg.solve(x, y.to(DEVICE)), [a, b])
    assert_close(with_gradients(linalg.solve, [a, b]), expected)


def test_nested_maps_over_stacks_of_other_depths(rng):
    a = torch.tensor(rng.standard_normal((4, 3, 3)), device=DEVICE)
    b = torch.tensor(rng.standard_normal((2, 5, 3, 1)), device=DEVICE)
    mapped = torch.func.vmap(torch.func.vmap(linalg.solve, (None, 0)), (0, None))
    assert_close(mapped(a, b), torch.linalg.solve(a[:, None, None], b[None]))


def test_one_compiled_graph_serves_stacks_of_any_length(rng):
    graphs = []

    def backend(graph, _):
        graphs.append(graph)
        return graph

    def formula(a):
        return linalg.svd(a).S + fused(a, 2.0, a[0, 0], power=1)[1][:, None]

    function = compiled(formula, backend=backend)
    for count in range(4, 16):
        a = torch.tensor(rng.standard_normal((count, 3, 3)), device=DEVICE)
        assert_close(function(a), formula(a))
    assert len(graphs) == 2


def test_what_no_graph_can_hold_runs_between_graphs():
    def steps(x):
        out = torch.empty_like(x)
        sk.matmul(x + 1, x, out)
        return sk.nonzero(out)[0] + 1

    assert compiled(steps, fullgraph=False)(torch.eye(2, device=DEVICE)).tolist() == [1, 1, 2, 2]


def test_a_compiled_function_tells_ours_apart():
    a = torch.tensor([[2.0, 1], [1, 3]], device=DEVICE)
    apply = compiled(lambda function, x: function(x))
    for function in (sk.tril, sk.triu, linalg.eigvalsh, linalg.expm, linalg.inv, linalg.det):
        assert_close(apply(function, a), function(a))


def test_numbers_may_change_between_compiled_calls():
    a = torch.eye(3, device=DEVICE)
    function = compiled(lambda x, factor, p: fused(x, factor, x[0], power=p))
    for factor, p in [(2.0, 1), (3.0, 2), (4.0, 3)]:
        assert_close(function(a, factor, p), fused(a, factor, a[0], power=p))


def test_a_compiled_call_with_no_tensor_gives_numpys_result():
    function = compiled(lambda x: (linalg.inv(x), sk.sqrt(4.0)), fullgraph=False)
    inverse, root = function(2 * np.eye(2))
    assert (type(inverse), inverse.tolist(), root) == (np.ndarray, [[0.5, 0], [0, 0.5]], 2)


def test_make_fx_records_the_call():
    from torch.fx.experimental.proxy_tensor import make_fx

    a = torch.eye(2, device=DEVICE)
    assert_close(make_fx(lambda x: linalg.inv(x))(a)(2 * a), a / 2)


def test_a_step_leaves_no_tensor_behind():
    def count_after_step():
        linalg.polar(leaf(np.eye(3)))[0].sum().backward()
        gc.collect()
        return sum(type(each) is torch.Tensor for each in gc.get_objects())

    assert count_after_step() == count_after_step()


@pytest.mark.parametrize("first", ["import skcuda_c", "import torch._dynamo"])
def test_the_default_compiler_in_a_fresh_process(first):
    backend = "inductor" if first.endswith("c") else "eager"
    code = f"""
        import sys
        {first}
        from skcuda_c.linalg import polar
        import skcuda_c as sk
        @sk.fuse("(n)")
        def double(x):
            return 2 * x
        assert ("torch" in sys.modules) == {"torch" in first} and "jax" not in sys.modules
        import torch
        step = lambda a: (polar(a)[1].sum(), double(a.detach()))
        a = torch.eye(3, device="{DEVICE}", requires_grad=True)
        total, twice = torch.compile(step, fullgraph=True, backend="{backend}")(a)
        total.backward()
        torch.testing.assert_close((a.grad, twice), (torch.ones_like(a), 2 * a))
    """
    devices.run_python(code)
