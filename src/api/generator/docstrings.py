"""Turns the docstrings in the extension's stubs into the table of ``src/python/docstrings.h``.

A line that holds only ``$name`` stands for that text of ``docstrings.toml``.
"""

import ast
import inspect
import re
import textwrap
import tomllib
from collections.abc import Iterator
from pathlib import Path

FOLDER = Path(__file__).resolve().parents[1]
STUBS = [FOLDER.parents[1] / "skcuda_c" / name for name in ("_core.pyi", "_array/kernels.pyi")]


def expand(text: str, shared: dict[str, str]) -> str:
    def replace(match: re.Match[str]) -> str:
        indent, name = match.groups()
        if name not in shared:
            raise ValueError(f"a stub uses ${name}, which docstrings.toml does not define")
        return textwrap.indent(expand(shared[name], shared).rstrip(), indent)

    return re.sub(r"^( *)\$(\w+)$", replace, text, flags=re.MULTILINE)


def untyped(function: ast.FunctionDef) -> str:
    """Its parameters, without their annotations."""
    for node in ast.walk(function.args):
        if isinstance(node, ast.arg):
            node.annotation = None
    return ast.unparse(function.args)


def parameters(function: ast.FunctionDef) -> str:
    """As CPython's ``__text_signature__`` has them: without types, and with self marked."""
    text = re.sub(r"^cls(, /)?(, |$)", "", untyped(function))
    if re.match(r"self\b", text):
        text = f"${text}" if "/" in text else text.replace("self", "$self, /", 1)
    return f"({text})"


def documented(body: list[ast.stmt], owner: str = "") -> Iterator[tuple[str, str | None, str]]:
    """The name, the parameters if it can be called, and the text of all that has a docstring."""
    functions = {each.name: each for each in body if isinstance(each, ast.FunctionDef)}
    for node, after in zip(body, [*body[1:], None], strict=False):
        match node, after:
            case ast.FunctionDef(name=name) as function, _ if text := ast.get_docstring(function):
                is_property = "property" in map(ast.unparse, function.decorator_list)
                yield owner + name, None if is_property else parameters(function), text
            case ast.ClassDef(name=name, body=members) as kind, _:
                new = [each for each in members if getattr(each, "name", "") == "__new__"]
                if text := ast.get_docstring(kind):
                    yield name, parameters(new[0]) if new else None, text  # type: ignore[arg-type]
                yield from documented(members, f"{name}.")
            # `ifft = fft`, and then a string: another function with the same parameters.
            case (
                ast.Assign(targets=[ast.Name(id=name)], value=ast.Name(id=model)),
                ast.Expr(value=ast.Constant(value=str(text))),
            ):
                yield name, parameters(functions[model]), inspect.cleandoc(text)


def source() -> list[str]:
    shared = tomllib.loads((FOLDER / "docstrings.toml").read_text(encoding="utf-8"))
    lines, rows = ['#include "python/docstrings.h"'], []
    body = [node for stub in STUBS for node in ast.parse(stub.read_text(encoding="utf-8")).body]
    for index, (name, signature, text) in enumerate(documented(body)):
        head = f"{name.rpartition('.')[2]}{signature}\n--\n\n" if signature else ""
        # Numbers, because compilers limit the length of a string literal.
        numbers = ",".join(map(str, (head + expand(text, shared)).encode("ascii")))
        lines.append(f"static const char text{index}[] = {{{numbers},0}};")
        rows.append(f'    {{.ml_name = "{name}", .ml_doc = text{index}}},')
    return [*lines, "PyMethodDef sk_docstrings[] = {", *rows, "    {0}};"]
