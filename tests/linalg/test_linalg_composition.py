"""The algorithms on one small matrix are device functions that one kernel can call in turn."""

import re
from pathlib import Path

import numpy as np
import pytest
from support import toolkit
from support.devices import run_python

import skcuda_c as sk

INCLUDE = ["-I", str(toolkit.ROOT / "src")]
TYPES = {"float32": "float", "float64": "double", "complex64": "Complex<float>"}
CASES = [("float64", 8, (6, 16)), ("complex64", 16, (5, 19)), ("float32", 1, (1, 2))]


def program(dtype, lanes, orders):
    return f"""#include "kernels/base/numbers.cuh"
        using T = {TYPES[dtype]};
        constexpr int team_lanes = {lanes}, small_order = {orders[0]}, large_order = {orders[1]};
        {Path(__file__).with_name("composition.cu").read_text()}"""


def log_of_real_nvrtc(source):
    toolkit.require()
    code = f"""
        try:
            print(sk.jit.compile({source!r}, "sm_90", {[*INCLUDE, "--ptxas-options=-v"]}).log)
        except sk.jit.CompileError as error:
            print(error)
    """
    return run_python(code, SKCUDA_C_CUDA_PATH=toolkit.home()).stdout


def check(a, results):
    count, n, _ = a.shape
    x, u, v, power = results[:, : 4 * n * n].reshape(count, 4, n, n).swapaxes(0, 1)
    s, norm, info = results[:, -n - 2 : -2], results[:, -2], results[:, -1]
    tolerance = 20 * n * np.finfo(a.dtype).eps
    a = a.astype(np.complex128)
    expected = np.linalg.solve(a @ a.conj().mT + np.eye(n), a)
    pairs = [
        (x, expected),
        (s, np.linalg.svd(expected, compute_uv=False)),
        (u * s[:, None] @ v.conj().mT, expected),
        (u.conj().mT @ u, np.broadcast_to(np.eye(n), a.shape)),
        (norm, np.linalg.norm(expected, axis=(1, 2)) ** 2),
        (power[1:], np.linalg.matrix_power(a[1:], -2)),
    ]
    for found, wanted in pairs:
        np.testing.assert_allclose(found, wanted, rtol=0, atol=tolerance * abs(wanted).max())
    assert info.tolist() == [n] + [0] * (count - 1)


@pytest.mark.gpu
@pytest.mark.parametrize(("dtype", "lanes", "orders"), CASES)
def test_one_kernel_gives_numpys_results_on_two_sizes(rng, dtype, lanes, orders):
    blocks, count = 2, 2 * 32 // lanes
    inputs, arguments = [], []
    for n in orders:
        real, imag = rng.uniform(-1, 1, (2, count, n, n)) / n
        a = (2 * np.eye(n) + real + (1j * imag if dtype == "complex64" else 0)).astype(dtype)
        a[0, :, -1] = a[0, :, 0] if n > 1 else 0  # has no inverse, which spoils no other matrix
        inputs.append(a)
        arguments += [sk.asarray(a), sk.zeros((count, 4 * n * n + n + 2), dtype)]
    module = sk.jit.Module(program(dtype, lanes, orders), options=INCLUDE, name="composition.cu")
    module.kernel("composition")(blocks, 32, *arguments)
    for a, results in zip(inputs, arguments[1::2], strict=True):
        check(a, results.get())


@pytest.mark.gpu
@pytest.mark.parametrize(("dtype", "name"), [("int8", "signed char"), ("bool", "Bool")])
def test_the_product_takes_any_shape_and_type(rng, dtype, name):
    source = f"""#include "kernels/team/product.cuh"
        using T = {name};
        extern "C" __global__ void __launch_bounds__(32) product(T *a, T *b, T *out)
        {{
            const Matrix<T, 11, 5> result = {{out}};
            matmul(Lanes<32>{{}}, Matrix<T, 11, 3>{{a}}, Matrix<T, 3, 5>{{b}}, result);
        }}"""
    a, b = (rng.choice([0, 0, 99, -7], shape).astype(dtype) for shape in [(11, 3), (3, 5)])
    out = sk.zeros((11, 5), dtype)
    kernel = sk.jit.Module(source, options=INCLUDE, name="product.cu").kernel("product")
    kernel(1, 32, sk.asarray(a), sk.asarray(b), out)
    np.testing.assert_array_equal(out.get(), a @ b)


@pytest.mark.deviceless
@pytest.mark.parametrize(("dtype", "lanes", "orders"), CASES)
def test_it_needs_no_local_memory(dtype, lanes, orders):
    log = log_of_real_nvrtc(program(dtype, lanes, orders))
    assert set(re.findall(r"(\d+) bytes stack frame", log)) == {"0"}, log


@pytest.mark.deviceless
def test_too_few_lanes_do_not_compile():
    assert "too few lanes for Jacobi" in log_of_real_nvrtc(program("float64", 4, (6, 16)))


@pytest.mark.deviceless
def test_the_functions_own_no_memory_and_know_no_options():
    for header in (toolkit.ROOT / "src/kernels/team").iterdir():
        code = re.sub(r"//.*", "", header.read_text())
        assert not re.search(r"__shared__|Options|kernels/small/", code), header.name
