from collections.abc import Callable
from typing import Any

from skcuda_c import _core


class Explanation:
    """The route that a call would take, as `explain` returns it.

    It prints as a sentence. Routes and wording may change between releases.

    Attributes
    ----------
    route : str
        "kernel" for one of ours, "cublas", "cusolver", "cufft", "cpu", or "none" for an empty
        result. A chain that is taken a product at a time has "products".
    routine : str
        The kind of kernel, such as "specialised", or the name of the function. For "products" it
        lists those of the products.
    reason : str
        Why that route is taken.
    copies : dict
        The name of each operand that would be copied, with the reason.
    order : str or None
        The order of a chain's products, such as "0 @ (1 @ 2)".
    chunks : int
        The number of chunks in which host data would be streamed, or 1.
    chunk_shape : tuple or None
        The shape of the stack in the first chunk, if host data would be streamed.

    Examples
    --------
    >>> f, p = sk.eye(2), sk.ones((1000, 2, 2))
    >>> sk.explain(sk.matmul_chain, [p, f, f.T]).order
    '0 @ (1 @ 2)'
    """

    def __init__(
        self,
        route: str,
        routine: str,
        reason: str,
        copies: dict[str, str],
        order: str | None = None,
        chunks: int = 1,
        chunk_shape: tuple[int, ...] | None = None,
    ) -> None:
        self.route = route
        self.routine = routine
        self.reason = reason
        self.copies = copies
        self.order = order
        self.chunks = chunks
        self.chunk_shape = chunk_shape

    def __repr__(self) -> str:
        titles = {"kernel": f"{self.routine} kernel", "cpu": f"{self.routine} on the CPU"}
        copies = [f"{name} is copied: {why}" for name, why in self.copies.items()]
        order = f", in the order {self.order}" if self.order else ""
        headline = f"{titles.get(self.route, self.routine)}{order}: {self.reason}"
        if self.chunk_shape is not None:
            headline += f"; streamed in {self.chunks} chunks, each a stack of {self.chunk_shape}"
        return "; ".join([headline, *(copies or ["no copies"])])

    def _repr_html_(self) -> str:
        from skcuda_c._output import html

        facts = [("Routine", self.routine), ("Order", self.order), ("Reason", self.reason)]
        facts += [(f"Copy of {name}", why) for name, why in self.copies.items()]
        facts += [] if self.copies else [("Copies", "none")]
        if self.chunk_shape is not None:
            facts += [("Chunks", f"{self.chunks}, each a stack of {self.chunk_shape}")]
        return html.card(f"Route: {self.route}", html.table(row for row in facts if row[1]))


def explain(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Explanation:
    """Say how a call would run. Its arguments are checked, but nothing is computed.

    Parameters
    ----------
    function : callable
        One that takes ``progress``: a product, an elementwise function, a reduction, a scan or a
        sort, a factorization or solver, or a transform.
    *args, **kwargs
        The arguments of the call.

    Returns
    -------
    Explanation
        The route, the reason for it, and any copies.

    Raises
    ------
    TypeError
        If `function` is none of those. Bad arguments raise what the call itself would.

    Examples
    --------
    >>> x = sk.ones((1000, 2, 2))
    >>> sk.explain(sk.matmul, x, x.mT).copies
    {}
    """
    is_where = getattr(function, "__wrapped__", None) is _core.where
    found = _core._explain(_core.where if is_where else function, *args, **kwargs)
    if found is None:
        raise TypeError(
            "explain takes one of skcuda_c's functions that has a progress parameter, such as"
            f" matmul, sum or linalg.solve, not {function!r}"
        )
    route, routine, reason, copies, order, (chunks, chunk_shape) = found
    return Explanation(route, routine, reason, copies, order, chunks, chunk_shape)
