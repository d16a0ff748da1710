"""The manual leaves nothing out, and shows no code that the tests do not run."""

import ast
import doctest
import importlib
import inspect
import pkgutil
import re
import textwrap
import tomllib

import numpy as np
import pytest
from support import devices, toolkit
from support.toolkit import ROOT

import skcuda_c as sk

PAGES = {
    path.relative_to(ROOT).as_posix(): path.read_text(encoding="utf-8")
    for path in [ROOT / "README.rst", *sorted(ROOT.glob("docs/**/*.rst"))]
    if path.parent.name != "generated"
}
# The bindings' pages are generated from their descriptions.
MODULES = ["skcuda_c"] + [
    each.name
    for each in pkgutil.iter_modules(sk.__path__, "skcuda_c.")
    if not each.name.removeprefix("skcuda_c.").startswith(("_", "cu", "compat"))
]


def literals(text):
    return re.findall(r"``(.+?)``", text, re.DOTALL) + re.findall(r">>> (.+)", text)


def blocks(text):
    """What Sphinx shows as code, apart from the `>>>` snippets and the included files."""
    start = r"^(?: *\.\. code(?:-block)?::.*|(?! *\.\. ).*::)\n"
    return map(textwrap.dedent, re.findall(start + r"((?:(?: +.*)?\n)+)", text, re.MULTILINE))


def words(texts):
    return set(re.findall(r"\w+", "\n".join(texts)))


def sources(*patterns):
    return [path.read_text(encoding="utf-8") for each in patterns for path in ROOT.glob(each)]


def is_program(text):
    try:
        return any(isinstance(node, ast.Call | ast.Import) for node in ast.walk(ast.parse(text)))
    except SyntaxError:  # a command, or a signature
        return False


def public_objects():
    """The functions, classes, methods and properties of the modules, each under its first name.

    Constants, and NumPy's dtypes and errors, have no docstrings of ours.
    """
    found = {}
    for module in map(importlib.import_module, MODULES):
        for name in module.__all__:
            value = getattr(module, name)
            if not callable(value) or value.__module__.startswith("numpy"):
                continue
            name = f"{module.__name__}.{name}".removeprefix("skcuda_c.")
            found.setdefault(value, name)
            bases = getattr(value, "__mro__", ())
            for base in (each for each in bases if each.__module__.startswith("skcuda_c")):
                for key, member in vars(base).items():
                    is_public = key == "__call__" or not key.startswith("_")
                    if is_public and (inspect.isroutine(member) or is_property(member)):
                        found.setdefault(getattr(base, key), f"{name}.{key}")
    return {name: value for value, name in found.items()}


def is_property(value):
    return isinstance(value, property) or inspect.isgetsetdescriptor(value)


PUBLIC = public_objects()
CALLABLES = [name for name, value in PUBLIC.items() if not is_property(value)]
STUB = ast.parse(*sources("skcuda_c/_core.pyi"))
PROCEDURES_IN_C = {
    f"{getattr(owner, 'name', '')}.{node.name}".lstrip(".")
    for owner in ast.walk(STUB)
    if isinstance(owner, ast.Module | ast.ClassDef)
    for node in owner.body
    if isinstance(node, ast.FunctionDef) and ast.unparse(node.returns) == "None"
}


def sections(value):
    _, *parts = re.split(r"^(\w[\w ]*)\n-{3,}\n", inspect.cleandoc(value.__doc__ or ""), flags=re.M)
    return dict(zip(parts[::2], parts[1::2], strict=True))


def entries(section):
    """The names in a section of parameters or attributes."""
    heads = re.findall(r"^\S[^:\n]*", section, re.MULTILINE)
    return {name.strip(" *") for head in heads for name in head.split(",")}


def parameters(value):
    """Exceptions, enumerations, bytes and DeviceArray are not made by parameters of ours."""
    if inspect.isclass(value) and issubclass(value, Exception | int | bytes | sk.DeviceArray):
        return set()
    return set(inspect.signature(value).parameters) - {"self"}


def has_result(value):
    if inspect.isfunction(value):
        return inspect.signature(value).return_annotation is not None
    return not inspect.isclass(value) and value.__qualname__ not in PROCEDURES_IN_C


@pytest.mark.parametrize("name", MODULES)
def test_every_public_module_is_in_the_reference(name):
    assert f'"{name}":' in sources("docs/pages.py")[0]
    assert f"   generated/{name}\n" in PAGES["docs/index.rst"]


def test_methods_and_functions_that_share_a_name_are_all_checked():
    functions = {sk.diagonal, sk.linalg.diagonal, sk.sort, sk.DeviceArray.sort, sk.DeviceArray.mean}
    assert len(functions & {PUBLIC[name] for name in CALLABLES}) == 5


def test_every_public_object_has_a_docstring():
    assert [name for name, value in PUBLIC.items() if not value.__doc__] == []


@pytest.mark.parametrize("name", CALLABLES)
def test_a_docstring_has_parameters_results_and_an_example(name):
    value = PUBLIC[name]
    found = sections(value)
    # A class that is only ever returned has attributes in place of parameters.
    described = entries(found.get("Parameters") or found.get("Attributes", ""))
    assert described == parameters(value) or (described and value in (sk.jit.Code, sk.Explanation))
    assert ("Returns" in found) == has_result(value)
    assert ">>> " in found.get("Examples", "")
    assert "+SKIP" not in value.__doc__


@pytest.mark.parametrize("name", [each for each in CALLABLES if inspect.isbuiltin(PUBLIC[each])])
def test_a_c_function_takes_the_parameters_of_its_stub(name):
    """Its signature comes from the stub, so stubtest cannot find a difference."""
    listed = inspect.signature(PUBLIC[name]).parameters.values()
    values = {each: object() if each.default is each.empty else each.default for each in listed}
    args = [value for each, value in values.items() if each.kind is each.POSITIONAL_ONLY]
    named = {each.name: value for each, value in [*values.items()][len(args) :]}
    complaint = ""
    try:
        PUBLIC[name](*args, **named)
    except (TypeError, ValueError) as error:
        complaint = str(error)
    assert not re.search(r"keyword|missing|takes (at|no|exactly)", complaint)


@pytest.mark.parametrize("name", CALLABLES)
def test_the_examples_of_a_docstring(name):
    text = inspect.cleandoc(PUBLIC[name].__doc__)
    if "jit.Module(" in text and devices.kind() != "gpu":
        pytest.skip("needs a real GPU")
    if "jit.compile(" in text and devices.kind() == "standin":
        pytest.skip("needs the real NVRTC")
    if re.search(r"jit\.compile\(|loader\.load\(", text) and devices.kind() == "cpu":
        toolkit.require()
    test = doctest.DocTestParser().get_doctest(text, {"np": np, "sk": sk}, name, None, 0)
    assert doctest.DocTestRunner(verbose=False).run(test).failed == 0


@pytest.mark.parametrize("name", sorted(set(sk.compat.__all__) - {"install"}))
def test_the_page_of_compat_has_every_docstring(name):
    assert f".. automodule:: skcuda_c.compat.{name}\n" in PAGES["docs/reference/compat.rst"]
    members = vars(getattr(sk.compat, name))
    public = members.get("__all__") or [each for each in members if not each.startswith("_")]
    assert [each for each in public if not members[each].__doc__] == []


def test_every_variable_and_extra_is_listed():
    code = sources("src/**/*.[ch]", "skcuda_c/**/*.py")
    variables = {word for word in words(code) if re.fullmatch(r"SKCUDA_C_\w+", word)}
    extras = tomllib.loads(*sources("pyproject.toml"))["project"]["optional-dependencies"]
    assert variables - set(literals(PAGES["docs/reference/settings.rst"])) == set()
    assert set(extras) - set(literals(PAGES["docs/guide/install.rst"])) == set()


@pytest.mark.parametrize("page", PAGES)
def test_python_is_shown_only_where_it_is_run(page):
    """That is after `>>>`, or in docs/examples."""
    assert [block for block in blocks(PAGES[page]) if is_program(block)] == []
    assert "doctest: +SKIP" not in PAGES[page]


def test_a_test_names_every_example():
    examples = {path.stem for path in ROOT.glob("docs/examples/*.py")}
    runners = [text for text in sources("tests/**/*.py") if "examples" in text]
    assert examples - words(runners) == set()


def test_the_internals_name_files_that_exist():
    folders = ("src", "tests", "skcuda_c", "docs")
    files = [path.as_posix() for folder in folders for path in (ROOT / folder).rglob("*")]
    text = "".join(text for page, text in PAGES.items() if "/internals/" in page)
    named = re.findall(r"``([\w/]+\.(?:[ch]|cuh?|hpp|pyi?|rst|toml))``", text)
    assert named
    assert [name for name in named if not any(file.endswith(f"/{name}") for file in files)] == []


def test_the_readme_names_pages_that_exist():
    named = re.findall(r"``(docs/.*?)``", PAGES["README.rst"])
    assert named
    assert [name for name in named if not (ROOT / name).exists()] == []


def test_every_figure_is_whole():
    for name, figure in tomllib.loads(*sources("docs/figures.toml")).items():
        assert (ROOT / "tests/benchmarks" / figure["command"]).exists(), name
        lengths = {len(row) for rows in figure["panels"].values() for row in rows.values()}
        assert lengths == {len(figure["columns"])}, name
