"""CUDA 11.8 is enough."""

import re
import shutil
from pathlib import Path

import pytest
from support import devices, native, toolkit

import skcuda_c as sk

NEWER = ["cusolverDnXgeev", "cusolverDnXsyevBatched"]


def test_no_other_routine_is_newer():
    libraries = [
        next(toolkit.installation("cu11").glob(f"nvidia/*/lib/lib{name}.so.11"))
        for name in ("cublas", "cublasLt", "cusolver")
    ]
    exported = native.run("nm", "-D", "--defined-only", *libraries).stdout
    known = {re.sub(r"_v2$", "", name) for name in re.findall(r" T (\w+)", exported)}
    sources = [*toolkit.ROOT.glob("src/ops/**/*.c"), *toolkit.ROOT.glob("src/device/*.c")]
    called = re.findall(r"\b(cu(?:blas|solver)\w+)\(", "".join(map(Path.read_text, sources)))
    missing = {name.replace("X_", "S").removesuffix("_bufferSize") for name in called} - known
    assert sorted(missing) == NEWER


@pytest.fixture
def older_installation(tmp_path):
    """Links to the libraries in use, but for a copy of cuSOLVER with the newer routines renamed."""
    solver = Path(sk.loader.load("cusolver").path)
    chosen = next(each for each in sk.loader.installations() if each.chosen)
    folders = {Path(path).parent for path in chosen.libraries.values()}
    for library in (path for folder in folders for path in folder.glob("lib*.so.*")):
        if not library.name.startswith("libcusolver"):
            (tmp_path / library.name).symlink_to(library)
    image = solver.read_bytes()
    for name in NEWER:
        image = image.replace(name.encode(), name.encode()[:-1] + b"_")
    (tmp_path / solver.name).write_bytes(image)
    yield tmp_path
    shutil.rmtree(tmp_path)


@pytest.mark.gpu
def test_without_the_newer_routines(older_installation):
    code = """
        import pytest
        from support.problems import draw, draw_every_kind

        rng = np.random.default_rng(0)
        for name in ("eigh", "eigvalsh"):
            stack = draw_every_kind(rng, name, "complex64", 65).part(np.s_[2:17])
            for problem in (stack, draw(rng, name, "complex64", 65, count=1)):
                problem.assert_ratios(problem.run())
                print(problem.explain().routine)
        print(sk.explain(sk.linalg.eig, np.eye(300)).routine)
    """
    result = devices.run_python(code, SKCUDA_C_CUDA_PATH=older_installation)
    assert result.stdout.split() == ["syevjBatched", "Xsyevd"] * 2 + ["schur"]


@pytest.mark.standin
@pytest.mark.parametrize(("version", "routine"), [(11701, "syevjBatched"), (11702, "XsyevBatched")])
def test_a_faulty_release_of_xsyevbatched_gets_no_complex64(version, routine):
    code = """
        for dtype in ("complex64", "complex128"):
            print(sk.explain(sk.linalg.eigh, sk.zeros((9, 65, 65), dtype)).routine)
    """
    result = devices.run_python(code, STANDIN_CUSOLVER_VERSION=str(version))
    assert result.stdout.split() == [routine, "XsyevBatched"]
