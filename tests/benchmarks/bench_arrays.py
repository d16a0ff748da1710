"""The array functions on stacks of small matrices, beside the floor, PyTorch and CuPy.

Each library evaluates the same expression on the same memory, and our result is compared with the
first peer's. `a` and `b` are stacks of n x n, `v` has a row for each matrix, `s` a number, and `w`
is one row. `order` is a permutation of the stack, and `picks` has a random column for each element.
Half of the matrices are `chosen`, and `mask` holds for half of the elements.

Exits with 1 if a result is wrong.
"""

import argparse
import importlib
import statistics
import sys
from typing import NamedTuple

import measuring
import numpy as np

import skcuda_c as sk
from skcuda_c._bench import timing
from skcuda_c._bench.arena import random_values


class Case(NamedTuple):
    expression: str
    torch: str = ""  # where it has other names
    cupy: str = ""


def for_axes(ours, torch="", cupy="", axes=(-1, -2, 0)):
    return [Case(*(text.format(axis) for text in (ours, torch, cupy))) for axis in axes]


EVERY_AXES = -1, -2, (1, 2), 0, (0, 1), (0, 2), (0, 1, 2)
SECTIONS = {
    "elementwise": [
        *map(Case, ["a + b", "2 * a", "xp.exp(a)", "a**2", "a > b", "xp.where(mask, a, b)"]),
        Case("a + a.mT", cupy="a + a.swapaxes(1, 2)"),
        Case("a + b.mT", cupy="a + b.swapaxes(1, 2)"),
        Case("2 * a.mT", cupy="2 * a.swapaxes(1, 2)"),
        *map(Case, ["a * v[:, None, :]", "a * v[:, :, None]", "a / s", "a * w"]),
    ],
    "reductions": [
        *for_axes("a.sum({})", axes=EVERY_AXES),
        *for_axes("a.max({})", "a.amax({})", axes=[-1, (1, 2), 0]),
        *for_axes("a.argmax({})", axes=[-1, -2, 0]),
        *for_axes("a.var({})", "a.var({}, correction=0)", axes=[-1, (1, 2), 0]),
        Case("a.mT.mean(-1)", cupy="a.swapaxes(1, 2).mean(-1)"),
    ],
    "gathers": [
        *map(Case, ["a[order]", "a[:, order_of_rows]", "a[:, :, order_of_rows]"]),
        *map(Case, ["a[chosen]", "a[mask]"]),
        Case("xp.take_along_axis(a, picks, -1)", "a.gather(-1, picks)"),
    ],
    "sorts": [
        *for_axes("xp.sort(a, {})", "a.sort(dim={}, stable=True).values"),
        *for_axes("xp.argsort(a, {})", "a.argsort(dim={}, stable=True)", axes=[-1]),
        Case("xp.sort(a.ravel())", "a.ravel().sort(stable=True).values"),
        Case("xp.argsort(a.ravel())", "a.ravel().argsort(stable=True)"),
    ],
    "scans": [*for_axes("a.cumsum({})"), Case("a.ravel().cumsum(0)")],
}
# The least share of the floor, and the least speed beside PyTorch or else the better peer.
TARGETS = {"elementwise": (0.8, 0.95), "reductions": (0.8, 0.95)}
OTHER_TARGET = 0, 0.7
SLACK = 0.95


def make_operands(rng, n, dtype, size):
    count = size // (n * n * np.dtype(dtype).itemsize)
    a, b = (random_values(rng, count * n * n, dtype).reshape(count, n, n) for _ in range(2))
    return {
        "a": a,
        "b": b,
        "v": 2 + b[:, 0],
        "s": 2 + b[:, :1, :1],
        "chosen": b[:, 0, 0].real > 0,
        "w": b[0, 0].copy(),
        "mask": b.real > 0,
        "order": sk.asarray(rng.permutation(count)),
        "order_of_rows": sk.asarray(rng.permutation(n)),
        "picks": (abs(b.real) * 1000).astype("int64") % n,
    }


def compulsory_bytes(code, operands, result):
    named = (operands[name] for name in code.co_names if name in operands and name != "xp")
    return result.nbytes + sum(x.nbytes for x in named)


def is_right(ours, theirs):
    theirs = sk.asarray(theirs)
    if ours.dtype.kind not in "fc":
        return ours.shape == theirs.shape and bool((ours == theirs).all())
    tolerance = 10 * sk.finfo(ours).eps ** 0.5  # a peer may add a long line term by term
    return bool(abs(ours - theirs).max() <= tolerance * abs(theirs).max())


def run_case(case, spaces, bandwidth):
    """The share of the floor, the seconds of each library, and whether ours is right."""
    codes = {
        name: compile(getattr(case, name, "") or case.expression, "", "eval") for name in spaces
    }
    calls = {name: lambda name=name: eval(codes[name], spaces[name]) for name in spaces}
    ours, peer = calls["ours"](), [*calls][1]
    floor = compulsory_bytes(codes["ours"], spaces["ours"], ours) / bandwidth
    right = is_right(ours, calls[peer]())
    del ours
    timers = {name: timing.timer(timing.Contender(call)) for name, call in calls.items()}
    seconds = timing.interleave(timers, rounds=3)
    return floor / seconds["ours"], seconds, right


def spaces_for(operands, peers):
    spaces = {"ours": {"xp": sk, **operands}}
    for name in peers:
        module = importlib.import_module(name)
        share = sk.asnumpy if module is np else module.from_dlpack
        spaces[name] = {"xp": module, **{key: share(x) for key, x in operands.items()}}
    return spaces


def report(section, label, share, seconds):
    """Prints a line, and tells whether its targets are met."""
    least_share, least_ratio = TARGETS.get(section, OTHER_TARGET)
    ratios = {name: each / seconds["ours"] for name, each in seconds.items() if name != "ours"}
    ratio = ratios.get("torch") if section in TARGETS else None
    is_met = share >= SLACK * least_share and (ratio or min(ratios.values())) >= SLACK * least_ratio
    beside = "".join(f" {name} {each:6.2f}x" for name, each in ratios.items())
    print(
        f"{label:52}{1e3 * seconds['ours']:8.3f} ms {share:4.0%}{beside}",
        "" if is_met else "MISSED",
    )
    return is_met


def time_tiny_calls():
    a = sk.ones((16, 4, 4))
    calls = {
        "a @ a": lambda: a @ a,
        "a + a": lambda: a + a,
        "2 * a": lambda: 2 * a,
        "a.sum(-1)": lambda: a.sum(-1),
    }
    contenders = {name: (call, measuring.wait_for_device) for name, call in calls.items()}
    for name, each in measuring.medians(contenders, dict.fromkeys(calls, 200), rounds=41).items():
        print(f"a tiny {name:10}{1e6 * each:6.2f} us")


def main(words=None):
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--sections", nargs="+", choices=SECTIONS, default=[*SECTIONS])
    parser.add_argument("--sizes", nargs="+", type=int, default=[3, 6, 16, 32], metavar="N")
    parser.add_argument("--dtypes", nargs="+", default=["float32", "float64"])
    parser.add_argument("--bytes", type=int, default=1 << 30, help="of a stack")
    parser.add_argument("--peers", nargs="+", default=["torch", "cupy"])
    arguments = parser.parse_args(words)
    rng = np.random.default_rng(0)
    bandwidth = measuring.copy_bandwidth(2 * arguments.bytes)
    measuring.print_setting(bandwidth, arguments.peers)
    time_tiny_calls()
    shares, missed, wrong = {section: [] for section in arguments.sections}, 0, []
    for dtype in arguments.dtypes:
        for n in arguments.sizes:
            spaces = spaces_for(make_operands(rng, n, dtype, arguments.bytes), arguments.peers)
            for section in arguments.sections:
                for case in SECTIONS[section]:
                    label = f"{dtype} {n:3}  {case.expression}"
                    share, seconds, right = run_case(case, spaces, bandwidth)
                    shares[section].append(share)
                    missed += not report(section, label, share, seconds)
                    wrong += [] if right else [label]
    for section, each in shares.items():
        median = statistics.median(each)
        print(f"{section}: {min(each):.0%} to {max(each):.0%} of the floor, median {median:.0%}")
    print(f"{missed} of {sum(map(len, shares.values()))} missed; wrong: {wrong}")
    return int(bool(wrong))


if __name__ == "__main__":
    sys.exit(main())
