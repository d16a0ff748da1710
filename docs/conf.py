"""Sphinx's settings. The reference and the charts are written here, into generated/."""

import sys
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
sys.path[:0] = [str(HERE), str(HERE.parent / "src/api")]

import figures  # noqa: E402
import pages  # noqa: E402

project = "skcuda_c"
default_role = "py:obj"
toc_object_entries = False
extensions = [
    f"sphinx.ext.{name}" for name in ("autodoc", "autosectionlabel", "autosummary", "napoleon")
]
autodoc_default_options = {"members": True}
autodoc_member_order = "bysource"
autodoc_typehints = "none"
autosummary_generate = False
add_module_names = False
autosectionlabel_prefix_document = True
autosectionlabel_maxdepth = 2
napoleon_google_docstring = False
napoleon_custom_sections = [("Attributes", "params_style")]
napoleon_use_param = False
napoleon_use_rtype = False

html_title = project
html_show_copyright = False
html_show_sourcelink = False
html_static_path = ["manual.css"]
html_css_files = ["manual.css"]
html_sidebars = {"**": ["about.html", "searchfield.html", "navigation.html"]}
html_theme_options = {"page_width": "1200px", "sidebar_width": "240px", "show_relbar_bottom": True}


def generate(folder: Path) -> None:
    """A file that has not changed is left alone, so that Sphinx need not read it again."""
    folder.mkdir(exist_ok=True)
    texts = dict([*pages.files(), *figures.files()])
    for path in folder.iterdir():
        if path.name not in texts:
            path.unlink()
    for name, text in texts.items():
        path = folder / name
        if not path.exists() or path.read_text(encoding="utf-8") != text:
            path.write_text(text, encoding="utf-8")


def link_short_name(app: Any, env: Any, node: Any, text: Any) -> Any:
    """Makes `sk.matmul` a link to skcuda_c.matmul, and `Stream` one from any module."""
    if node.get("refdomain") != "py":
        return None
    target = "skcuda_c." + node["reftarget"].removeprefix("sk.")
    return env.domains["py"].resolve_xref(
        env, node["refdoc"], app.builder, "obj", target, node, text
    )


def hide_self(
    app: Any, what: str, name: str, value: Any, options: Any, signature: str | None, result: Any
) -> Any:
    """A method such as DeviceArray.sum is the C function, whose first parameter is the array."""
    if ".DeviceArray." in name and signature and signature.startswith("(x, /, "):
        return signature.replace("x, /, ", "", 1), result
    return None


def setup(app: Any) -> None:
    generate(HERE / "generated")
    app.connect("autodoc-process-signature", hide_self)
    app.connect("missing-reference", link_short_name)
