"""The formulas of support/formulas.py, as their users would call them."""

import functools

import numpy as np
import pytest
import scipy.linalg
from support import kinds
from support.formulas import JOBS
from support.fusing import as_tuple, assert_close, assert_one_kernel, vectorized
from support.problems import sample
from support.streaming import assert_same_bits, streamed

import skcuda_c as sk

NAMES = sample(gpu=list(JOBS), standin=["kalman", "root", "stiffness"])
COUNT = sample(gpu=203, standin=67, cpu=11)
every_job = pytest.mark.parametrize("name", NAMES)


@functools.cache
def prepared(name):
    """The function, its operands, and their results when they are all on the device."""
    job = JOBS[name]
    args = [x[:COUNT] if is_stack else x for x, is_stack in job.data(np.random.default_rng(1))]
    function = sk.fuse(job.signature)(functools.partial(job.formula, np, sk.linalg))
    return function, args, tuple(x.get() for x in as_tuple(function(*map(sk.asarray, args))))


@every_job
def test_is_numpys_answer_in_one_kernel(name):
    job, (function, args, results) = JOBS[name], prepared(name)
    expected = vectorized(job.signature, functools.partial(job.formula, np, scipy.linalg), *args)
    for ours, right in zip(results, expected, strict=True):
        assert_close(ours / abs(right).max(), right / abs(right).max(), job.tolerance)
    assert_one_kernel(function, *args)


@every_job
def test_from_the_host(name):
    function, args, expected = prepared(name)
    results = as_tuple(function(*args))
    assert {type(x) for x in results} == {np.ndarray}
    assert_same_bits(results, expected)


@every_job
@pytest.mark.parametrize("library", [x for x in kinds.available() if x != "pycuda"])
def test_from_device_arrays(name, library):
    (function, args, expected), kind = prepared(name), kinds.Kind(library)
    assert_same_bits(tuple(map(kind.get, as_tuple(function(*map(kind.put, args))))), expected)


@pytest.mark.real_gpu
@every_job
def test_from_jax(name):
    jax = pytest.importorskip("jax")
    jax.config.update("jax_enable_x64", True)
    function, args, expected = prepared(name)
    results = as_tuple(function(*map(jax.device_put, args)))
    assert all(isinstance(x, jax.Array) for x in results)
    assert_same_bits(tuple(map(np.asarray, results)), expected)


@every_job
def test_streamed(name):
    function, args, expected = prepared(name)
    stacks = [is_stack for _, is_stack in JOBS[name].data(np.random.default_rng(1))]
    size = sum(x.nbytes for x in (*(x for x, s in zip(args, stacks, strict=True) if s), *expected))
    room = sample(gpu=2**25, standin=2**20, cpu=0)
    again = np.arange(COUNT * (2 * room // size + 1)) % COUNT
    args = [x[again] if is_stack else x for x, is_stack in zip(args, stacks, strict=True)]
    results = streamed(room, function, *args) if room else function(*args)
    assert_same_bits(as_tuple(results), tuple(x[again] for x in expected))


@every_job
def test_in_a_graph(name):
    function, args, expected = prepared(name)
    operands = [sk.zeros(x.shape, x.dtype) for x in args]
    with sk.Graph() as graph:
        results, status = function(*operands, status=True)
    for operand, x in zip(operands, args, strict=True):
        operand[...] = x
    graph.launch()
    assert_same_bits(as_tuple(results), expected)
    assert not status.any()
