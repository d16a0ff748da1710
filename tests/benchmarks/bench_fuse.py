"""Fused formulas beside the floor and beside jax.jit(jax.vmap(...)), in nanoseconds for each item.

The floor counts each stack and result once. Our calls pass status=True, so that they can be queued,
as JAX's are. A first call is timed in a new process whose kernel cache is empty, and again when it
is not. Exits with 1 if a result differs from numpy.vectorize's.
"""

import argparse
import functools
import os
import runpy
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import measuring
import numpy as np
import scipy.linalg

import skcuda_c as sk
from skcuda_c._bench import timing

CHECKED = 64  # items
JAX_ITEMS = 1 << 20  # its eigh fails on much longer stacks


def load_jobs(path):
    names = runpy.run_path(path)
    return names["JOBS"] | names.get("LARGER", {})


def fuse(job):
    return sk.fuse(job.signature)(functools.partial(job.formula, np, sk.linalg))


def as_tuple(results):
    return results if isinstance(results, tuple) else (results,)


def on_device(data, count):
    """The operands, with each stack repeated to that many items."""
    return [sk.asarray(x)[sk.arange(count) % len(x) if is_stack else ...] for x, is_stack in data]


def error(job, data, results):
    """Of the last items, which have come the longest way."""
    places = np.arange(len(results[0]))[-CHECKED:]
    items = [x[places % len(x)] if is_stack else x for x, is_stack in data]
    formula = functools.partial(job.formula, np, scipy.linalg)
    expected = [
        as_tuple(
            formula(
                *(x[i] if is_stack else x for x, (_, is_stack) in zip(items, data, strict=True))
            )
        )
        for i in range(len(places))
    ]
    pairs = zip(results, map(np.array, zip(*expected, strict=True)), strict=True)
    return max(abs(ours[-CHECKED:].get() - right).max() / abs(right).max() for ours, right in pairs)


def jax_contender(job, data, count):
    jax = measuring.import_jax()
    import jax.scipy.linalg as solvers

    formula = functools.partial(job.formula, jax.numpy, solvers)
    compiled = jax.jit(jax.vmap(formula, [0 if is_stack else None for _, is_stack in data]))
    arrays = [jax.numpy.from_dlpack(x) for x in on_device(data, count)]
    return timing.Contender(lambda: compiled(*arrays), jax.block_until_ready)


def run_job(name, job, arguments, bandwidth):
    """Prints a line, and gives the share of the floor, or None if the results are wrong."""
    data = job.data(np.random.default_rng(0))
    count = max(job.count // arguments.shrink, 1)
    operands = on_device(data, count)
    fused = fuse(job)
    results = as_tuple(fused(*operands))
    is_right = error(job, data, results) < job.tolerance
    stacks = [x for x, (_, is_stack) in zip(operands, data, strict=True) if is_stack]
    floor = sum(x.nbytes for x in (*stacks, *results)) / bandwidth
    del results
    contenders = {"ours": timing.Contender(lambda: fused(*operands, status=True))}
    jax_count = min(count, JAX_ITEMS)
    contenders |= {"jax": jax_contender(job, data, jax_count)} if arguments.jax else {}
    seconds = timing.interleave({who: timing.timer(each) for who, each in contenders.items()}, 5)
    each = seconds["ours"] / count
    lead = f"{seconds['jax'] / jax_count / each:8.1f}x JAX" if arguments.jax else ""
    print(
        f"{name:14}{1e9 * each:10.4g} ns {floor / seconds['ours']:5.0%}{lead}",
        "" if is_right else "WRONG",
        *sk.explain(fused, *operands).kernels * arguments.schedules,
    )
    return floor / seconds["ours"] if is_right else None


def time_first_call(path, name):
    """CUDA and the compiler have started, as they have after any earlier call."""
    job = load_jobs(path)[name]
    operands = [sk.asarray(x) for x, _ in job.data(np.random.default_rng(0))]
    sk.ones(2).get()
    start = time.perf_counter()
    fuse(job)(*operands)
    sk.synchronize()
    print(time.perf_counter() - start)


def report_first_calls(path, names):
    code = "import sys, bench_fuse; bench_fuse.time_first_call(*sys.argv[1:])"
    for name in names:
        with tempfile.TemporaryDirectory() as cache:
            settings = os.environ | {"SKCUDA_C_CACHE_DIR": cache, "CUDA_CACHE_DISABLE": "1"}
            command = [sys.executable, "-c", code, Path(path).resolve(), name]
            run = functools.partial(
                subprocess.check_output, command, env=settings, cwd=Path(__file__).parent
            )
            first, second = float(run()), float(run())
        print(f"{name:14} first call {first:.2f} s, from the disk cache {second:.3f} s")


def report_tiny_calls():
    a = sk.ones((16, 4, 4))
    commutator = sk.fuse("(n,n),(n,n)")(lambda a, b: a @ b - b @ a)
    lower = sk.fuse("(n,n)")(lambda a: np.linalg.eigvalsh(a @ a.T))
    calls = {
        "a @ a": lambda: a @ a,
        "a commutator": lambda: commutator(a, a),
        "eigenvalues": lambda: lower(a, status=True),
    }
    contenders = {name: (call, measuring.wait_for_device) for name, call in calls.items()}
    for name, each in measuring.medians(contenders, dict.fromkeys(calls, 200), rounds=21).items():
        print(f"tiny: {name:14}{1e6 * each:6.2f} us")


def main(words=None):
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("names", nargs="*", help="of the jobs; the default is all")
    parser.add_argument("--jobs", default=str(Path(__file__).parents[1] / "support/formulas.py"))
    parser.add_argument("--shrink", type=int, default=1, help="divides the number of items")
    for option, default in ("jax", True), ("calls", True), ("schedules", False):
        parser.add_argument(f"--{option}", action=argparse.BooleanOptionalAction, default=default)
    arguments = parser.parse_args(words)
    jobs = load_jobs(arguments.jobs)
    names = arguments.names or [*jobs]
    bandwidth = measuring.copy_bandwidth((2 << 30) // arguments.shrink)
    measuring.print_setting(bandwidth, ["jax"] * arguments.jax)
    shares = [run_job(name, jobs[name], arguments, bandwidth) for name in names]
    print(f"mean share of the floor: {statistics.mean(each or 0 for each in shares):.0%}")
    if arguments.calls:
        report_tiny_calls()
        report_first_calls(arguments.jobs, names)
    return int(None in shares)


if __name__ == "__main__":
    sys.exit(main())
