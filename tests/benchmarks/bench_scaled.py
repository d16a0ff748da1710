"""Eigenvalues and singular values of badly scaled matrices: how many are right, and at what cost.

The matrices are support/scaled.py's, in equal numbers of each kind. One is "off" if any of its
values has a relative error over the tests' tolerance. Ours is "plainly worse" if that value of
NumPy's is within a tenth of the tolerance.

The times are of eigh and svd with vectors, for each matrix: ours on well-scaled matrices and on
the badly scaled ones, and NumPy's on those. The judge runs on the host, so set
OPENBLAS_NUM_THREADS=1 where it has many cores.

Exits with 1 if one of ours is plainly worse.
"""

import argparse
import functools
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import measuring
import numpy as np

import skcuda_c as sk

sys.path.append(str(Path(__file__).parents[1]))
from support.scaled import GENERAL_KINDS, HERMITIAN_KINDS, draw_scaled, tolerance

KINDS = HERMITIAN_KINDS + GENERAL_KINDS
COUNTS = {3: 10_000, 8: 10_000, 20: 10_000, 48: 10_000, 200: 200}


def find_values(linalg, scaled):
    """Every other matrix gets its vectors too, which can take another route."""
    hermitian = scaled.kind in HERMITIAN_KINDS
    values = (linalg.eigvalsh if hermitian else linalg.svdvals)(scaled.a)
    values[::2] = (linalg.eigh if hermitian else linalg.svd)(scaled.a[::2])[not hermitian]
    return values


def judge(scaled, ours):
    """How many matrices are off, ours and NumPy's, and how many of ours are plainly worse."""
    allowed = tolerance(scaled.a.dtype, ours.shape[1])
    theirs = find_values(np.linalg, scaled)
    is_off = ~scaled.are_within(ours, allowed)
    suspects = is_off.any(1)
    is_worse = is_off[suspects] & scaled[suspects].are_within(theirs[suspects], allowed / 10)
    ours, theirs = np.sort(ours), np.sort(theirs)
    # Where ours are right they can judge NumPy's, which saves half of the time.
    differs = (abs(theirs - ours) > 2 * allowed * abs(ours)) & ~is_off
    return np.array([x.any(1).sum() for x in (is_off, differs, is_worse)])


def count_errors(rng, dtype, n, count, threads):
    jobs = []
    for kind in KINDS:
        scaled = draw_scaled(rng, kind, dtype, n, max(count // len(KINDS), 2))
        ours = find_values(sk.linalg, scaled)
        parts = np.array_split(np.arange(len(ours)), min(len(ours), os.cpu_count()))
        jobs += [threads.submit(judge, scaled[part], ours[part]) for part in parts]
    return sum(job.result() for job in jobs)


def find_times(rng, name, dtype, n, count):
    kind = "definite" if name == "eigh" else "columns"
    even, uneven = (draw_scaled(rng, kind, dtype, n, count, x).a for x in (0.5, None))
    uneven = uneven[count // 2 :]  # the first are hardly scaled
    ours = getattr(sk.linalg, name)
    calls = {
        label: (functools.partial(ours, sk.asarray(a), status=True), measuring.wait_for_device)
        for label, a in [("even", even[: len(uneven)]), ("uneven", uneven)]
    }
    medians = measuring.medians(calls, dict.fromkeys(calls, 1), rounds=3)
    start = time.perf_counter()
    getattr(np.linalg, name)(sample := uneven[-100:])
    numpys = (time.perf_counter() - start) / len(sample)
    return medians["even"] / len(uneven), medians["uneven"] / len(uneven), numpys


def main(words=None):
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--sizes", nargs="+", type=int, default=[*COUNTS], metavar="N")
    parser.add_argument("--dtypes", nargs="+", choices=measuring.DTYPES, default=measuring.DTYPES)
    parser.add_argument("--count", type=int, help="of each size and dtype")
    parser.add_argument("--only", choices=["errors", "times"])
    arguments = parser.parse_args(words)
    rng, worse = np.random.default_rng(0), 0
    cases = [
        (dtype, n, arguments.count or COUNTS.get(n, 2))
        for n in arguments.sizes
        for dtype in arguments.dtypes
    ]
    print(f"{sk.Device().name}, NumPy {np.__version__}")
    if arguments.only != "times":
        print(f"{'n':>16}{'matrices':>10}{'ours off':>10}{'NumPy off':>10}{'worse':>10}")
        with ThreadPoolExecutor(os.cpu_count()) as threads:
            for dtype, n, count in cases:
                errors = count_errors(rng, dtype, n, count, threads)
                print(f"{dtype:11}{n:5}{count:10}", *(f"{x:9}" for x in errors), flush=True)
                worse += errors[-1]
    if arguments.only != "errors":
        print(f"{'us':5}{'n':>16}{'well':>10}{'badly':>10}{'NumPy':>10}")
        for name in ("eigh", "svd"):
            for dtype, n, count in cases:
                times = find_times(rng, name, dtype, n, count)
                print(f"{name:5}{dtype:11}{n:5}", *(f"{1e6 * x:9.3g}" for x in times), flush=True)
    return int(worse > 0)


if __name__ == "__main__":
    sys.exit(main())
