"""Loops that a formula does not unroll. Outside a formula they are Python's own."""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from skcuda_c import _core
from skcuda_c._core import DeviceArray
from skcuda_c._fuse.tracer import OUT_OF_STEPS, Tracer

Tree: TypeAlias = Any  # an array, a number or None; or a tuple, list or dict of trees

MOST_WIDENINGS = 8
SEQUENCES = tuple, list


def map_leaves(function: Callable[..., Any], tree: Tree, *others: Tree) -> Tree:
    """The trees must be alike, though a list may stand for a tuple."""
    for other in others:
        if _parts(other) != _parts(tree):
            raise TypeError(
                "a loop's step must return a state with the same parts as the one that it took"
            )
    if isinstance(tree, dict):
        return {key: map_leaves(function, tree[key], *[x[key] for x in others]) for key in tree}
    if isinstance(tree, SEQUENCES):
        make = getattr(tree, "_make", type(tree))
        return make([map_leaves(function, *each) for each in zip(tree, *others, strict=True)])
    return None if tree is None else function(tree, *others)


def _parts(tree: Tree) -> Any:
    if isinstance(tree, dict):
        return set(tree)
    return range(len(tree)) if isinstance(tree, SEQUENCES) else tree is None


def leaves(tree: Tree) -> list[Any]:
    if isinstance(tree, dict):
        tree = list(tree.values())
    if isinstance(tree, SEQUENCES):
        return [x for part in tree for x in leaves(part)]
    return [] if tree is None else [tree]


def copy(x: Any) -> DeviceArray:
    return _core.asarray(x, copy=True)


def carried(value: Any, model: Any) -> DeviceArray:
    variable = _core._add_variable(model.shape, model.dtype, False)
    variable[...] = value
    return variable


def _widened(old: DeviceArray, new: Any) -> DeviceArray:
    """What can hold both: `old` itself, if that can."""
    is_number = type(new) in (bool, int, float, complex)
    dtype = _core.add(old, new if is_number else _core.empty((), np.result_type(new.dtype))).dtype
    if np.shape(new) != old.shape and old.ndim > 0:
        raise ValueError(
            f"a part of a loop's state has shape {old.shape}, but comes back as {np.shape(new)}; it"
            " must keep its shape, so fill an array of the final size"
        )
    shape = old.shape or np.shape(new)
    return old if (dtype, shape) == (old.dtype, old.shape) else _core.empty(shape, dtype)


def _truth(value: Any) -> DeviceArray:
    if np.size(value) != 1:
        raise ValueError(
            f"a loop's condition has shape {np.shape(value)}; reduce it with any or all"
        )
    return _core.asarray(value, bool).reshape(())


def _record_loop(
    tracer: Tracer,
    body: Callable[[Tree], Tree],
    first: Tree,
    models: Tree,
    turns: int,
    condition: Callable[[Tree], Any] | None,
) -> tuple[Tree, Tree]:
    """The last state and None; or, if the state needs wider types, None and models of those."""
    state, earlier = map_leaves(carried, first, models), tracer.status
    active = None
    if condition is not None:
        is_due: Any = _truth(condition(map_leaves(copy, state)))
        # What a failure leaves may never meet the condition.
        is_due = is_due if tracer.status is None else is_due & (tracer.status == 0)
        active = carried(is_due if tracer.active is None else is_due & tracer.active, is_due)
    before = tracer.status
    status = tracer.status = carried(0 if before is None else before, np.int32(0))

    _core._begin_loop(turns, active)
    wider = None
    try:
        with tracer.only_where(active):
            new = body(map_leaves(copy, state))
            wider = map_leaves(_widened, state, new)
            if any(map(operator.is_not, leaves(wider), leaves(state))):
                return None, wider
            # All is read before any is written. An item that is done keeps its state.
            new = map_leaves(
                lambda x, old: copy(x) if active is None else _core.where(active, x, old),
                new,
                state,
            )
            map_leaves(lambda old, x: old.__setitem__(..., x), state, new)
            is_due = None if condition is None else _truth(condition(map_leaves(copy, state)))
        can_fail = tracer.status is not status
        if can_fail:
            status[...] = tracer.status
        if active is not None:
            _core.logical_and(active, is_due & (status == 0) if can_fail else is_due, active)
    finally:
        tracer.status = earlier  # unless the loop is kept
        _core._end_loop(wider is not None and all(map(operator.is_, leaves(wider), leaves(state))))

    tracer.status = copy(status) if can_fail else before
    if active is not None:
        tracer.fail(active.astype(np.int32) * OUT_OF_STEPS, "a while_loop ran out of steps")
    return map_leaves(copy, state), None


def _loop(
    tracer: Tracer,
    body: Callable[[Tree], Tree],
    first: Tree,
    turns: int,
    condition: Callable[[Tree], Any] | None = None,
) -> Tree:
    """The state takes the dtypes that it would come to have in a loop of Python's."""

    def model(x: Any) -> Any:
        if type(x) in (float, complex):
            return _core.empty((), np.result_type(np.empty(0, tracer.precision), type(x)()))
        return _core.asarray(x)

    def weakened(x: Any, old: Any, wider: Any) -> Any:
        """A Python integer that meets floats takes their precision, as an int64 would not."""
        is_promoted = type(x) is int and old.dtype.kind == "i" and wider.dtype.kind in "fc"
        return _core.empty(wider.shape, tracer.precision) if is_promoted else wider

    models = map_leaves(model, first)
    for _ in range(MOST_WIDENINGS):
        last, wider = _record_loop(tracer, body, first, models, turns, condition)
        if wider is None:
            return last
        models = map_leaves(weakened, first, models, wider)
    raise TypeError("the dtypes of a loop's state keep changing; start it with the final ones")


def while_loop(
    condition: Callable[[Tree], Any], body: Callable[[Tree], Tree], state: Tree, max_steps: int
) -> Tree:
    """Repeat ``state = body(state)`` for as long as ``condition(state)`` holds.

    In a `fuse` formula, each item stops when it is done. Elsewhere this is a loop of Python's.

    Parameters
    ----------
    condition : callable
        Takes the state, and gives one bool.
    body : callable
        Takes the state, and gives the next, with the same shapes.
    state : array, number, or a tuple, list or dict of them
        The first state.
    max_steps : int
        An item that is not done after so many steps has failed, with the status -2.

    Returns
    -------
    state
        The first for which the condition is false.

    Raises
    ------
    numpy.linalg.LinAlgError
        If the steps run out, unless the fused function is called with ``status=True``.

    Examples
    --------
    >>> @sk.fuse("()->()")
    ... def cube_root(a):
    ...     unsettled = lambda x: abs(x**3 - a) > 1e-12 * a
    ...     return sk.while_loop(unsettled, lambda x: (2 * x + a / x**2) / 3, a, 50)
    >>> cube_root(np.array([8.0, 27.0])).round(6)
    array([2., 3.])
    """
    if (max_steps := operator.index(max_steps)) < 0:
        raise ValueError(f"max_steps must not be negative, but is {max_steps}")
    if tracer := _core._tracer():
        return _loop(tracer, body, state, max_steps, condition)
    for _ in range(max_steps):
        if not condition(state):
            return state
        state = body(state)
    if condition(state):
        raise np.linalg.LinAlgError(f"a while_loop ran out of its {max_steps} steps")
    return state


def _record_scan(
    tracer: Tracer, step: Callable[..., Any], state: Tree, xs: Tree, length: int, reverse: bool
) -> Any:
    xs, ys = map_leaves(_core.asarray, xs), None

    def pick(x: DeviceArray, place: DeviceArray) -> Any:
        return (
            _core._gather(x, place, 1, 0, "clip") if length else _core.zeros(x.shape[1:], x.dtype)
        )

    def store(y: Any, place: DeviceArray) -> DeviceArray:
        y = _core.asarray(y)
        stack = _core._add_variable((length, *y.shape), y.dtype, False)
        if length:
            _core._scatter(stack, place, y, 1, 0, "clip")
        return stack

    def body(pair: tuple[DeviceArray, Tree]) -> Tree:
        nonlocal ys
        place, state = pair
        state, y = _pair(step(state, map_leaves(lambda x: pick(x, place), xs)))
        ys = map_leaves(lambda each: store(each, place), y)
        return place + (-1 if reverse else 1), state

    index = np.int32 if length < 2**31 else np.int64
    _, state = _loop(tracer, body, (index(length - 1 if reverse else 0), state), length)
    return state, map_leaves(copy, ys)


def _pair(answer: Any) -> Any:
    if not isinstance(answer, tuple | list) or len(answer) != 2:
        raise TypeError("a scan's step must return the pair (state, y), where y may be None")
    return answer


def scan(
    step: Callable[[Tree, Tree], tuple[Tree, Tree]],
    state: Tree,
    xs: Tree = None,
    length: int | None = None,
    reverse: bool = False,
) -> tuple[Tree, Tree]:
    """Carry a state along the first axis of `xs`, as ``jax.lax.scan`` does.

    In a `fuse` formula, the state stays on the chip. Elsewhere this is a loop of Python's.

    Parameters
    ----------
    step : callable
        ``step(state, x)`` gives the pair ``(state, y)``. The state keeps its shapes, and `y` may be
        None.
    state : array, number, or a tuple, list or dict of them
        The first state.
    xs : array, or a tuple, list or dict of them, optional
        Each `x` has one entry of each.
    length : int, optional
        The number of steps, if there is no `xs`.
    reverse : bool, optional
        Whether to start from the last entry. Each `y` still has the place of its `x`.

    Returns
    -------
    state
        The last state.
    ys
        Every `y`, stacked along a new first axis.

    Examples
    --------
    >>> @sk.fuse("(t)->(t)")
    ... def smooth(xs):
    ...     def step(level, x):
    ...         level = (level + x) / 2
    ...         return level, level
    ...     return sk.scan(step, 0.0, xs)[1]
    >>> smooth(np.array([[4.0, 4.0, 4.0]]))
    array([[2. , 3. , 3.5]])
    """
    lengths = {len(x) for x in leaves(xs)} | (set() if length is None else {operator.index(length)})
    if len(lengths) != 1 or min(lengths) < 0:
        raise ValueError(f"scan needs one length, from xs or length, but has {sorted(lengths)}")
    (length,) = lengths
    if tracer := _core._tracer():
        return _record_scan(tracer, step, state, xs, length, reverse)  # type: ignore[no-any-return]
    ys: list[Tree] = [None] * length
    for place in reversed(range(length)) if reverse else range(length):
        state, ys[place] = _pair(step(state, map_leaves(operator.itemgetter(place), xs)))
    return state, map_leaves(lambda *each: np.stack(each), *ys) if ys else None
