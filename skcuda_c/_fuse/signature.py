"""Signatures such as "(m,n),(n)->(m)", which name the axes of one item."""

import re
from collections.abc import Sequence
from typing import TypeAlias

Core: TypeAlias = tuple[str, ...]
Shape: TypeAlias = tuple[int, ...]

MOST_AXES = 12
_LENGTH = r"(?:[^\W\d]\w*|[0-9]+)"
_CORE = rf"\((?:{_LENGTH}(?:,{_LENGTH})*,?)?\)"
_CORES = rf"{_CORE}(?:,{_CORE})*"


def _cores(text: str) -> list[Core]:
    return [tuple(re.findall(_LENGTH, each)) for each in re.findall(_CORE, text)]


class Signature:
    def __init__(self, text: str) -> None:
        if not isinstance(text, str):
            raise TypeError(f'fuse needs a signature, as in @fuse("(n,n),(n)"), not {text!r}')
        parts = re.fullmatch(rf"({_CORES})(?:->({_CORES}))?", re.sub(r"\s", "", text))
        if not parts:
            raise ValueError(
                f'{text!r} is no signature; write the axes of each argument, as in "(m,n),(n),()",'
                ' and perhaps those of the results after "->"'
            )
        self.text = text
        self.arguments = _cores(parts[1])
        self.results = _cores(parts[2]) if parts[2] else None
        if any(len(core) > MOST_AXES for core in self.arguments):
            raise ValueError(f"an item has at most {MOST_AXES} axes")

    def match(self, name: str, arguments: Sequence[Shape], results: Sequence[Shape] = ()) -> None:
        """Raises unless the items of the arguments, and of any results, have such shapes."""
        rows = [("argument", self.arguments, arguments)]
        rows += [("result", self.results, results)] if results and self.results else []
        lengths: dict[str, int] = {}
        for role, cores, shapes in rows:
            if len(cores) != len(shapes):
                raise ValueError(
                    f"{name} has {len(shapes)} {role}s, but its signature {self.text} has"
                    f" {len(cores)}"
                )
            for place, (core, shape) in enumerate(zip(cores, shapes, strict=True), 1):
                wanted = tuple(
                    int(axis) if axis.isdigit() else lengths.setdefault(axis, length)
                    for axis, length in zip(core, shape, strict=False)
                )
                if len(core) != len(shape) or wanted != shape:
                    known = [f"{axis} = {lengths[axis]}" for axis in lengths if axis in core]
                    where = f", where {' and '.join(known)}" if len(core) == len(shape) else ""
                    raise ValueError(
                        f"{name}: an item of {role} {place} has shape {shape}, but the signature"
                        f" says ({','.join(core)}){where if known else ''}"
                    )
