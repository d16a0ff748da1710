"""What a warm call asks of the driver."""

import contextlib

import numpy as np
import pytest
from support import devices
from support.arrays import assert_same

import skcuda_c as sk


def driver_calls(action, expected):
    """The counts of the expected functions in a second run, and of all others together."""
    action()
    before = {name: devices.calls(name) for name in (*expected, None)}
    action()
    counts = {name: devices.calls(name) - count for name, count in before.items()}
    others = counts.pop(None) - sum(counts.values())
    return {**counts, "others": others} if others else counts


@pytest.mark.standin
@pytest.mark.parametrize("has_context", [False, True])
def test_a_warm_call_checks_its_context_and_launches(has_context):
    expected = {
        "cuCtxGetCurrent": 2,
        "cuCtxGetId": 1,
        "cuStreamIsCapturing": 1,
        "cuLaunchKernel": 1,
    }
    if not has_context:
        expected |= {"cuCtxPushCurrent": 1, "cuCtxPopCurrent": 1}
    a, out, long = sk.ones((16, 4, 4)), sk.empty((16, 4, 4)), sk.ones((2, 64, 64))
    with devices.primary_context() if has_context else contextlib.nullcontext():
        for action in (lambda: a @ a, lambda: sk.matmul(a, a, out=out), lambda: a + a, long.sum):
            assert driver_calls(action, expected) == expected


def test_sums_in_slices_leave_nothing_behind_for_the_next(rng):
    for shape, axis in [((3, 70_000), 1), ((300, 300), 0), ((70_000, 2), 0)]:
        x = rng.integers(-9, 9, shape).astype("float64")
        assert_same(sk.asarray(x).sum(axis), x.sum(axis))


@pytest.mark.parametrize("ndim", [6, 7])
def test_either_side_of_the_short_list_of_axes(rng, ndim):
    x = rng.integers(-9, 9, (3,) * ndim).astype("float64")
    index = (np.s_[::2],) * ndim  # no two axes merge
    view = sk.asarray(x)[index]
    assert_same(view + view, 2 * x[index])
    assert_same(view.sum(0), x[index].sum(0))


@pytest.mark.parametrize(
    ("args", "kwargs", "complaint"),
    [
        (1, {}, "missing the required argument 'b'"),
        (4, {}, "at most 3 positional"),
        (2, {"a": 1}, "multiple values for argument 'a'"),
        (2, {"gamma": 1}, "unexpected keyword argument 'gamma'"),
        (2, {"precision": 32}, "precision must be"),
    ],
)
def test_arguments_that_do_not_fit_the_signature(args, kwargs, complaint):
    with pytest.raises(TypeError, match=complaint):
        sk.matmul(*[np.eye(2)] * args, **kwargs)
