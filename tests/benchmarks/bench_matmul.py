"""Products against their targets, beside the floor, CuPy, PyTorch and JAX in one run.

  squares  contiguous stacks of n x n matrices
  hard     float16, odd sizes, and small results of long sums; or the --cells that are given
  random   60 seeded shapes, six in each of ten layouts
  chains   F P F^T + Q and the Galerkin update, through matmul_chain
  calls    one tiny product, beside an empty kernel launched from C, and torch.bmm
  first    the first call of a new shape, compiled and then from the disk cache

docs/internals/benchmarks.rst has the method. Exits with 1 if a call of ours fails or is wrong.
"""

import argparse
import json
import random
import sys
import time
from pathlib import Path

import matmul_calls
import matmul_first_calls
import matmul_report

import skcuda_c as sk
from skcuda_c._bench import cases, command, layouts, report
from skcuda_c._bench.arena import Arena
from skcuda_c._bench.contest import Contest, noting_failure

SECTIONS = ["squares", "hard", "random", "chains", "calls", "first"]
SIZES = [2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 128]
KALMAN_SIZES = [4, 6, 8]
HARD_CELLS = """
    float16:24x24x24 float16:32x32x32 float16:47x47x47 float16:101x101x101 float32:77x53x91
    float32:101x101x101 complex64:81x29x121 float32:3x300x3 float64:6x1000x6
"""


def cell(text):
    dtype, shape = text.split(":")
    m, k, n = map(int, shape.split("x"))
    return dtype, (m, k, n)


class Benchmark:
    def __init__(self, arguments):
        self.arguments, self.start = arguments, time.perf_counter()
        self.contest = Contest(arguments.peers, arguments.traffic)
        self.report = self.contest.report
        self.report |= {"seed": arguments.seed, "unfinished": {}}

    def save(self):
        if self.arguments.json:
            self.arguments.json.write_text(json.dumps(self.report))

    def step(self, name, function, *arguments):
        with noting_failure(self.report["unfinished"], name):
            function(*arguments)
            sk.synchronize()
        self.save()
        print(f"[{time.perf_counter() - self.start:3.0f} s] {name}", file=sys.stderr)

    def measure_stacks(self, dtype):
        arguments, arena = self.arguments, Arena(dtype, self.contest.traffic)
        against_peers, alone = [], []
        sections = set(arguments.sections) & (
            set(SECTIONS) if dtype in arguments.dtypes else {"hard"}
        )
        if "hard" in sections:
            against_peers += [cases.hard(arena, *x) for its, x in arguments.cells if its == dtype]
        if "squares" in sections:
            against_peers += [cases.square(arena, n) for n in arguments.sizes]
        if "chains" in sections:
            against_peers += [cases.kalman(arena, n) for n in KALMAN_SIZES]
            against_peers += [cases.galerkin(arena)]
        if "random" in sections:
            draws = layouts.draw(arguments.seed)
            draws = [draw for draw in draws if draw.dtype == dtype or not arguments.in_turn]
            alone += [cases.drawn(arena, draw) for draw in draws]
        for _ in self.contest.run(arena, against_peers, alone):
            self.save()

    def measure_calls(self):
        pytorch = self.contest.peers.get("torch")
        self.report["calls"] = matmul_calls.measure(self.arguments.dtypes, pytorch)

    def measure_first_calls(self):
        arguments = self.arguments
        self.report["first"] = matmul_first_calls.measure(
            arguments.seed, self.contest.traffic, arguments.dtypes
        )

    def run(self):
        """Returns whether all of it ran, and our results were right."""
        sections = set(self.arguments.sections)
        self.step("start", sk.synchronize)
        if "calls" in sections:
            self.step("calls", self.measure_calls)
        if "first" in sections:
            self.step("first", self.measure_first_calls)
        dtypes = [*self.arguments.dtypes] if sections & {"squares", "random", "chains"} else []
        dtypes += [dtype for dtype, _ in self.arguments.cells if "hard" in sections]
        for dtype in dict.fromkeys(dtypes):
            self.step(dtype, self.measure_stacks, dtype)
        print(matmul_report.text(self.report))
        return report.is_sound(self.report) and not self.report["unfinished"]


def parse_arguments(words=None):
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--sections", nargs="+", choices=SECTIONS, default=SECTIONS)
    command.add_choices(parser, SIZES, layouts.DTYPES)
    cells = [*map(cell, HARD_CELLS.split())]
    add("--cells", nargs="+", type=cell, default=cells, metavar="DTYPE:MxKxN", help="of `hard`")
    add("--seed", type=int, default=random.randrange(10**6), help="by default, a fresh one")
    add("--in-turn", action="store_true", help="run each random shape in one dtype, not in all")
    add("--traffic", type=int, metavar="BYTES", help="of a case; 1.5 GiB if the card has room")
    add("--json", type=Path, help="write every figure to this file, as the run goes")
    return parser.parse_args(words)


if __name__ == "__main__":
    arguments = parse_arguments()
    sys.exit(not Benchmark(arguments).run() if sk.is_available() else command.NO_GPU)
