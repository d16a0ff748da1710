"""lstsq's fast route, which serves matrices of full rank."""

import numpy as np
import pytest
from support.matrices import KINDS
from support.problems import describe, draw, rcond_above_rounding, sample

from skcuda_c import linalg

pytestmark = pytest.mark.gpu

DTYPES = ["float32", "complex128", "float64", "complex64"]
OBLONG = [("float64", (9, 5), 3), ("complex128", (20, 8), 1), ("complex64", (100, 10), 7)]
OBLONG += [("float32", (256, 4), 1), ("float64", (45, 21), 2), ("float32", (64, 63), 1)]
CASES = sample(
    gpu=[*((DTYPES[n % 4], n, 1) for n in [*range(4, 33, 3), 8, 32, 34]), *OBLONG],
    standin=[("complex64", 11, 1), OBLONG[0]],
    everything=[*((dtype, n, 1) for dtype in DTYPES for n in range(4, 35)), *OBLONG],
)


@pytest.mark.parametrize(("dtype", "shape", "k"), CASES, ids=describe)
def test_stacks_of_one_kind(rng, dtype, shape, k):
    for kind in KINDS:
        problem = draw(rng, "lstsq", dtype, shape, 17, [kind], k, rcond=rcond_above_rounding(dtype))
        problem.assert_ratios(problem.run())


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_bad_element_is_found_though_nothing_is_reflected(value):
    a = np.tile(np.eye(9, 5), (45, 1, 1))
    for index in range(45):
        spoiled = a.copy()
        spoiled[index].flat[index] = value
        _, status = linalg.lstsq(spoiled, np.ones((9, 3)), status=True)
        assert np.flatnonzero(status).tolist() == [index]
