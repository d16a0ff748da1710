"""`out=` on the solvers."""

import numpy as np
import pytest
from support.arrays import LAYOUTS, assert_same, poisoned, random
from support.problems import sample
from support.streaming import assert_same_bits, streamed

import skcuda_c as sk
import skcuda_c.sparse

NAMES = ["solve", "inv", "cho_solve", "lu_solve", "solve_triangular", "solve_tridiagonal"]
every_solver = pytest.mark.parametrize("name", NAMES)


def problem(rng, name, count=5, n=3, put=sk.asarray):
    """The function and its arguments. The last has the shape of the result."""
    a, b = (
        random(rng, (count, n, n), "complex64") + 2 * n * np.eye(n, dtype="f"),
        random(rng, (count, n, n), "complex64"),
    )
    if name == "solve_tridiagonal":
        diagonals = [b[..., 1:], a + 4 * n, b[..., :-1]]
        return sk.sparse.solve_tridiagonal, [put(x.copy()) for x in (*diagonals, b)]
    pivots = np.tile(np.arange(n, dtype="int32"), (count, 1))
    first = {"inv": [], "cho_solve": [(put(a), True)], "lu_solve": [(put(a), put(pivots))]}
    return getattr(sk.linalg, name), [*first.get(name, [put(a)]), put(a if name == "inv" else b)]


@every_solver
@pytest.mark.parametrize("n", sample([3, 40], [3]))
def test_out_of_any_layout_or_a_wider_dtype(rng, name, n):
    function, arguments = problem(rng, name, n=n)
    expected = function(*arguments).get()
    outs = [layout(poisoned(expected.shape, expected.dtype)) for layout in LAYOUTS.values()]
    for out in *outs, sk.empty(expected.shape, "complex128"), np.empty_like(expected):
        assert function(*arguments, out=out) is out
        assert_same(out, expected.astype(out.dtype))


@every_solver
@pytest.mark.parametrize("view", [lambda x: x, lambda x: x[::-1], lambda x: x.mH])
def test_out_may_be_an_input(rng, name, view):
    function, arguments = problem(rng, name, count=300)
    expected = function(*arguments).get()
    assert_same(function(*arguments, out=view(arguments[-1])), expected)


@every_solver
def test_host_data_streams_into_out(rng, name):
    function, arguments = problem(rng, name, count=3000, put=np.asarray)
    expected = function(*arguments)
    for out in np.empty(expected.shape, "complex128", "F"), arguments[-1]:
        assert streamed(200_000, function, *arguments, out=out) is out
        assert_same_bits(out, expected.astype(out.dtype))


@every_solver
def test_a_graph_writes_to_out(rng, name):
    function, arguments = problem(rng, name)
    out = sk.zeros(arguments[-1].shape, "complex64").mT
    options = {} if name == "cho_solve" else {"status": True}
    with sk.Graph() as graph:
        function(*arguments, out=out, **options)
    arguments[-1][...] = arguments[-1].get()[::-1].copy()
    graph.launch()
    assert_same(out, function(*arguments).get())


def test_out_beside_a_status_and_for_a_vector():
    a, out = np.complex64([2 * np.eye(3), np.zeros((3, 3))]), sk.empty((2, 3), "complex64")
    x, status = sk.linalg.solve(a, np.complex64([2, 4, 6]), out=out, status=True)
    assert x is out
    assert_same(out[0], np.complex64([1, 2, 3]))
    assert_same(sk.asnumpy(status) != 0, np.array([False, True]))


@every_solver
def test_an_unfit_out_is_refused(rng, name):
    function, arguments = problem(rng, name)
    for out, error in [
        (sk.empty((5, 3, 2), "complex64"), ValueError),
        (sk.empty((3, 3), "complex64"), ValueError),
        (sk.broadcast_to(sk.empty((3, 3), "complex64"), (5, 3, 3)), ValueError),
        (sk.empty((5, 3, 3), "float32"), TypeError),
    ]:
        with pytest.raises(error, match="out"):
            function(*arguments, out=out)
