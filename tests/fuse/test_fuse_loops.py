"""scan and while_loop, in a formula and as Python's own loops."""

import collections

import numpy as np
import pytest
from support.fusing import (
    assert_close,
    assert_kernels,
    assert_one_kernel,
    check,
    interpreted,
    vectorized,
)
from support.problems import sample
from support.streaming import assert_same_bits

import skcuda_c as sk

Pair = collections.namedtuple("Pair", "first second")


def collatz(n, most=200):
    def body(state):
        n, steps = state
        return np.where(n % 2, 3 * n + 1, n // 2), steps + 1

    return sk.while_loop(lambda state: state[0] != 1, body, (n, 0), most)[1]


def test_outside_a_formula_they_are_pythons_loops():
    assert [collatz(n) for n in (1, 6, 27)] == [0, 8, 111]
    assert collatz(6, most=8) == 8
    with pytest.raises(np.linalg.LinAlgError, match="7 steps"):
        collatz(6, most=7)
    total, sums = sk.scan(lambda s, x: (s + x, s), 0, np.arange(4), reverse=True)
    assert (total, sums.tolist()) == (6, [6, 5, 3, 0])


@pytest.mark.parametrize("fuses", sample(gpu=[True, False], standin=[True], cpu=[True]))
def test_each_item_stops_by_itself_and_fails_if_its_steps_run_out(fuses):
    function = sk.fuse("()")(collatz) if fuses else interpreted("()", collatz)
    starts = np.arange(1, 100)
    (steps,) = vectorized("()", collatz, starts)
    results, status = function(starts, most=20, status=True)
    assert_close(status, np.where(steps > 20, -2, 0).astype("int32"))
    assert_close(results, np.where(steps > 20, 0, steps))
    with pytest.raises(np.linalg.LinAlgError, match=r"index 24\b.*ran out of steps"):
        function(starts, most=20)


def test_states_of_every_form(rng):
    def formula(xs, rows, start):
        def step(state, x):
            a, b = state["pair"]
            state["vector"][0] += x["row"][1]
            new = {"pair": Pair(b, a + x["x"]), "vector": state["vector"][::-1], "none": None}
            return new, [a, x["row"] * b, 1.5]

        first = {"pair": Pair(start, 0.0), "vector": rows[0].copy(), "none": None}
        last, ys = sk.scan(step, first, {"x": xs, "row": rows}, reverse=True)
        grown, _ = sk.scan(lambda s, row: (s + row * 1j, None), 0, rows)
        counted, powers = sk.scan(lambda s, _: (2 * s, s), 1, length=5)
        same, _ = sk.scan(lambda s, x: (s + x, None), start, xs[:0])
        idle = sk.while_loop(lambda s: s > 100, lambda s: s + 1, start, 0)
        return *last["pair"], last["vector"], *ys, grown, counted, powers, same, idle, rows

    args = [rng.normal(size=(35, *shape)) for shape in [(7,), (7, 3), ()]]
    assert_one_kernel(check("(t),(t,n),()", formula, *args), *args)


def test_a_number_in_the_state_takes_the_precision_of_the_data(rng):
    def formula(xs):
        mean, _ = sk.scan(lambda total, x: (total + x / len(xs), None), 0, xs)
        return mean, *sk.scan(lambda level, x: ((level + x) / 2, level + x), 0.0, xs)

    check("(t)", formula, rng.normal(size=(5, 3000)).astype("float32"), tolerance=1e-5)


def test_nested_loops(rng):
    def formula(counts, x):
        def step(total, count):
            def body(state):
                inner = sk.while_loop(lambda j: j < state[0], lambda j: j + 2, 0, 5)
                scanned, _ = sk.scan(lambda s, each: (s / 2 + each * inner, None), state[1], x)
                return state[0] + 1, scanned

            total = sk.while_loop(lambda state: state[0] < count, body, (0, total), 9)[1]
            return total, total

        return sk.scan(step, x[0], counts)

    args = rng.integers(0, 9, (45, 4)), rng.normal(size=(45, 3))
    assert_one_kernel(check("(t),(n)", formula, *args), *args)


@pytest.mark.parametrize("n", sample(gpu=[2, 5, 9, 20, 40], standin=[9], cpu=[3]))
def test_a_filter_over_whole_tracks(rng, n):
    def formula(seen, motion):
        def step(state, z):
            mean, spread = motion @ state[0], motion @ state[1] @ motion.T + np.eye(n)
            gain = np.linalg.solve(spread[:2, :2] + np.eye(2), spread[:2]).T
            mean = mean + gain @ (z - mean[:2])
            return (mean, spread - gain @ spread[:2]), mean

        (_, spread), means = sk.scan(step, (np.zeros(n), np.eye(n)), seen)
        return means, spread

    args = rng.normal(size=(11, 12, 2)), np.linalg.qr(rng.normal(size=(n, n)))[0] * 0.9
    assert_one_kernel(check("(t,2),(n,n)", formula, *args), *args)


def test_an_item_that_is_done_cannot_fail_and_one_that_fails_stops():
    @sk.fuse("(n,n),(),(k)")
    def countdown(a, turns, table):
        def body(state):
            i, a, total = state
            return i + 1, a - np.eye(2), total + np.linalg.cholesky(a)[1, 1] * table[i]

        return sk.while_loop(lambda state: state[0] < turns, body, (0, a, 0.0), 10**9)[2]

    a = np.diag([9.0, 1]) * [[[1]], [[1]], [[9]], [[9]], [[0]]]
    results, status = countdown(a, np.array([1, 10**9, 3, 4, 0]), np.ones(3), status=True)
    assert status.tolist() == [0, 2, 0, -1, 0]
    assert_close(results, np.array([1, np.nan, 3 + 8**0.5 + 7**0.5, np.nan, 0]))


def test_a_loop_that_the_host_runs(rng):
    def formula(x, turns):
        def body(state):
            x, ys = sk.scan(lambda s, y: (np.cumsum(s) / 4 + y, s[0]), state[1], state[1])
            return state[0] + 1, x + ys

        return sk.while_loop(lambda state: state[0] < turns, body, (0, x), 4)[1]

    args = rng.normal(size=(9, 3)), np.arange(9) % 4
    function = check("(n),()", formula, *args)
    assert_kernels(function, args, "run by the host")
    operands = [sk.asarray(x) for x in args]
    with sk.Graph() as graph:
        results, status = function(*operands, status=True)
    graph.launch()
    assert_same_bits(results, function(*args))
    operands[1][4] = 5
    graph.launch()
    assert status.get().tolist() == [0, 0, 0, 0, -2, 0, 0, 0, 0]


def test_loops_over_shared_operands_and_constants(rng):
    def formula(x, shared, count):
        total, sums = sk.scan(lambda s, y: (s + np.exp(y), s), np.zeros(3), shared)
        fixed, _ = sk.scan(lambda s, y: (s * y, None), 1.0, np.arange(1.0, 5))
        grown = sk.while_loop(lambda s: s[0] < count, lambda s: (s[0] + 1, s[1] * x), (0, x), 9)[1]
        return x * total + fixed, sums, grown

    check("(n),(t,n),()", formula, rng.normal(size=(6, 3)), rng.normal(size=(40, 3)), 3)


@pytest.mark.parametrize("first", [0.0, 0], ids=["kept", "traced again"])
def test_a_value_cannot_escape_from_a_loop(first):
    @sk.fuse("(t)")
    def formula(xs):
        seen = []
        sk.scan(lambda s, x: (s + x, seen.append(s + x)), first, xs)
        return seen[0]

    with pytest.raises(ValueError, match="output of a scan"):
        formula(np.ones((2, 3)))


def test_a_loop_that_raises_leaves_no_status_behind():
    @sk.fuse("(n,n)")
    def formula(a):
        with pytest.raises(TypeError):
            sk.scan(lambda s, _: (float(np.linalg.inv(s)[0, 0]), None), a, length=2)
        return a + 1

    assert_close(formula(np.zeros((2, 1, 1))), np.ones((2, 1, 1)))


def test_an_item_that_has_failed_enters_no_loop():
    @sk.fuse("(n),()")
    def formula(table, i):
        step = table[i]
        return sk.while_loop(lambda x: x < 3, lambda x: x + step, 0.0, 10**15)

    results, status = formula(np.array([0.0, 2, 0]), np.array([1, 3]), status=True)
    assert_close((results, status), (np.array([4, np.nan]), np.int32([0, -1])))


def test_a_condition_may_be_any_byte():
    def formula(flag):
        return sk.while_loop(lambda s: s[0], lambda s: (False, s[1] + 1), (flag, 0), 2)[1]

    check("()", formula, np.uint8([255, 0, 2]).view(bool))
