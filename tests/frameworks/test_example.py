import runpy

import pytest
from support.toolkit import ROOT


@pytest.mark.parametrize("framework", ["torch", "jax"])
def test_the_example_finds_the_rigid_atoms(framework):
    pytest.importorskip(framework)
    example = runpy.run_path(ROOT / "docs/examples/rigid_core.py")
    weights, rigid = example["main"](framework, 100), example["RIGID"]
    assert weights[:rigid].min() > 3 * weights[rigid:].max()
