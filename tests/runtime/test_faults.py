"""Faults planted in CUDA's calls and in our kernels."""

import contextlib
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from support import devices, faults
from support.workloads import HOST_OPERANDS, WORKLOADS, in_context

import skcuda_c as sk

pytestmark = pytest.mark.standin


@pytest.mark.parametrize("name", WORKLOADS)
def test_each_failure_of_a_warm_call(name):
    with in_context(name):
        faults.sweep(WORKLOADS[name], HOST_OPERANDS)


# Those two are slow, and take their modules and handles as the others do.
@pytest.mark.parametrize("name", sorted(set(WORKLOADS) - {"specialised_products", "large_spectra"}))
def test_each_failure_of_the_first_call_in_a_context(name):
    faults.sweep_first_calls(WORKLOADS[name])


def test_the_sweep_catches_a_leak_and_a_wrong_exception():
    kept = []

    def leaking():
        kept.append(sk.Stream())
        WORKLOADS["events"]()
        kept.pop()

    def confused():
        try:
            WORKLOADS["events"]()
        except sk.CudaError as error:
            raise ValueError from error

    with pytest.raises(AssertionError, match="'streams': 1, 'host blocks': 1"):
        faults.sweep(leaking)
    with pytest.raises(AssertionError, match="raised ValueError"):
        faults.sweep(confused)


@pytest.mark.parametrize("fault", ["Calls", "HostAllocations"])
def test_each_failure_of_the_first_call_in_a_process(fault):
    """It finds and starts the driver, opens NVRTC, and reads the kernel cache."""
    WORKLOADS["small_products"]()  # so that nothing is compiled
    code = f"""
        import itertools, os
        from support import allocations, faults
        from support.workloads import small_products
        allocations.watcher()
        fault, step = faults.{fault}(), {1 if fault == "Calls" else 5}
        for n in itertools.count(1, step):
            if os.fork() == 0:
                failed, _ = faults.attempt(small_products, fault, n)
                small_products()
                os._exit(0 if failed else 9)
            if status := os.waitstatus_to_exitcode(os.wait()[1]):
                break
        assert status == 9 and n > 30
    """
    devices.run_python(code)


def test_each_failure_of_pythons_allocator():
    pytest.importorskip("_testcapi")
    code = """
        from support import faults
        from support.workloads import HOST_OPERANDS, WORKLOADS
        names = "arithmetic events small_products chains small_linalg transforms sparse_arrays"
        for name in [*names.split(), "graphs", "exchange"]:
            faults.sweep(WORKLOADS[name], HOST_OPERANDS, [faults.PythonAllocations()])
    """
    devices.run_python(code)


@pytest.mark.parametrize(
    ("old", "new", "test"),
    [
        ("* tiles + tile)", "* tiles + tile / 2)", "contiguous_squares and 8-float32"),
        (
            "__syncthreads();\n    if constexpr (!is_last)",
            "if constexpr (!is_last)",
            "contiguous_squares and 8-float32",
        ),
        ("    wait_for_copies();", "", "contiguous_squares and 8-float32"),
        ("+ first * b_stride;", "+ first * a_stride;", "long_sums and float32"),
    ],
)
def test_the_suite_catches_a_fault_in_a_kernel(monkeypatch, old, new, test):
    monkeypatch.setenv("STANDIN_PLANT_OLD", old)
    monkeypatch.setenv("STANDIN_PLANT_NEW", new)
    suite = Path(__file__).parents[1] / "products/test_matmul_properties.py"
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", suite, "-k", test]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 1
    assert "wrong elements" in result.stdout


def test_a_failed_call_keeps_the_order_of_earlier_work():
    host, first, second = np.zeros((2, 2)), sk.Stream(), sk.Stream()
    for failing in range(1, 12):
        out = sk.zeros((2, 2))
        with first:
            out[...] = 7
        devices.standin().standin_fail_call(failing)
        with contextlib.suppress(sk.CudaError, MemoryError):
            sk.matmul(host, host, out, beta=1, stream=second)
        devices.standin().standin_fail_call(0)
        assert (out.get() == 7).all(), f"call {failing}"
