"""svdvals and lstsq of larger matrices, whose blocks may share a matrix."""

import numpy as np
import pytest
from support import devices, faults
from support.arrays import assert_same
from support.matrices import KINDS
from support.problems import describe, draw, fetch, rcond_above_rounding, sample

import skcuda_c as sk
from skcuda_c import linalg

pytestmark = pytest.mark.gpu

DTYPES = ["float32", "complex128", "float64", "complex64"]
FEW_DTYPES = sample(gpu=DTYPES, standin=["complex64"])
# Either side of each number of rows that a thread can hold.
LONG = [(512, 70), (70, 513), (1024, 67), (66, 1025), (2048, 71), (2049, 65), (65, 4096)]
SHAPES = sample(gpu=[65, (66, 131), (200, 129), *LONG], standin=[(35, 33), (33, 35)])


def draw_fit(rng, dtype, shape, count, kinds, k=2):
    return draw(rng, "lstsq", dtype, shape, count, kinds, k, rcond=rcond_above_rounding(dtype))


def check(problem):
    assert problem.explain().routine == "bidiagonal"
    problem.assert_ratios(problem.run())


@pytest.mark.parametrize("dtype", FEW_DTYPES)
@pytest.mark.parametrize("shape", SHAPES, ids=describe)
def test_a_lone_matrix_of_each_kind(rng, dtype, shape):
    if max(np.atleast_1d(shape)) > 2048 and dtype == "complex128":
        pytest.skip("such columns do not fit the registers")
    for kind in sample(gpu=KINDS, standin=["random", "ones"]):
        check(draw_fit(rng, dtype, shape, 1, [kind]))


def test_a_long_matrix_in_double_precision(rng):
    check(draw_fit(rng, "float64", (513, 65), 1, ["random"], k=1))


@pytest.mark.real_gpu
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(("n", "count"), [(130, 40), (130, 150), (300, 5), (1030, 1)])
def test_any_number_of_blocks_can_share_a_matrix(rng, dtype, n, count):
    check(draw(rng, "svdvals", dtype, n, count, ["random", *KINDS]))
    check(draw_fit(rng, dtype, n, count, ["well-conditioned"]))


def test_matrices_of_lower_rank_are_fitted_wherever_they_lie(rng):
    full, lower = "well-conditioned", "rank-deficient"
    problem = draw_fit(rng, "complex64", (35, 33), 6, [lower, full, lower, lower, full, "zero"])
    check(problem.map(lambda x: x.reshape(2, 3, *x.shape[1:])))


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_bad_matrix_is_counted_once(rng, value):
    problem = draw_fit(rng, "complex64", 33, 2, ["well-conditioned"])
    problem.a[1, 5, 7] = value
    with pytest.raises(linalg.LinAlgError, match=r"index 1\b.*1 of 2"):
        problem.run()
    result, _ = problem.run(status=True)
    problem.part(np.s_[:1]).assert_ratios(tuple(x[:1] for x in result))
    assert np.isnan(result[0][1]).all()


@pytest.mark.parametrize("dtype", FEW_DTYPES)
def test_a_diagonal_matrix_keeps_its_values(dtype):
    values = np.array([*[3] * 11, *[1] * 11, *2.0 ** -np.arange(5, 50, 5), 0, 0])
    a = np.diag(np.roll(values, 7) * (-1) ** np.arange(33)).astype(dtype)
    assert_same(linalg.svdvals(a), values.astype(a.real.dtype))


def test_no_right_hand_sides_still_give_the_rank():
    a = np.eye(35, 33, dtype="complex64")
    x, residuals, rank, s = linalg.lstsq(a, a[:, :0])
    assert (x.shape, residuals.shape, rank, s.tolist()) == ((33, 0), (0,), 33, [1] * 33)


@pytest.mark.real_gpu
def test_streams_that_each_want_the_whole_gpu_get_the_same_bits(rng):
    a = sk.asarray(rng.standard_normal((1000, 1000)))
    (expected,) = fetch(linalg.svdvals(a))
    streams = [sk.Stream() for _ in range(4)]
    results = [linalg.svdvals(a, stream=stream, status=True)[0] for stream in streams * 3]
    for result in results:
        assert_same(result, expected)


def test_singular_values_can_be_replayed(rng):
    problems = [draw(rng, "svdvals", "complex64", 33, 1) for _ in range(3)]
    a = sk.asarray(problems[0].a)
    linalg.svdvals(a)
    with sk.Graph() as graph:
        values, _ = linalg.svdvals(a, status=True)
    for problem in problems[1:]:
        a[...] = problem.a
        graph.launch()
        problem.assert_ratios(values)


@pytest.mark.standin
def test_fewer_blocks_are_tried_if_they_do_not_fit_together(rng):
    problem = draw(rng, "svdvals", "complex64", 33, 1)
    check(problem)
    calls, launches = faults.Calls(), devices.calls("cuLaunchCooperativeKernel")
    for failing in range(1, 100):
        calls.arm(failing)
        try:
            result = problem.run()
        except (sk.CudaError, MemoryError):
            continue
        finally:
            failed = calls.disarm()
        if failed == "cuLaunchCooperativeKernel":
            break
        launches = devices.calls("cuLaunchCooperativeKernel")
    assert devices.calls("cuLaunchCooperativeKernel") == launches + 2
    problem.assert_ratios(result)
