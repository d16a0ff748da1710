"""A call without its data, which is what a framework records."""

import enum
import functools
import itertools
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from skcuda_c._array.arguments import Array, Function
from skcuda_c._frameworks.derivatives import RULES
from skcuda_c._fuse.function import Cores, Fused, frozen
from skcuda_c._fuse.loops import Tree, leaves, map_leaves
from skcuda_c._fuse.signature import Signature

FUSED_KEYWORDS = ("out", "status")


class Place(enum.Enum):
    OPERAND = enum.auto()


class Untraceable(TypeError, NotImplementedError):
    """On the second of these types, torch.compile runs the call outside its graph."""


_by_call: dict[Any, "Operation"] = {}
_by_key: dict[str, "Operation"] = {}  # compiled programs name them, so they are never dropped
_serials = itertools.count()


def _fused(function: Function, name: str, ranks: Sequence[int]) -> Fused:
    function.__name__ = name
    axes = (",".join(f"n{i}_{axis}" for axis in range(rank)) for i, rank in enumerate(ranks))
    return Fused(function, Signature(",".join(f"({each})" for each in axes)))


class Operation:
    """A generalized ufunc: any axes of an operand before those of its core are a stack's.

    `arguments` is a pair of positional and keyword arguments, with a Place for each operand.
    `keywords` has those of FUSED_KEYWORDS that the function takes. Unless the function itself
    `broadcasts` over such a stack, a formula does it.
    """

    def __init__(
        self,
        function: Function,
        arguments: Tree,
        cores: Cores,
        keywords: Collection[str],
        broadcasts: bool,
    ) -> None:
        self.function, self.arguments = function, arguments
        self.keywords, self.broadcasts = keywords, broadcasts
        self.name = function.__name__.lstrip("_")
        self.ranks = [len(shape) for shape, _ in cores]
        self.dtypes = [dtype for _, dtype in cores]
        self.gives_status = "status" in keywords and bool(arguments[1].get("status"))

        def for_one_item(*items: Array) -> Any:
            answer = self._call(items)
            self.structure = map_leaves(lambda _: Place.OPERAND, answer)
            self.results = [(x.shape, x.dtype) for x in leaves(answer)]
            return tuple(leaves(answer))

        self.formula = _fused(for_one_item, self.name, self.ranks)
        try:
            self.formula._formula(cores, None)  # which checks the call, and describes its results
        except TypeError as error:
            raise Untraceable(
                f"{self.name} cannot be traced with these arguments: {error}"
            ) from None
        self.rule = RULES.get((function, len(self.results) - self.gives_status))

        # A framework caches what it has compiled under this text, also for other processes.
        self.key = f"{self.name} {next(_serials)} {arguments} {cores} {self.results}"
        _by_key[self.key] = self

    def _call(self, operands: Sequence[Array], **more: Any) -> Any:
        rest = iter(operands)
        args, kwargs = map_leaves(lambda x: next(rest) if x is Place.OPERAND else x, self.arguments)
        return self.function(*args, **kwargs | more)

    def _needs_formula(self, operands: Sequence[Array]) -> bool:
        return not self.broadcasts and any(map(len, self.stacks(operands)))

    def stacks(self, operands: Sequence[Array]) -> list[Any]:
        return [x.shape[: x.ndim - rank] for x, rank in zip(operands, self.ranks, strict=True)]

    def run(self, operands: Sequence[Array]) -> list[Array]:
        return leaves(
            self.formula(*operands) if self._needs_formula(operands) else self._call(operands)
        )

    def run_into(self, operands: Sequence[Array], targets: Sequence[Array]) -> None:
        """An item that fails is NaN, and raises nothing, if the function has a status."""
        if self._needs_formula(operands):
            self.formula(*operands, out=tuple(targets), status="status" in self.keywords)
            return
        options = {"out": tuple(targets[: len(targets) - self.gives_status]), "status": True}
        answer = self._call(operands, **{name: options[name] for name in self.keywords})
        for target, result in zip(targets, leaves(answer), strict=False):
            if result is not target:
                target[...] = result

    def saved(self, operands: Sequence[Array], results: Sequence[Array]) -> list[Array]:
        """What the derivative reads."""
        if not self.rule:
            return []
        values = [*operands[: self.rule.operands], *results]
        return list(itertools.compress(values, self.rule.reads))

    @functools.cache  # noqa: B019
    def derivative(
        self, needed: tuple[bool, ...], given: tuple[bool, ...], conjugates: bool
    ) -> Fused:
        """It takes what was saved and the results' gradients that are `given`. For each item of the
        whole stack, it gives those of the operands that are `needed`."""
        rule = self.rule
        if not rule or any(needed[rule.operands :]):
            raise NotImplementedError(
                f"skcuda_c has no derivative for this call of {self.name}; use the framework's own"
                " function, or stop the gradient before the call"
            )
        options = {name: x for name, x in self.arguments[1].items() if name in rule.options}
        turn = np.conj if conjugates else lambda x: x

        def gradients(*items: Array) -> Any:
            rest = iter(items)
            values = [next(rest) if is_read else None for is_read in rule.reads]
            values += [turn(next(rest)) if is_given else None for is_given in given[: rule.results]]
            found = zip(leaves(rule.formula(*values, **options)), self.dtypes, strict=False)
            return tuple(
                (turn(g) if dtype.kind == "c" else g.real).astype(dtype)
                for g, dtype in itertools.compress(found, needed)
            )

        ranks = [len(shape) for shape, _ in self.results]
        ranks = [*self.saved(self.ranks, ranks), *itertools.compress(ranks, given)]
        return _fused(gradients, f"the gradient of {self.name}", ranks)


def operation_for(function: Function, arguments: Tree, cores: Cores, *traits: Any) -> Operation:
    key = function, frozen("", arguments), cores
    if key not in _by_call:
        own = map_leaves(lambda x: x.copy() if isinstance(x, np.ndarray) else x, arguments)
        _by_call[key] = Operation(function, own, cores, *traits)
    return _by_call[key]


def operation_named(key: str) -> Operation:
    if key not in _by_key:
        raise LookupError(
            "a program that calls skcuda_c runs only in the process that has traced it, and this"
            f" one has not traced {key}"
        )
    return _by_key[key]
