"""The tour, in a real Jupyter kernel."""

import os
from pathlib import Path

import pytest
from support import devices
from support.toolkit import ROOT

import skcuda_c as sk

pytest.importorskip("ipykernel")
pytest.importorskip("matplotlib")
nbclient = pytest.importorskip("nbclient")
nbformat = pytest.importorskip("nbformat")


@pytest.fixture
def tour():
    return nbformat.read(ROOT / "docs/examples/tour.ipynb", as_version=4)


def outputs_of(notebook):
    return [output for cell in notebook.cells for output in cell.get("outputs", [])]


def test_the_tour_is_stored_without_outputs(tour):
    nbformat.validate(tour)
    assert outputs_of(tour) == []


@pytest.mark.skipif(devices.kind() == "standin", reason="its stacks are too large for the stand-in")
def test_the_tour_runs_and_goes_on_after_a_failed_call(tour, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(sk.__file__).parents[1]), prepend=os.pathsep)
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    monkeypatch.delenv("MPLBACKEND", raising=False)
    nbclient.execute(tour, cwd=str(tmp_path), timeout=300, startup_timeout=300)
    nbformat.write(tour, tmp_path / "tour.ipynb")

    outputs = outputs_of(tour)
    (failure,) = [each for each in outputs if each.output_type == "error"]
    assert failure.ename == "LinAlgError"
    assert "status: [0 2 0]" in outputs[outputs.index(failure) + 1].text

    shown = [each.data for each in outputs if "data" in each]
    assert sum("image/png" in each for each in shown) == 5
    doctor, array, explanation, sparse = (
        each["text/html"] for each in shown if "text/html" in each
    )
    assert f"skcuda_c {sk.__version__}" in doctor
    assert f"(200000, 2, 2) on {sk.Device().kind}" in array
    assert ("Route: cpu" if devices.kind() == "cpu" else "Route: kernel") in explanation
    assert "600 stored entries" in sparse
    assert "no values" not in array + sparse
