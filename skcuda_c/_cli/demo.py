"""``skcuda-c demo``: a product and a fused formula on one large stack, checked and timed."""

from collections.abc import Callable
from typing import Any

import numpy as np

import skcuda_c as sk

SIZE = 4
REPEATS = 10
MOST_BYTES = 512 << 20  # for each operand: far more than any cache holds
CPU_BYTES = 8 << 20
CHECKED = 10_000  # about so many items of the formula, since NumPy is slow to solve them all


def _seconds(call: Callable[[], object]) -> float:
    start = sk.Event().record()
    for _ in range(REPEATS):
        call()
    return start.elapsed_ms(sk.Event().record()) / 1e3 / REPEATS


def _report_check(what: str, agrees: bool) -> bool:
    print(f"check    {f'{what} agrees with' if agrees else 'the result DIFFERS from'} NumPy")
    return agrees


def _show_product(a: sk.DeviceArray, b: sk.DeviceArray, expected: Any) -> bool:
    print(f"product  {len(a):,} pairs of {SIZE} x {SIZE} {a.dtype} matrices")
    print(f"route    {sk.explain(sk.matmul, a, b)}")
    product = a @ b  # the first call compiles
    seconds = _seconds(lambda: sk.matmul(a, b, out=product))
    print(
        f"speed    {seconds * 1e3:.3f} ms: {len(a) / seconds / 1e6:,.0f} million products a second,"
        f" {3 * a.nbytes / seconds / 1e9:,.1f} GB/s"
    )
    # All terms are positive, so each side is within SIZE roundings of the exact value.
    tolerance = SIZE * np.finfo(np.float32).eps
    return _report_check("every element", np.allclose(product.get(), expected, tolerance, atol=0))


def ridge(a: Any, b: Any, penalty: Any) -> Any:
    """It serves one item or a stack, of NumPy's or ours."""
    transposed = a.swapaxes(-1, -2)
    return np.linalg.solve(transposed @ a + penalty, transposed @ b)


def _show_formula(a: sk.DeviceArray, b: sk.DeviceArray) -> bool:
    fused = sk.fuse("(m,n),(m,k),(n,n)->(n,k)")(ridge)
    operands = a, b, sk.eye(SIZE, dtype=a.dtype)
    print("formula  solve(a.T @ a + I, a.T @ b) for each pair, through sk.fuse")
    print(f"route    {sk.explain(fused, *operands)}")
    sample = slice(None, None, -max(len(a) // CHECKED, 1))
    found = fused(*operands)[sample].get()
    ridge(*operands)  # the first calls compile
    together, apart = _seconds(lambda: fused(*operands)), _seconds(lambda: ridge(*operands))
    print(f"speed    {together * 1e3:.3f} ms fused, and {apart * 1e3:.3f} ms as separate calls")
    expected = ridge(a[sample].get(), b[sample].get(), np.eye(SIZE))
    # The condition numbers are at most 1 + SIZE**2.
    return _report_check(f"a sample of {len(found):,}", np.allclose(found, expected, atol=1e-4))


def run() -> bool:
    """Print the report, and return whether the results agree with NumPy's."""
    device = sk.Device()
    budget = min(MOST_BYTES, device.total_memory // 64) if device.total_memory else CPU_BYTES
    count = budget // (SIZE * SIZE * 4)
    host_a, host_b = np.random.default_rng(0).random((2, count, SIZE, SIZE), dtype=np.float32)
    a, b = sk.asarray(host_a), sk.asarray(host_b)
    print(f"device   {device.name}\n")
    agrees = _show_product(a, b, host_a @ host_b)
    print()
    return _show_formula(a, b) and agrees
