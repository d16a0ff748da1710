"""The command line, the example and the manual's snippets."""

import doctest
import runpy

import numpy as np
import pytest
from support import devices
from support.toolkit import ROOT

import skcuda_c as sk
from skcuda_c import _cli
from skcuda_c._cli import demo as _demo

PAGES = ["README.rst"] + [
    path.relative_to(ROOT).as_posix()
    for path in sorted(ROOT.glob("docs/**/*.rst"))
    if path.parent.name != "generated"
]


@pytest.fixture
def small_demo(monkeypatch):
    monkeypatch.setattr(_demo, "MOST_BYTES", 2 << 20)
    monkeypatch.setattr(_demo, "CPU_BYTES", 2 << 20)


def expected_route():
    return "numpy.matmul on the CPU" if devices.kind() == "cpu" else "specialised kernel"


@pytest.mark.usefixtures("small_demo")
def test_demo(capsys):
    assert _cli.main(["demo"]) == 0
    report = capsys.readouterr().out
    for text in (sk.Device().name, expected_route(), "GB/s", "ms fused"):
        assert text in report
    assert report.count("agrees with NumPy") == 2
    assert ("each item is done in one pass" in report) == (devices.kind() != "cpu")


@pytest.mark.usefixtures("small_demo")
def test_demo_notices_a_wrong_result(monkeypatch, capsys):
    monkeypatch.setattr(sk, "explain", lambda *_: "")
    monkeypatch.setattr(sk, "matmul", lambda a, b, out: out.__setitem__((5, 0, 0), 0))
    assert _cli.main(["demo"]) == 1
    assert "DIFFERS" in capsys.readouterr().out


@pytest.mark.usefixtures("small_demo")
def test_demo_notices_a_wrong_formula(monkeypatch, capsys):
    fuse = sk.fuse
    monkeypatch.setattr(sk, "fuse", lambda text: lambda _: fuse(text)(lambda a, b, _: a @ b))
    assert _cli.main(["demo"]) == 1
    assert capsys.readouterr().out.count("DIFFERS") == 1


def test_errors_reach_the_terminal_without_a_traceback():
    code = "import runpy, sys; sys.argv[1:] = ['demo']; "
    code += "runpy.run_module('skcuda_c', run_name='__main__')"
    result = devices.run_python(code, check=False, SKCUDA_C_DEVICE="abacus")
    assert result.returncode == 1
    assert result.stderr.startswith("skcuda-c: SKCUDA_C_DEVICE must be")


def test_covariance_example(capsys):
    pytest.importorskip("skimage")
    runpy.run_path(ROOT / "docs/examples/patch_covariances.py", run_name="__main__")
    report = capsys.readouterr().out
    assert "260,100" in report
    assert expected_route() in report


@pytest.mark.parametrize("name", ["lattice_qcd", "galerkin"])
def test_product_examples(capsys, name):
    main = runpy.run_path(ROOT / f"docs/examples/{name}.py")["main"]
    main() if devices.kind() == "gpu" else main(200)
    assert "largest difference from NumPy" in capsys.readouterr().out


def test_kalman_example(capsys):
    example = runpy.run_path(ROOT / "docs/examples/kalman.py")
    sensed, filtered = example["main"](filters=20, steps=30)
    assert filtered < 0.7 * sensed
    assert "20 filters" in capsys.readouterr().out


def load_example(name, package):
    pytest.importorskip("matplotlib")
    pytest.importorskip(package)
    return runpy.run_path(ROOT / f"docs/examples/{name}.py")


def test_tensor_fit_example_agrees_with_dipy(tmp_path):
    anisotropy, directions, dipys = load_example("tensor_fit", "dipy")["main"](tmp_path / "a.png")
    np.testing.assert_allclose(anisotropy, dipys.fa, rtol=0, atol=1e-6)
    np.testing.assert_allclose(abs((directions * dipys.evecs[..., 0]).sum(axis=-1)), 1, atol=1e-6)
    assert (tmp_path / "a.png").exists()


def test_tracks_example_beats_straight_lines(tmp_path, capsys):
    load_example("tracks", "dipy")["main"](tmp_path / "a.png")
    assert "mean error 0.27 mm, and 0.48 mm with straight lines" in capsys.readouterr().out
    assert (tmp_path / "a.png").exists()


def test_newton_example_agrees_with_scikit_learn(tmp_path, capsys):
    example = load_example("newton", "sklearn")
    from sklearn.linear_model import LogisticRegression

    pairs, weights = example["main"](tmp_path / "a.png")
    features, labels, _ = example["load"]()
    model = LogisticRegression(C=1e20, solver="newton-cholesky", tol=1e-12)
    for pair, ours in zip(pairs[::10], weights[::10], strict=True):
        model.fit(features[pair].T, labels)
        np.testing.assert_allclose(ours, [*model.coef_[0], *model.intercept_], atol=1e-6)
    assert "from 4 to 10 steps" in capsys.readouterr().out
    assert (tmp_path / "a.png").exists()


def test_scipy_and_scikit_learn_example():
    """In a new process, because SciPy reads its setting once."""
    pytest.importorskip("sklearn", "1.7")
    pytest.importorskip("scipy", "1.15")
    result = devices.run_python(f"""
        import runpy
        example = runpy.run_path({str(ROOT / "docs/examples/scipy_sklearn.py")!r})
        expected = example["analyse"](*example["load_diabetes"](return_X_y=True, scaled=False))
        for name, values in example["main"]().items():
            assert type(values) is sk.DeviceArray, name
            np.testing.assert_allclose(values.get(), expected[name], rtol=1e-9)
    """)
    assert "variance in three components: [0.4  0.15 0.12]" in result.stdout


@pytest.mark.real_gpu
@pytest.mark.parametrize(("name", "output"), [("gemv", "[3. 7.]\n1\n"), ("own_kernel", "2500.0\n")])
def test_examples_that_need_a_gpu(capsys, name, output):
    runpy.run_path(ROOT / f"docs/examples/{name}.py")
    assert capsys.readouterr().out == output


@pytest.mark.parametrize("page", PAGES)
def test_snippets(page):
    assert doctest.testfile(str(ROOT / page), module_relative=False).failed == 0
