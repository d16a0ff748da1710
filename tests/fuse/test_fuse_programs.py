"""Random formulas agree between the emitter, the interpreter and NumPy."""

import numpy as np
import pytest
from support import devices
from support.fusing import assert_close, interpreted
from support.problems import sample
from support.programs import Program

import skcuda_c as sk

pytestmark = pytest.mark.skipif(np.__version__ < "2.1", reason="compares with NumPy 2's dtypes")

UNFUSED = ["cumsum", "sort", "{ord}"]

# The lengths of axes, the statements, the most elements in a value, and the count of items.
SIZES = {
    "tiny": ([2, 3, 4], 10, 60, 131),
    "small": ([4, 6, 8, 9], 10, 200, 37),
    "middling": ([12, 17, 24], 8, 1500, 7),
    "large": ([40, 70], 8, 12000, 3),
    "long": ([3, 5], 24, 100, 37),
}


def compare(make, seed, size, without=()):
    *limits, count = SIZES[size]
    program = Program([seed, *limits[0]], *limits, without=without)
    args, expected, tolerance = program.case(count)
    print(program.signature, [x.dtype.name for x in args], program.is_shared)
    print(program.source)
    assert_close(make(program.signature, program.formula())(*args), expected, tolerance)


def fused(signature, formula):
    return sk.fuse(signature)(formula)


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("seed", range(sample(gpu=16, standin=1, cpu=6, everything=100)))
def test_fused(seed, size):
    compare(fused, seed, size, UNFUSED * (seed % 4 != 3))


@pytest.mark.skipif(devices.kind() == "cpu", reason="test_fused is the interpreter's there")
@pytest.mark.parametrize("size", sample(gpu=SIZES, standin=["tiny"]))
@pytest.mark.parametrize("seed", range(sample(gpu=2, standin=1, everything=20)))
def test_interpreted(seed, size):
    compare(interpreted, seed, size, UNFUSED)
