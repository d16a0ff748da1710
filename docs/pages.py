"""Writes the reference: a page for each public name, and one for each module that lists them."""

import importlib
import inspect
from collections.abc import Iterator
from typing import Any

from generator import manual, parser

MODULES = {
    "skcuda_c": "Arrays, products and devices",
    "skcuda_c.linalg": "Linear algebra",
    "skcuda_c.fft": "Fourier transforms",
    "skcuda_c.sparse": "Sparse arrays",
    "skcuda_c.memory": "Memory",
    "skcuda_c.jit": "Your own kernels",
    "skcuda_c.loader": "Finding CUDA",
    "skcuda_c.arch": "Versions and architectures",
}
# The other sparse classes refer to csr_array for what they share with it.
OPTIONS = {"csr_array": ":inherited-members:", "Kernel": ":special-members: __call__"}

# The headings of the top module's functions, in order, each with the names of some functions, or of
# the modules that define them. The extension's own are told apart in `topic`.
TOPICS = {
    "Fused formulas": "fuse scan while_loop",
    "Products": "einsum matmul matmul_chain tensordot vecdot",
    "Making arrays": "creation asarray asnumpy empty empty_pinned eye from_dlpack full ones zeros",
    "Elementwise functions": "rounding imag real",
    "Reductions, running sums and sorts": "diff trace",
    "Views": "views broadcast_to",
    "Joining and repeating": "joining",
    "Indexing, searching and sets": "indexing sets",
    "Dtypes": "dtypes",
    "Devices and diagnosis": "doctor explain is_available synchronize",
}


def topic(name: str, function: Any) -> str:
    for key in name, function.__module__.rpartition(".")[2]:
        for label, keys in TOPICS.items():
            if key in keys.split():
                return label
    has_axis = "axis" in (function.__text_signature__ or "")
    return "Reductions, running sums and sorts" if has_axis else "Elementwise functions"


def heading(title: str, rule: str = "=") -> str:
    return f"{title}\n{rule * len(title)}\n"


def module_pages(name: str, title: str) -> Iterator[tuple[str, str]]:
    module, short = importlib.import_module(name), name.replace("skcuda_c", "sk")
    labels = {"function": "Functions", "class": "Classes", "exception": "Exceptions"}
    groups: dict[str, list[str]] = {label: [] for label in [*TOPICS, *labels.values()]}
    numpys = []
    for each in module.__all__:
        value = getattr(module, each)
        is_class = inspect.isclass(value)
        if inspect.ismodule(value):
            continue
        if not callable(value) or (is_class and value.__module__.startswith("numpy")):
            numpys.append(f"``{each}``")
            continue
        is_error = is_class and issubclass(value, Exception)
        kind = "exception" if is_error else "class" if is_class else "function"
        has_topic = name == "skcuda_c" and not is_class
        groups[topic(each, value) if has_topic else labels[kind]].append(each)
        # A named tuple's docstring already has its fields.
        option = ":no-members:" if hasattr(value, "_fields") else OPTIONS.get(each, "")
        entry = f".. currentmodule:: {name}\n\n.. auto{kind}:: {each}\n   {option}\n"
        yield f"{name}.{each}.rst", f"{heading(f'{short}.{each}')}\n{entry}"
    page = [heading(f"{short}: {title}"), f".. automodule:: {name}\n   :no-members:\n"]
    for label, names in groups.items():
        if names:
            page += [f".. rubric:: {label}\n", ".. autosummary::\n   :nosignatures:\n"]
            page += [*(f"   {each}" for each in names), "", ".. toctree::\n   :hidden:\n"]
            page += [*(f"   {each} <{name}.{each}>" for each in names), ""]
    if numpys:
        page += [".. rubric:: The same as NumPy's\n", ", ".join(numpys), ""]
    yield f"{name}.rst", "\n".join(page)


def files() -> Iterator[tuple[str, str]]:
    for name, title in MODULES.items():
        yield from module_pages(name, title)
    for library in parser.load_all():
        if library.module:
            source = inspect.getsource(importlib.import_module(f"skcuda_c.{library.module}"))
            yield f"{library.module}.rst", "\n".join(manual.reference(library, source))
