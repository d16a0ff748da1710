"""A dry run of the benchmark, and that it can fail. No time in it is judged."""

import bench_arrays
import numpy as np
import pytest

import skcuda_c as sk

pytestmark = [
    pytest.mark.deviceless,
    pytest.mark.skipif(not hasattr(np.ndarray, "mT"), reason="needs NumPy 2"),
]

WORDS = ["--sizes", "3", "--dtypes", "float64", "--bytes", "4096", "--peers", "numpy"]


def test_right_results_pass():
    assert bench_arrays.main(WORDS) == 0


def test_a_wrong_result_is_noticed(monkeypatch):
    monkeypatch.setattr(sk, "exp", sk.expm1)
    assert bench_arrays.main([*WORDS, "--sections", "elementwise"]) == 1
