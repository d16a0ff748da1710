"""A dry run of the benchmark, and that it can fail. No time in it is judged."""

import bench_scaled
import pytest

import skcuda_c as sk

pytestmark = pytest.mark.deviceless

WORDS = ["--sizes", "3", "--dtypes", "float32", "--count", "16"]


def test_right_values_pass(capsys):
    assert bench_scaled.main(WORDS) == 0
    assert capsys.readouterr().out.splitlines()[2].split()[:4] == ["float32", "3", "16", "0"]


def test_small_values_that_are_lost_are_noticed(monkeypatch):
    exact = sk.linalg.svdvals
    monkeypatch.setattr(sk.linalg, "svdvals", lambda a: exact(a) + 1e-7 * exact(a)[:, :1])
    assert bench_scaled.main([*WORDS, "--only", "errors"]) == 1
