"""Prints the JSON of bench_matmul.py as reStructuredText tables, with a verdict on each target.

Usage: python tests/benchmarks/matmul_report.py FILE
"""

import json
import statistics
import sys
from pathlib import Path
from typing import NamedTuple

from matmul_calls import LAUNCH, NO_CONTEXT, PYTORCH

from skcuda_c._bench.layouts import LARGEST_SIDE, LAYOUTS
from skcuda_c._bench.report import (
    OURS,
    lead,
    peers,
    percent,
    remarks,
    setting,
    share,
    shares_table,
    table,
    title,
)

PEER_ROWS = {"CuPy, PyTorch": ["cupy", "torch"], "JAX": ["jax"]}
FIRST_CALL_MILLISECONDS = {"compiled": 500, "from the disk cache": 10}
WORST_SHOWN = 12


class Verdict(NamedTuple):
    """`figures` maps each case to its figure, which must not fall below the limit, or pass it."""

    target: str
    limit: float
    figures: dict[str, float]
    is_upper_limit: bool = False

    @property
    def misses(self):
        sign = -1 if self.is_upper_limit else 1
        return [name for name, x in self.figures.items() if sign * x < sign * self.limit]

    def row(self):
        target = f"{self.target} {'<=' if self.is_upper_limit else '>='} {self.limit:.3g}"
        if not self.figures:
            return target, "n/a", "n/a", "not judged"
        worst = (max if self.is_upper_limit else min)(self.figures, key=self.figures.get)
        missed = f"MISSED in {len(self.misses)} of {len(self.figures)}"
        return target, f"{self.figures[worst]:.4g}", worst, missed if self.misses else "met"


def of_kind(report, kind):
    return [case for case in report["cases"] if case["kind"] == kind]


def percentages(cases):
    """A call that failed, or was wrong, reaches nothing. A shape may be drawn twice."""
    figures = {}
    for case in cases:
        name = title(case)
        while name in figures:
            name += " again"
        figures[name] = 100 * (share(case) or 0)
    return figures


def leads(report, cases):
    return {title(case): lead(report, case) or 0 for case in cases if share(case, peers(report))}


def geometric_mean(cases):
    shares = [share(case) for case in cases]
    return statistics.geometric_mean(shares) if all(shares) else 0


def by_dtype(cases):
    dtypes = dict.fromkeys(case["dtype"] for case in cases)
    return {dtype: [case for case in cases if case["dtype"] == dtype] for dtype in dtypes}


def squares(report, cases):
    sizes = sorted({case["shape"][-1] for case in cases})
    rows = [["n", *sizes]]
    for dtype, some in by_dtype(cases).items():
        for name, libraries in ({OURS: [OURS]} | PEER_ROWS).items():
            if set(libraries) & set(report["versions"]):
                shares = {case["shape"][-1]: share(case, libraries) for case in some}
                rows.append([f"{dtype}: {name}", *(percent(shares.get(n)) for n in sizes)])
    small = [case for case in cases if case["shape"][-1] <= LARGEST_SIDE]
    large = [case for case in cases if case not in small]
    return ["Squares, in % of the floor:", table(rows)], [
        Verdict("squares to n = 32, %", 90, percentages(small)),
        Verdict("larger squares, %", 75, percentages(large)),
        Verdict("squares over the best peer", 0.97, leads(report, cases)),
    ]


def hard(report, cases):
    real = [case for case in cases if not case["dtype"].startswith("complex")]
    return ["Hard shapes:", shares_table(report, cases)], [
        Verdict("hard real shapes, %", 60, percentages(real)),
        Verdict("hard shapes over the best peer", 0.97, leads(report, cases)),
    ]


def drawn(report, cases):
    def summary(cases):
        least = min((share(case) or 0 for case in cases), default=None)
        return f"{percent(geometric_mean(cases))} / {percent(least)}" if cases else "n/a"

    groups = by_dtype(cases) | {"all": cases}
    rows = [["layout", *groups]]
    for layout in LAYOUTS:
        cells = ([c for c in some if c["name"].startswith(layout)] for some in groups.values())
        rows.append([layout, *map(summary, cells)])
    rows.append(["all", *map(summary, groups.values())])
    worst = sorted(cases, key=lambda case: share(case) or 0)[:WORST_SHOWN]
    means = {name: 100 * geometric_mean(some) for name, some in groups.items()}
    return [
        f"Random shapes from seed {report['seed']}, in % of the floor. Geometric mean / least:",
        table(rows),
        table([["The slowest", "%", "routine"], *map(slow_row, worst)]),
    ], [
        Verdict("random, geometric mean, %", 90, means),
        Verdict("random, each, %", 70, percentages(cases)),
    ]


def slow_row(case):
    return title(case), percent(share(case)), case.get("routine", "n/a")


def chains(report, cases):
    return ["Chains:", shares_table(report, cases)], [Verdict("chains, %", 85, percentages(cases))]


def calls(_, seconds):
    callers = next(iter(seconds.values()))
    rows = [[name, *(f"{1e6 * each[name]:.2f}" for each in seconds.values())] for name in callers]

    def ratios(other):
        return {
            dtype + name.removeprefix(OURS): each[name] / each[other]
            for dtype, each in seconds.items()
            for name in (OURS, NO_CONTEXT)
            if other in each
        }

    return ["One call on 16 products of 4 x 4:", table([["microseconds", *seconds], *rows])], [
        Verdict("a call over a launch", 1.3, ratios(LAUNCH), is_upper_limit=True),
        Verdict("a call over torch.bmm", 1 / 3, ratios(PYTORCH), is_upper_limit=True),
    ]


def first_calls(_, runs):
    columns, verdicts = [], []
    for name, run in runs.items():
        times = {shape: 1e3 * call["seconds"] for shape, call in run["shapes"].items()}
        columns.append(
            {
                f"median of {len(times)} new shapes": statistics.median(times.values()),
                "worst of them": max(times.values()),
                **{step: 1e3 * seconds for step, seconds in run["once"].items()},
            }
        )
        if name != "compiled":  # cuBLAS loads its kernels itself
            times = {s: times[s] for s in times if run["shapes"][s]["route"] != "cublas"}
        limit = FIRST_CALL_MILLISECONDS[name]
        verdicts.append(Verdict(f"first call {name}, ms", limit, times, is_upper_limit=True))
    rows = [[row, *(f"{column[row]:.1f}" for column in columns)] for row in columns[0]]
    return ["First calls:", table([["milliseconds", *runs], *rows])], verdicts


def judge(report):
    """The paragraphs and the verdicts of the sections that were run."""
    sections = {
        squares: of_kind(report, "square"),
        hard: of_kind(report, "hard"),
        drawn: of_kind(report, "drawn"),
        chains: of_kind(report, "chain"),
        calls: report.get("calls"),
        first_calls: report.get("first"),
    }
    parts = [section(report, figures) for section, figures in sections.items() if figures]
    return [x for part in parts for x in part[0]], [x for part in parts for x in part[1]]


def text(report):
    paragraphs, verdicts = judge(report)
    summary = table([["target", "worst", "in", "verdict"], *(each.row() for each in verdicts)])
    unfinished = [f"{step} is unfinished: {why}" for step, why in report["unfinished"].items()]
    return "\n\n".join([setting(report), *paragraphs, summary, remarks(report), *unfinished])


if __name__ == "__main__":
    print(text(json.loads(Path(sys.argv[1]).read_text())) if sys.argv[1:] else __doc__)
