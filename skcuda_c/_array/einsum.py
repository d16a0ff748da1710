"""Einstein's summation, as diagonals, sums and products."""

import collections
import math
import re
import string
from typing import Any, NamedTuple

import numpy as np

from skcuda_c import _core
from skcuda_c._array.arguments import Array, composed, documented, stored
from skcuda_c._core import DeviceArray

__all__ = ["einsum"]

LETTERS = string.ascii_uppercase + string.ascii_lowercase
Label = str | int  # a letter, or the place of a broadcast axis, counted from the end


class _Term(NamedTuple):
    array: DeviceArray
    labels: list[Label]

    def arranged(self, labels: list[Label]) -> DeviceArray:
        """It has an axis of one entry for each label that it lacks."""
        order = [self.labels.index(each) for each in labels if each in self.labels]
        key = [slice(None) if each in self.labels else None for each in labels]
        return self.array.transpose(order)[(*key, ...)]

    def summed(self, wanted: set[Label]) -> "_Term":
        axes = tuple(i for i, each in enumerate(self.labels) if each not in wanted)
        array = _core.sum(self.array, axes, self.array.dtype) if axes else self.array
        return _Term(array, [each for each in self.labels if each in wanted])


def _labels(text: str, ndim: int) -> list[Label]:
    before, dots, after = text.partition("...")
    spare = ndim - len(before + after)
    if spare < 0 or (spare and not dots):
        raise ValueError(f"einsum: the subscripts {text!r} do not fit an array of {ndim} axes")
    return [*before, *range(-spare, 0), *after]


def _without_repeats(x: DeviceArray, labels: list[Label]) -> _Term:
    for last, label in reversed(list(enumerate(labels))):
        if (first := labels.index(label)) < last:
            if x.shape[first] != x.shape[last]:
                raise ValueError(f"einsum: the axes {label!r} of shape {x.shape} differ in length")
            others = [each for i, each in enumerate(labels) if i not in (first, last)]
            return _without_repeats(x.diagonal(0, first, last), [*others, label])
    return _Term(x, labels)


def _result_labels(text: str | None, terms: list[list[Label]]) -> list[Label]:
    counts = collections.Counter(label for labels in terms for label in labels)
    spare = sum(isinstance(label, int) for label in counts)
    if text is None:
        return [*range(-spare, 0), *(each for each in LETTERS if counts[each] == 1)]
    if spare and "..." not in text:
        raise ValueError(
            "einsum: the operands have more axes than letters, so the result needs ..."
        )
    labels = _labels(text, len(text.replace("...", "")) + spare)
    if len(set(labels)) < len(labels) or not counts.keys() >= set(labels):
        raise ValueError(f"einsum: each letter of {text!r} must be an operand's, and appear once")
    return labels


def _multiply(a: _Term, b: _Term, wanted: set[Label], lengths: dict[Label, int]) -> _Term:
    common = [each for each in a.labels if each in b.labels]
    stack, inner = ([each for each in common if (each in wanted) == kept] for kept in (True, False))
    rows, columns = ([each for each in x.labels if each not in common] for x in (a, b))
    labels = stack + rows + columns
    if not inner:
        return _Term(a.arranged(labels) * b.arranged(labels), labels)

    def matrices(x: _Term, *groups: list[Label]) -> DeviceArray:
        sizes = [math.prod(lengths[each] for each in group) for group in groups]
        shape = (*(lengths[each] for each in stack), *sizes)
        return x.arranged(stack + groups[0] + groups[1]).reshape(shape)

    product = _core.matmul(matrices(a, rows, inner), matrices(b, inner, columns))
    return _Term(product.reshape([lengths[each] for each in labels]), labels)


def _contract(terms: list[_Term], result: set[Label], lengths: dict[Label, int]) -> _Term:
    """Two at a time, and first those whose product takes the least work."""

    def wanted(*taken: int) -> set[Label]:
        return result.union(*(x.labels for i, x in enumerate(terms) if i not in taken))

    def work(pair: tuple[int, int]) -> tuple[bool, int]:
        a, b = (set(terms[i].labels) for i in pair)
        return not a & b, math.prod(lengths[each] for each in a | b)

    terms = [x.summed(wanted(i)) for i, x in enumerate(terms)]
    while len(terms) > 1:
        i, j = min(((i, j) for j in range(len(terms)) for i in range(j)), key=work)
        terms[i] = _multiply(terms[i], terms[j], wanted(i, j), lengths)
        del terms[j]
    return terms[0]


@composed(listed=True)
def _einsum(arrays: list[Any], /, subscripts: str, out: Array, dtype: Any) -> Array:
    one = r"[a-zA-Z]*(?:\.\.\.)?[a-zA-Z]*"
    parts = re.fullmatch(
        rf"((?>{one})(?:,(?>{one}))*)(?:->((?>{one})))?", subscripts.replace(" ", "")
    )
    if not parts or parts[1].count(",") + 1 != len(arrays):
        raise ValueError(f"einsum: {subscripts!r} are no subscripts for {len(arrays)} operands")
    given = [_labels(text, x.ndim) for text, x in zip(parts[1].split(","), arrays, strict=True)]
    result = _result_labels(parts[2], given)
    promoted = np.result_type(*(x.dtype for x in arrays))
    if dtype is not None and not np.can_cast(promoted, dtype):
        raise TypeError(f"einsum: {promoted} cannot safely be cast to {np.dtype(dtype)}")
    dtype = promoted if dtype is None else dtype
    terms = [_without_repeats(x, labels) for x, labels in zip(arrays, given, strict=True)]
    lengths: dict[Label, int] = {}
    for x, labels in terms:
        for label, length in zip(labels, x.shape, strict=True):
            known = lengths.get(label, 1)
            if 1 not in (known, length) and known != length:
                shapes = [each.shape for each in arrays]
                raise ValueError(f"einsum: shapes {shapes} do not fit {subscripts!r}")
            lengths[label] = length if known == 1 else known
    for i, (x, labels) in enumerate(terms):  # an axis of one entry is broadcast by leaving it out
        key = [
            slice(None) if n == lengths[each] else 0
            for each, n in zip(labels, x.shape, strict=True)
        ]
        kept = [each for each, index in zip(labels, key, strict=True) if index != 0]
        terms[i] = _Term(x[(*key, ...)].astype(dtype, copy=False), kept)
    return stored(_contract(terms, set(result), lengths).arranged(result), out)


def _spelled(numbers: Any) -> str:
    if not all(each is Ellipsis or 0 <= each < len(LETTERS) for each in numbers):
        raise ValueError(f"einsum: a subscript must be ... or from 0 to {len(LETTERS) - 1}")
    return "".join("..." if each is Ellipsis else LETTERS[each] for each in numbers)


@documented
def einsum(
    *operands: Any, out: Array = None, dtype: Any = None, optimize: Any = None, stream: Any = None
) -> Array:
    """Sum products of elements, by Einstein's convention.

    Parameters
    ----------
    *operands : str and array_like
        The subscripts, such as ``"...ij,...j->...i"``, and then the arrays. As in NumPy, each array
        may instead be followed by a list of integers.
    $out
    dtype : dtype, optional
        The dtype to compute in. The default is the one to which the arrays promote.
    optimize : optional
        It has no effect. The arrays are always taken two at a time, the cheapest first.
    $stream

    Returns
    -------
    array
        The sums. With one operand and no sum, it is a view of a `DeviceArray`.

    Examples
    --------
    >>> sk.einsum("ij,j", np.array([[1, 2], [3, 4]]), np.array([1, 10]))
    array([21, 43])
    """
    if operands and isinstance(operands[0], str):
        return _einsum(operands[1:], operands[0], out, dtype, stream=stream)
    subscripts = ",".join(map(_spelled, operands[1::2]))
    subscripts += f"->{_spelled(operands[-1])}" if len(operands) % 2 else ""
    return _einsum(operands[:-1:2], subscripts, out, dtype, stream=stream)
