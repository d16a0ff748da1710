"""The verdicts of bench_matmul.py, on given times."""

import matmul_report
import pytest
from matmul_calls import LAUNCH, NO_CONTEXT, PYTORCH


def case(kind, name, n, **seconds):
    return {"kind": kind, "name": name, "dtype": "f", "shape": [n], "floor": 1, "seconds": seconds}


def misses(**report):
    report = {"versions": {"skcuda_c": "", "jax": ""}, "seed": 0, "cases": [], **report}
    return [verdict.misses for verdict in matmul_report.judge(report)[1]]


def test_squares_are_held_to_their_sizes_share_and_the_best_form_of_a_peer():
    cases = [
        case("square", "32", 32, skcuda_c=1.2, jax=1.17),
        case("square", "48", 48, skcuda_c=1.2, jax=2, **{"jax sum": 1.1}),
        case("square", "failed", 64, jax=1),
    ]
    assert misses(cases=cases) == [["f 32"], ["f failed"], ["f 48", "f failed"]]


def test_hard_shapes_are_held_to_the_floor_only_if_they_are_real():
    real = case("hard", "real", 3, skcuda_c=1.7, jax=2)
    other = case("hard", "odd", 3, skcuda_c=2, jax=1.9) | {"dtype": "complex64"}
    assert misses(cases=[real, other]) == [["f real"], ["complex64 odd"]]


@pytest.mark.parametrize(
    ("seconds", "expected"),
    [((1, 1.2), [[], []]), ((1, 1.3), [["f", "all"], []]), ((1.5, 0.5), [[], ["f dot"]])],
)
def test_random_shapes_have_a_mean_and_a_least(seconds, expected):
    assert misses(cases=[case("drawn", "dot", 1, skcuda_c=each) for each in seconds]) == expected


def test_costs_are_upper_limits():
    calls = {"f": {LAUNCH: 1, "skcuda_c": 1.2, NO_CONTEXT: 1.4, PYTORCH: 5}}
    shapes = {route: {"seconds": 0.1, "route": route} for route in ("kernel", "cublas")}
    first = {key: {"once": {}, "shapes": shapes} for key in ["compiled", "from the disk cache"]}
    assert misses(calls=calls, first=first) == [["f, no current context"], [], [], ["kernel"]]
