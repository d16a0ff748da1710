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
    kernels : list of str
        For a fused function, what it launches, in order, with the schedule of each kernel.
    saved : float or None
        For a fused function, the share of the memory traffic of separate calls that it spares.
    source : str
        For a fused function, the CUDA source of its kernels.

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
        self.kernels: list[str] = []
        self.saved: float | None = None
        self.source = ""

    def __repr__(self) -> str:
        titles = {"kernel": f"{self.routine} kernel", "cpu": f"{self.routine} on the CPU"}
        copies = [f"{name} is copied: {why}" for name, why in self.copies.items()]
        order = f", in the order {self.order}" if self.order else ""
        headline = f"{titles.get(self.route, self.routine)}{order}: {self.reason}"
        if self.chunk_shape is not None:
            headline += f"; streamed in {self.chunks} chunks, each a stack of {self.chunk_shape}"
        if self.route == "kernel" and self.saved is not None:
            headline += (
                f"; {', then '.join(self.kernels)}; {int(100 * self.saved)}% of the bytes are saved"
            )
        return "; ".join([headline, *(copies or ["no copies"])])

    def _repr_html_(self) -> str:
        from skcuda_c._output import html

        facts = [("Routine", self.routine), ("Order", self.order), ("Reason", self.reason)]
        facts += [(f"Launch {i}", each) for i, each in enumerate(self.kernels, 1)]
        facts += [("Bytes saved", f"{int(100 * self.saved)}%")] if self.saved else []
        facts += [(f"Copy of {name}", why) for name, why in self.copies.items()]
        facts += [] if self.copies else [("Copies", "none")]
        if self.chunk_shape is not None:
            facts += [("Chunks", f"{self.chunks}, each a stack of {self.chunk_shape}")]
        return html.card(f"Route: {self.route}", html.table(row for row in facts if row[1]))


def _indented(source: str) -> str:
    lines, depth = [], 0
    for line in source.splitlines():
        depth -= line.startswith("}")
        lines.append(line if line.startswith("#") else "    " * depth + line)
        depth += line.endswith("{")
    return "\n".join(lines)


def _describe(name: str, steps: int, lanes: int, threads: int, shared_bytes: int) -> str:
    if not lanes:
        return f"a loop of {steps - 2} steps, run by the host" if steps > 1 else name
    team = "a thread" if lanes == 1 else "a block" if lanes > 32 else f"{lanes} lanes"
    return (
        f"a kernel of {steps} step{'s' * (steps != 1)}, with {team} for each item, {threads}"
        f" threads in a block and {shared_bytes} bytes of shared memory"
    )


def _explain_formula(
    found: Any, segments: Any, shared: int, moved: int, unfused: int
) -> Explanation:
    *fields, streaming = found
    explanation = Explanation(*fields, *streaming)
    explanation.kernels = [f"{shared} steps on shared operands, done once"] * bool(shared)
    explanation.kernels += [_describe(*row) for *row, _ in segments]
    explanation.saved = max(1 - moved / unfused, 0.0) if unfused else 0.0
    explanation.source = "\n\n".join(_indented(source) for *_, source in segments if source)
    return explanation


def explain(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Explanation:
    """Say how a call would run. Its arguments are checked, but nothing is computed.

    Parameters
    ----------
    function : callable
        One that takes ``progress``: a product, an elementwise function, a reduction, a scan or a
        sort, a factorization or solver, a transform, or a function made by `fuse`.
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
    if choose := getattr(function, "_choose", None):
        own = {
            name: kwargs.pop(name) for name in ("stream", "status", "progress") if name in kwargs
        }
        function, args, options, _ = choose(*args, **kwargs)
        kwargs = options | own
    if isinstance(function, _core._Fused):
        return _explain_formula(*function._explain(*args, **kwargs))
    is_where = getattr(function, "__wrapped__", None) is _core.where
    found = _core._explain(_core.where if is_where else function, *args, **kwargs)
    if found is None:
        raise TypeError(
            "explain takes one of skcuda_c's functions that has a progress parameter, such as"
            f" matmul, sum or linalg.solve, not {function!r}"
        )
    return Explanation(*found[:-1], *found[-1])
