"""Draws the measurements in figures.toml, and lists them as tables."""

import io
import math
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

Data = dict[str, Any]
Rows = dict[str, list[float]]

# Text stays text, and the same figures give the same file.
STYLE = {"svg.fonttype": "none", "svg.hashsalt": "", "font.size": 9}
STYLE |= {"axes.spines.top": False, "axes.spines.right": False}
MARK = {"color": "0.5", "linewidth": 0.8, "linestyle": "--", "zorder": 1.9}


def lines(axes: Axes, data: Data, rows: Rows) -> None:
    for (name, values), marker in zip(rows.items(), "os^vDPX", strict=False):
        axes.plot(data["columns"], values, label=name, marker=marker, markersize=4)
    axes.set(xscale="log", yscale="log" if data.get("log") else "linear", xlabel="n")
    axes.set_xticks(data["columns"], map(str, data["columns"]))
    axes.yaxis.set_major_formatter("{x:,g}")
    axes.minorticks_off()
    axes.grid(axis="y", color="0.92")
    if "mark" in data:
        axes.axhline(data["mark"], **MARK)


def bars(axes: Axes, data: Data, rows: Rows) -> None:
    count = len(data["columns"])
    for index, column in enumerate(data["columns"]):
        places = np.arange(len(rows)) + (index - (count - 1) / 2) * 0.8 / count
        drawn = axes.barh(places, [row[index] for row in rows.values()], 0.75 / count, label=column)
        axes.bar_label(drawn, fmt="{:,g}", padding=3, fontsize="small")
    name_rows(axes, data, rows)


def ranges(axes: Axes, data: Data, rows: Rows) -> None:
    ends = np.array([*rows.values()]).T
    axes.hlines(range(len(rows)), *ends, color="C0")
    for column, values, fill in zip(data["columns"], ends, ["white", "C0"], strict=True):
        axes.plot(values, range(len(rows)), "o", color="C0", markerfacecolor=fill, label=column)
    name_rows(axes, data, rows)


def heat(axes: Axes, data: Data, rows: Rows) -> None:
    """Blue where we are ahead, and red where we are behind."""
    values = np.array([*rows.values()])
    axes.imshow(np.log10(values), cmap="RdBu", vmin=-1.5, vmax=1.5, aspect="auto")
    for (row, column), value in np.ndenumerate(values):
        colour = "white" if abs(math.log10(value)) > 0.9 else "black"
        axes.text(column, row, f"{value:,g}", ha="center", va="center", color=colour)
    axes.set_xticks(range(values.shape[1]), map(str, data["columns"]))
    axes.set_yticks(range(len(rows)), rows)
    axes.set_xlabel("" if isinstance(data["columns"][0], str) else "n")


def name_rows(axes: Axes, data: Data, rows: Rows) -> None:
    axes.set_yticks(range(len(rows)), rows)
    axes.set_ylim(len(rows) - 0.5, -0.5)
    axes.margins(x=0.08)
    if "mark" in data:
        axes.axvline(data["mark"], **MARK)


def draw(data: Data) -> Figure:
    chart = {"lines": lines, "bars": bars, "ranges": ranges, "heat": heat}[data["chart"]]
    panels = data["panels"]
    down = math.ceil(len(panels) / 2) if chart is lines else 1
    count = len(next(iter(panels.values())))
    per_row = 0.2 + 0.15 * len(data["columns"]) if chart is bars else 0.26
    height = 1.4 + 2.2 * down if chart is lines else 1.2 + per_row * count
    figure = Figure(figsize=(8, height), layout="constrained")
    grid = figure.subplots(down, len(panels) // down, sharex=True, sharey=True, squeeze=False)
    for axes, (title, rows) in zip(grid.flat, panels.items(), strict=True):
        chart(axes, data, rows)
        axes.set_title(title, size="medium")
        axes.label_outer()
    (figure.supylabel if chart is lines else figure.supxlabel)(data["unit"], size="medium")
    handles, labels = grid[0, 0].get_legend_handles_labels()
    if len(labels) > 1:
        figure.legend(handles, labels, loc="outside upper center", ncols=7, frameon=False)
    return figure


def svg(data: Data) -> str:
    text = io.StringIO()
    with matplotlib.rc_context(STYLE):
        draw(data).savefig(text, format="svg", metadata={"Date": None})
    return text.getvalue()


def caption(data: Data) -> str:
    return f"{data['title']}: {data['unit']} ({data['card']})."


def table(data: Data) -> str:
    rows = [["", *(each if isinstance(each, str) else f"n = {each}" for each in data["columns"])]]
    for panel, named in data["panels"].items():
        for name, values in named.items():
            rows.append([f"{panel}: {name}" if panel else name, *(f"{x:,g}" for x in values)])
    body = "".join("   " + ",".join(f'"{cell}"' for cell in row) + "\n" for row in rows)
    return f".. csv-table:: {caption(data)}\n   :header-rows: 1\n\n{body}"


def files() -> Iterator[tuple[str, str]]:
    """The name and text of each file. A page shows a figure by including NAME.inc."""
    figures = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    page = ["All measurements\n================\n\nThese are the numbers behind the charts.\n"]
    for name, data in figures.items():
        page += [table(data), f"From ``tests/benchmarks/{data['command']}``.\n"]
        if "chart" in data:
            yield f"{name}.svg", svg(data)
            image = f".. figure:: /generated/{name}.svg\n   :alt: {data['title']}\n"
            yield f"{name}.inc", f"{image}\n   {caption(data)}\n"
        else:
            yield f"{name}.inc", table(data)
    yield "measurements.rst", "\n".join(page)
