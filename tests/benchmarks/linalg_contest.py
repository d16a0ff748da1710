"""Times one case of bench_linalg.py in every library, in seconds for each matrix."""

import dataclasses
import functools
import time
from collections.abc import Callable

import linalg_work
import measuring
import numpy as np
from linalg_libraries import PEERS, Library, Ours
from linalg_work import Stack, cut, pools

import skcuda_c as sk

AIMED_SECONDS = 0.01  # for one call, or for one queue of them
ALWAYS_ENOUGH_SECONDS = 0.025
ROUNDS = 3
SIZE_ROUNDS = 9  # neighbouring sizes differ by little
NO_ROUNDS_SECONDS = 0.05  # a slower call is timed once, unless the outcome is in doubt
LEVEL = 1.05
NO_WARM_UP_SECONDS = 0.5  # a first call that is quicker may be mostly loading and allocating
NO_ROUNDS_BEHIND = 1.5
FAR_BEHIND = 2
LAST_TRIAL_SIZE = 1024  # a peer that is far behind here is not tried on anything larger
MOST_FOR_A_PEERS_EIGH = 240_000  # beyond this their workspace fills the card


@dataclasses.dataclass
class Trial:
    library: Library
    count: int
    call: Callable
    seconds: float


def run_trial(library, stack, count, is_warm):
    """Returns the trial, and its outputs. A warm library has run the function in this dtype."""
    call = library.bind(stack.function, [x[:count] for x in stack.operands])
    sk.synchronize()
    start = time.perf_counter()
    library.wait(result := call())
    seconds = time.perf_counter() - start
    if seconds < NO_WARM_UP_SECONDS or stack.n < LAST_TRIAL_SIZE or not is_warm:
        del result  # or the timed call would have to allocate
        start = time.perf_counter()
        library.wait(result := call())
        seconds = time.perf_counter() - start
    return Trial(library, count, call, seconds), library.outputs(result)


def grow(library, stack, count, most, is_warm):
    """The trial of a stack that takes long enough, or of the largest that a peer survives."""
    trial, outputs = run_trial(library, stack, count, is_warm)
    # The first trial's time bounds the part that does not grow with the stack.
    enough = min(max(library.enough_seconds, 10 * trial.seconds), ALWAYS_ENOUGH_SECONDS)
    while trial.seconds < enough and trial.count < most:
        count = min(most, int(trial.count * max(AIMED_SECONDS, 1.5 * enough) / trial.seconds))
        try:
            trial, outputs = run_trial(library, stack, count, is_warm)
        except Exception:  # each library has its own
            if isinstance(library, Ours):
                raise
            most = count // 4
    return trial, outputs


def refine(trials, rounds):
    """Seconds for each matrix, from interleaved rounds."""
    contenders = {name: (t.call, t.library.wait) for name, t in trials.items()}
    queues = {
        name: int(np.clip(AIMED_SECONDS / t.seconds, 1, measuring.QUEUED_CALLS))
        for name, t in trials.items()
    }
    for name, trial in trials.items():
        if trial.seconds < NO_ROUNDS_SECONDS:
            measuring.measure(*contenders[name], min(queues[name], 2))  # fills the allocator again
    medians = measuring.medians(contenders, queues, rounds)
    for trial in trials.values():
        trial.library.release_memory()
    return {name: medians[name] / trial.count for name, trial in trials.items()}


def beside(trial, function, dtype, n, rounds):
    """Its time and that at size n, from the same rounds: a GPU that has worked hard slows down."""
    library, most = trial.library, most_matrices(dtype, n)
    first = min(library.first_count(function, n, None), most)
    other, _ = grow(library, Stack(function, dtype, n, 1, most), first, most, True)
    return refine({"own": trial, "other": other}, rounds).values()


@functools.cache
def flop_rate(dtype):
    n = linalg_work.LARGEST
    return measuring.product_rate(*(cut(pool, n, n) for pool in pools(dtype)))


def describe(error):
    return " ".join(f"{type(error).__name__}: {error}".split())[:100]


def most_matrices(dtype, n):
    return linalg_work.POOL_BYTES // (n * n * np.dtype(dtype).itemsize)


def is_in_doubt(ours, best):
    """Whether one side is ahead, but by so little that a single call's noise could explain it."""
    return LEVEL < max(ours, best) / min(ours, best) < NO_ROUNDS_BEHIND


def scouting_calls(function, dtype, n, k, count):
    """What is tried before a call that is too large to try on a slow peer."""
    smaller = function, dtype, LAST_TRIAL_SIZE, min(k, LAST_TRIAL_SIZE), count
    return [smaller] if n > LAST_TRIAL_SIZE else []


class Contest:
    def __init__(self, rounds=None):
        """With a number of rounds, even the slowest calls get them."""
        self.rounds = rounds
        self.bandwidth = measuring.copy_bandwidth(2 * linalg_work.POOL_BYTES)
        self.libraries = {"ours": Ours()}
        self.hopeless, self.tried, self.warm = set(), set(), set()

    def invite(self, peers):
        for name in (name for name in PEERS if name in peers):
            try:
                self.libraries[name] = PEERS[name]()
            except Exception as error:
                print(f"{name} is left out: {describe(error)}")

    def prepare(self, name, function, dtype, n, k, count):
        """Compiles what a case will need first. Any error recurs when it is timed."""
        library = self.libraries[name]
        if function in library.forms:
            n = min(n, library.largest_prepared(function))
            first = min(library.first_count(function, n, count), count or most_matrices(dtype, n))
            library.prepare(function, Stack(function, dtype, n, min(k, n), first).operands)

    def run(self, function, dtype, n, k, count=None, next_size=None, is_alone=False):
        """Without a count, each library gets as many matrices as suit it.

        With a next size, our time is set beside our own at that size, and not beside the peers'.
        """
        for call in scouting_calls(function, dtype, n, k, count):
            if call[:4] not in self.tried:
                self.run(*call)
        self.tried.add((function, dtype, n, k))
        case = {"function": function, "dtype": dtype, "n": n, "k": k, "seconds": {}}
        case |= {"wrong": [], "failed": {}, "left out": []}
        if next_size:
            case["next"] = np.nan
        likeness = function, min(n, LAST_TRIAL_SIZE), k > 1
        stack = functools.cache(
            lambda: Stack(function, dtype, n, k, count or most_matrices(dtype, n))
        )
        trials = {}
        for name, library in self.libraries.items():
            if name != "ours" and (is_alone or next_size or (name, likeness) in self.hopeless):
                case["left out"].append(name)
            elif function in library.forms:
                try:
                    trials[name] = self.enter(name, stack(), count, case)
                    library.release_memory()
                except Exception as error:  # one failure must not cost the rest of a long run
                    case["failed"][name] = describe(error)

        seconds = {name: trial.seconds / trial.count for name, trial in trials.items()}
        best = min((seconds[name] for name in seconds if name != "ours"), default=np.inf)
        bar = FAR_BEHIND * best
        self.hopeless |= {(name, likeness) for name in seconds if seconds[name] > bar}
        repeats_all = self.rounds or is_in_doubt(seconds.get("ours", 1), best)
        slowest = np.inf if repeats_all else NO_ROUNDS_SECONDS
        repeated = {
            name: trial
            for name, trial in trials.items()
            if trial.seconds < slowest
            and (name == "ours" or seconds[name] < NO_ROUNDS_BEHIND * best)
        }
        try:
            if not next_size:
                seconds |= refine(repeated, self.rounds or ROUNDS)
            elif trials:
                seconds["ours"], case["next"] = beside(
                    trials["ours"], function, dtype, next_size, self.rounds or SIZE_ROUNDS
                )
        except Exception as error:
            case["failed"]["ours" if next_size else "rounds"] = describe(error)
        return case | {"seconds": seconds, "counts": {name: trials[name].count for name in trials}}

    def enter(self, name, stack, count, case):
        """Finds a library's count, and notes in the case whether its result is right."""
        library, most = self.libraries[name], len(stack.a)
        if name != "ours" and stack.function == "eigh" and not count:
            most = min(most, MOST_FOR_A_PEERS_EIGH)
        first = min(library.first_count(stack.function, stack.n, count), most)
        use = name, stack.function, stack.dtype
        trial, outputs = grow(library, stack, first, most, use in self.warm)
        self.warm.add(use)
        # The largest checks take seconds, and a peer has had one at the size before.
        if (name == "ours" or stack.n <= LAST_TRIAL_SIZE) and not stack.is_right(outputs):
            case["wrong"].append(name)
        if name == "ours":
            traffic = sum(x.nbytes / len(x) for x in (*stack.operands, *outputs))
            arithmetic = stack.flops_per_matrix() / flop_rate(stack.dtype.name)
            case["floor"] = max(traffic / self.bandwidth, arithmetic)
        return trial
