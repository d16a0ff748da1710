"""sk.linalg beside the floor and the best of CuPy, PyTorch and JAX, against its targets.

The floor is bench_matmul.py's. Our calls pass status=True, and the status does not count towards
the compulsory bytes. Data are random, calls are queued, and samples of the results are checked.

Times are for each matrix. The peers are up to 1000 times slower and some fail on long stacks, so
up to n = 32 each library's stack grows until a call takes 10 to 40 ms, fails, or holds 1 GiB.
Larger matrices come in the same numbers for all that are quick. A figure is the median of three
interleaved rounds, or of nine for a size between those listed. It is of one call for a peer that
takes 1.5 times as long as the best, and for calls over 50 ms, unless those put us 5 to 50% ahead of
the best peer or behind it.

A peer that fails is listed at the end. One that takes twice as long as another is left out of the
same case in other dtypes, and of any n above 1024 if it did so at 1024.

The whole run takes minutes. --cells times only those named, and a run ends by naming its misses:

    bench_linalg.py --cells cholesky:complex64:1024 lstsq,pinv:float32,float64:8,16,32

--rounds gives that many to calls of any length. Xgeev needs them, as it works partly on the host.

Exits with 1 if a result of ours is wrong or a call of ours fails. It needs a GPU.
"""

import argparse
import dataclasses
import functools
import itertools
import json
import math
import os
import sys
import time
import timeit
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import measuring
import numpy as np
from linalg_contest import Contest, flop_rate, scouting_calls
from linalg_libraries import PEERS
from linalg_work import WORK, Stack, pools
from measuring import DTYPES, wait_for_device

import skcuda_c as sk

REAL, COMPLEX = DTYPES[:2], DTYPES[2:]
SIZES = range(1, 4097)
LISTED = [3, 8, 16, 32]
SHARES = dict.fromkeys(["solve", "inv", "det", "cholesky"], (0.85, 0.70, 0.45, 0.30))
LEADS = {"qr": (12, 10, 8, 8), "eigh": (30, 10, 2, 2), "svd": (200, 50, 10, 3)}
CORE = [*SHARES, *LEADS]
MANY_SIDES = "solve_n_sides"
OTHERS = [MANY_SIDES, "lu_factor", "cho_solve", "solve_triangular", "lstsq", "pinv"]
FORMULAS = ["schur", "expm", "sqrtm", "logm", "polar", "pinvh", "lu"]
EIGVALS_NANOSECONDS = dict(zip(LISTED, (0.8, 12, 120, 1000), strict=True))

# Nanoseconds of cuSolverDx 0.6 on an H200, in kernels that only load, call it and store: in float32
# and then in float64, at each of DX_SIZES.
DX_SIZES = [*LISTED, 64]
DX = {
    "solve": [(0.0171, 0.363, 2.63, 17.3, 126), (0.0342, 0.793, 4.49, 28.4, 164)],
    "cholesky": [(0.0171, 0.155, 0.623, 2.41, 12.7), (0.0345, 0.249, 1.34, 5.07, 29.1)],
    "qr": [(0.0266, 0.232, 1.40, 9.12, 108), (0.0536, 0.467, 2.91, 15.9, 222)],
    "eigh": [(0.0501, 0.682, 18.0, 93.2, 587), (0.0957, 1.29, 33.0, 208, 1851)],
    "svd": [(0.0804, 1.71, 27.8, 144, 1047), (0.152, 3.60, 51.9, 297, 2840)],
}

# Other names for a function, each with a fixed number of matrices or None.
THOUSANDS = {f"{name}_of_1000": (name, 1000) for name in ("eig", "eigvals")}
MEDIUM = {f"{name}_of_4000": (name, 4000) for name in DX}
BESIDE_DX = {f"{name}_beside_dx": (name, None) for name in DX}
ALIASES = THOUSANDS | MEDIUM | BESIDE_DX

# A stack of larger matrices has this many elements, or fewer where some library takes them singly.
LARGE_ELEMENTS = 2**22
FEWER = dict.fromkeys(["qr", "eigh", "eigvalsh"], 16)
FEWER |= dict.fromkeys(["svd", "svdvals", "pinv", "lstsq", "eig", "eigvals"], 128)
FUNCTIONS = sorted([*WORK, MANY_SIDES], key=lambda function: FEWER.get(function, 1))  # quick first
LARGE = [function for function in FUNCTIONS if function not in FORMULAS]
FUNCTIONS += ALIASES
TINY_SHARE_OF_PYTORCH = 0.25
MARKS = {True: " ", False: "!", None: "?"}


def lead(case):
    """Our speed over the best peer's, and that peer."""
    peers = {name: seconds for name, seconds in case["seconds"].items() if name != "ours"}
    best = min(peers, key=peers.get, default=None)
    return (peers[best] / case["seconds"]["ours"], best) if best else (None, None)


def share(case):
    return case["floor"] / case["seconds"]["ours"]


def lead_text(case):
    times, peer = lead(case)
    return f"{times:.{2 if times < 10 else 0}f}{peer[0]}" if peer else "-"


def judge_lead(case, target):
    nanoseconds = 1e9 * case["seconds"]["ours"]
    text = f"{nanoseconds:.4g} {share(case):4.0%} {lead_text(case):>5}"
    times, _ = lead(case)
    return text, times and bool(times >= target)


def judge_core(case):
    function, n = case["function"], case["n"]
    target = dict(zip(LISTED, (SHARES | LEADS)[function], strict=True)).get(n, 0)
    text, leads = judge_lead(case, target)
    return text, leads if function in LEADS else bool(share(case) >= target)


def judge_between(case):
    ours, listed = 1e9 * case["seconds"]["ours"], 1e9 * case["next"]
    return f"{ours:.4g} / {listed:.4g}", ours <= listed


def judge_large(case):
    return f"{1e6 * case['seconds']['ours']:.4g} {lead_text(case):>5}", judge_lead(case, 0.9)[1]


def judge_general(case):
    function, n = case["function"], case["n"]
    text, leads = judge_lead(case, {8: 10, 16: 10, 32: 4}.get(n, 3) if function == "expm" else 3)
    if function in ("eig", "eigvals"):
        most = EIGVALS_NANOSECONDS[next_listed(function, None, n)[-1]] * 1e-9
        return text, bool(case["seconds"]["ours"] <= most * (2.5 if function == "eig" else 1))
    return text, bool(share(case) >= 0.6) if function == "expm" and n <= 4 else leads


def judge_beside_host(case):
    a = Stack(case["function"], case["dtype"], case["n"], 1, 10).a.get()
    call = functools.partial(getattr(np.linalg, case["function"]), a)
    times = min(timeit.repeat(call, number=1, repeat=3)) / len(a) / case["seconds"]["ours"]
    return f"{1e6 * case['seconds']['ours']:.4g} {times:5.0f}", bool(times >= 20)


def judge_beside_dx(case):
    theirs = DX[case["function"]][REAL.index(case["dtype"])][DX_SIZES.index(case["n"])]
    nanoseconds = 1e9 * case["seconds"]["ours"]
    text = f"{nanoseconds:.4g} {share(case):4.0%} {theirs / nanoseconds:5.2f}"
    return text, bool(theirs / nanoseconds >= 1.15 or share(case) >= 0.85)


def judge_medium(case):
    growth = case["seconds"]["ours"] / case["next"] * (32 / case["n"]) ** 3
    text = f"{1e9 * case['seconds']['ours']:.4g} {growth:4.2f} {lead_text(case):>5}"
    return text, bool(growth <= 2) and judge_lead(case, 1)[1]


@dataclasses.dataclass
class Section:
    title: str
    rows: list  # of a function and a dtype
    sizes: list
    admits: Callable  # which other sizes may be asked for
    judge: Callable  # gives a case's cell, and whether it meets the target


def rows(functions, dtypes):
    return [(function, dtype) for dtype in dtypes for function in functions]


SECTIONS = {
    "core": Section(
        "ns, share of the floor, lead. Targets: 85, 70, 45, 30%, or leads of "
        + "; ".join(f"{name} {str(leads)[1:-1]}" for name, leads in LEADS.items()),
        rows(CORE, REAL),
        LISTED,
        lambda n: n <= 32,
        judge_core,
    ),
    "between": Section(
        "ns / ns at the next of n = 8, 16, 32. Target: no more",
        rows(CORE, REAL),
        [5, 9, 17, 31],
        lambda n: n < 32 and n not in LISTED,
        judge_between,
    ),
    "others": Section(
        "ns, share of the floor, lead. Target: a lead of 2",
        rows(CORE, COMPLEX) + rows(OTHERS, DTYPES),
        LISTED,
        lambda n: n <= 32,
        lambda case: judge_lead(case, 2),
    ),
    "general": Section(
        "ns, share of the floor, lead. Targets: eigvals 0.8, 12, 120, 1000 ns, and eig 2.5 times"
        " that; expm 60%, then leads of 10, 10, 4; else a lead of 3",
        rows(["eigvals", "eig", *FORMULAS], REAL),
        LISTED,
        lambda n: n <= 32,
        judge_general,
    ),
    "host": Section(
        "us, lead over NumPy, which should have one thread. Target: 20",
        rows(THOUSANDS, REAL),
        [48, 64, 128],
        lambda n: n <= 128,
        judge_beside_host,
    ),
    "dx": Section(
        "ns, share of the floor, lead over cuSolverDx's figure. Target: 85% or 1.15",
        rows(BESIDE_DX, REAL),
        DX_SIZES,
        lambda n: n in DX_SIZES,
        judge_beside_dx,
    ),
    "medium": Section(
        "ns, time over n^3 beside that at n = 32, lead. Targets: at most 2, and a lead of 1",
        rows(MEDIUM, DTYPES),
        [33, 48, 64, 65, 96, 128],
        lambda n: 32 < n <= 128,
        judge_medium,
    ),
    "large": Section(
        "us, lead. Target: a lead of 0.9",
        rows(LARGE, DTYPES),
        [33, 64, 128, 512, 1024, 4096],
        lambda n: n > 32,
        judge_large,
    ),
}


def section_of(function, dtype, n):
    """The name of the section that judges a cell, if any does."""
    for name in ("between", "core", "others", "general", "host", "dx", "medium", "large"):
        if (function, dtype) in SECTIONS[name].rows and SECTIONS[name].admits(n):
            return name
    return None


def selection(name, arguments):
    """The section's cells that were asked for, each a function, a dtype and a size."""
    section = SECTIONS[name]
    if name not in arguments.sections:
        return []
    if arguments.cells:
        return [cell for cell in arguments.cells if section_of(*cell) == name]
    return [
        (function, dtype, n)
        for function, dtype in section.rows
        if function in arguments.functions and dtype in arguments.dtypes
        for n in filter(section.admits, arguments.sizes or section.sizes)
    ]


def call_of(function, dtype, n):
    """The function, dtype, size, right-hand sides, and count if it is fixed."""
    if function in ALIASES:
        function, count = ALIASES[function]
        return function, dtype, n, 1, count
    count = max(1, LARGE_ELEMENTS // n**2 // FEWER.get(function, 1)) if n > 32 else None
    function, k = ("solve", n) if function == MANY_SIDES else (function, 1)
    return function, dtype, n, k, count


def next_listed(function, dtype, n):
    return function, dtype, min(size for size in LISTED if size >= n)


class Benchmark:
    def __init__(self, arguments):
        self.arguments, self.start = arguments, time.perf_counter()
        self.contest = Contest(arguments.rounds)
        self.cases, self.untimed, self.at_32 = [], [], {}

    def elapsed(self):
        return time.perf_counter() - self.start

    def calls(self, *sections):
        cells = {cell for name in sections for cell in selection(name, self.arguments)}
        if "between" in sections:
            cells |= {next_listed(*cell) for cell in selection("between", self.arguments)}
        if "medium" in sections:
            cells |= {(*cell[:2], 32) for cell in selection("medium", self.arguments)}
        calls = {call_of(*cell) for cell in cells}
        calls |= {scout for call in calls for scout in scouting_calls(*call)}
        return sorted(calls, key=lambda call: (-call[2], call[:2]))

    def prepare(self):
        """Our kernels compile while the peers are imported."""
        calls = self.calls(*SECTIONS)
        dtypes = sorted({call[1] for call in calls})
        with ThreadPoolExecutor(os.cpu_count()) as threads:
            list(threads.map(pools, dtypes))
            for call in calls:
                threads.submit(self.contest.prepare, "ours", *call)
            self.contest.invite(self.arguments.peers)
            for name in [*self.contest.libraries][1:]:
                for call in self.calls("core", "others", "general", "medium", "large"):
                    threads.submit(self.contest.prepare, name, *call)
        for dtype in dtypes:
            print(f"{dtype}: cuBLAS reaches {flop_rate(dtype) / 1e12:.1f} TFLOP/s")

    def cell_text(self, name, cell):
        label = ":".join(map(str, cell))
        if (start := self.elapsed()) > self.arguments.seconds:
            self.untimed.append(label)
            return "- "
        next_size = next_listed(*cell)[-1] if name == "between" else None
        case = self.contest.run(*call_of(*cell), next_size, is_alone=name in ("host", "dx"))
        if name == "medium":
            case["next"] = self.seconds_at_32(*cell[:2])
        case |= {"cell": label, "spent": self.elapsed() - start}
        self.cases.append(case)
        if "ours" in case["failed"] or "ours" in case["wrong"]:
            case["met"] = False
            return "WRONG " if "ours" in case["wrong"] else "FAILED "
        text, case["met"] = SECTIONS[name].judge(case)
        return text + MARKS[case["met"]]

    def seconds_at_32(self, function, dtype):
        if (function, dtype) not in self.at_32:
            case = self.contest.run(*call_of(function, dtype, 32), is_alone=True)
            self.at_32[function, dtype] = case["seconds"].get("ours", math.nan)
        return self.at_32[function, dtype]

    def save(self):
        if self.arguments.json:
            report = {"device": sk.Device().name, "bandwidth": self.contest.bandwidth}
            self.arguments.json.write_text(json.dumps(report | {"cases": self.cases}))

    def print_table(self, name):
        cells = selection(name, self.arguments)
        sizes = sorted({n for _, _, n in cells})
        width = 17 if name == "large" else 20
        if cells:
            print(f"\n[{self.elapsed():.0f} s] {name}: {SECTIONS[name].title}")
            print(f"{'n':>27}" + "".join(f"{n:{width - 1}} " for n in sizes))
        for function, dtype in dict.fromkeys(cell[:2] for cell in cells):
            print(f"{function:17}{dtype:10}", end="", flush=True)
            for cell in ((function, dtype, n) for n in sizes):
                text = self.cell_text(name, cell) if cell in cells else ""
                print(f"{text:>{width}}", end="", flush=True)
            print()
            self.save()
            sk.synchronize()  # raises if a fault has cost every library its context

    def print_sections(self):
        for name in self.arguments.sections:
            if name != "tiny":
                self.print_table(name)
            elif not self.arguments.cells:
                self.print_tiny_solve()

    def print_tiny_solve(self):
        """Both calls wait, to see whether a matrix was singular."""
        stack = Stack("solve", "float32", 4, 1, 16)
        calls = {"ours": (sk.linalg.solve, *stack.operands)}
        if pytorch := self.contest.libraries.get("torch"):
            tensors = [*map(pytorch.wrap, stack.operands)]
            calls["ours on tensors"] = (sk.linalg.solve, *tensors)
            calls["torch"] = (pytorch.torch.linalg.solve, *tensors)
        calls = {name: functools.partial(*call) for name, call in calls.items()}
        wrong = [name for name, call in calls.items() if not stack.is_right([call()])]
        contenders = {name: (call, wait_for_device) for name, call in calls.items()}
        seconds = measuring.medians(contenders, dict.fromkeys(calls, 200), rounds=15)
        limit = TINY_SHARE_OF_PYTORCH * seconds.get("torch", float("inf"))
        print(
            f"\ntiny: us to solve and check 16 of 4 x 4. Target: {TINY_SHARE_OF_PYTORCH} of torch"
        )
        for name, each in seconds.items():
            print(f"{name:27}{1e6 * each:7.1f}{'!' if name != 'torch' and each > limit else ''}")
        case = {"function": "tiny solve", "dtype": "float32", "n": 4, "k": 1, "seconds": seconds}
        met = seconds["ours"] <= limit if "torch" in seconds else None
        self.cases.append(case | {"wrong": wrong, "failed": {}, "met": met})

    def print_verdicts(self):
        verdicts = [case["met"] for case in self.cases]
        print(
            f"\n[{self.elapsed():.0f} s] Of {len(verdicts)} cases, {verdicts.count(False)} miss "
            f"their targets and {verdicts.count(None)} are unjudged"
        )
        if missed := [c["cell"] for c in self.cases if c["met"] is False and "cell" in c]:
            print("Missed: --cells", *missed)
        if self.untimed:
            print(f"Out of time for {len(self.untimed)} more, from {self.untimed[0]} on")

    def print_troubles(self):
        """Returns whether any is ours."""
        troubles = {}
        for case in self.cases:
            for name, trouble in (
                dict.fromkeys(case["wrong"], "inaccurate") | case["failed"]
            ).items():
                key = name, case["function"], trouble
                troubles.setdefault(key, []).append(f"{case['dtype']} {case['n']}")
        for (name, function, trouble), places in troubles.items():
            print(f"{name} {function} ({', '.join(places)}): {trouble}")
        return any(name.startswith("ours") for name, _, _ in troubles)


def parse_cells(word):
    functions, dtypes, sizes = (part.split(",") for part in word.split(":"))
    cells = [*itertools.product(functions, dtypes, map(int, sizes))]
    for function, dtype, n in cells:
        if n not in SIZES or not section_of(function, dtype, n):
            raise argparse.ArgumentTypeError(f"no target covers {function}:{dtype}:{n}")
    return cells


def parse_arguments(words=None):
    installed, sections = measuring.installed(PEERS), ["tiny", *SECTIONS]
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--sections", nargs="+", choices=sections, default=sections)
    parser.add_argument(
        "--functions", nargs="+", choices=FUNCTIONS, default=FUNCTIONS, metavar="NAME"
    )
    parser.add_argument("--dtypes", nargs="+", choices=DTYPES, default=DTYPES)
    parser.add_argument("--sizes", nargs="+", type=int, choices=SIZES, metavar="N")
    parser.add_argument("--cells", nargs="+", type=parse_cells, default=[], metavar="NAME:DTYPE:N")
    parser.add_argument("--peers", nargs="*", choices=installed, default=installed)
    parser.add_argument("--no-peers", dest="peers", action="store_const", const=[])
    parser.add_argument("--rounds", type=int, choices=range(1, 100), metavar="N")
    parser.add_argument("--json", type=Path, help="also write every time to this file")
    parser.add_argument("--seconds", type=float, default=math.inf, help="start no case after this")
    arguments = parser.parse_args(words)
    arguments.cells = [*itertools.chain(*arguments.cells)]
    return arguments


def run(arguments):
    """Returns whether a call of ours failed or was wrong."""
    benchmark = Benchmark(arguments)
    benchmark.prepare()
    measuring.print_setting(benchmark.contest.bandwidth, [*benchmark.contest.libraries][1:])
    print("'lead' is our speed over the best peer's, whose initial follows.")
    print("! marks a missed target, and ? one with no peer to judge it by.")
    try:
        benchmark.print_sections()
    finally:
        benchmark.save()
        benchmark.print_verdicts()
        has_trouble = benchmark.print_troubles()
    return has_trouble


if __name__ == "__main__":
    sys.stdout.reconfigure(line_buffering=True)
    arguments = parse_arguments()
    sys.exit(run(arguments) if sk.is_available() else "this benchmark needs a GPU")
