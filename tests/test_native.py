"""With no GPU: the C layers under sanitizers, the real headers, and the real NVRTC."""

import os
import re
import runpy
import shutil
import subprocess
import sys

import pytest
from support import toolkit
from support.toolkit import ROOT

import skcuda_c._core

pytestmark = pytest.mark.deviceless

SANITIZERS = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
GENERATOR = runpy.run_path(ROOT / "src/api/generate.py")


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    """Links a program from tests/native with every layer below Python, and no Python header."""
    folder = tmp_path_factory.mktemp("native")
    probe = ["gcc", *SANITIZERS, "-x", "c", "-", "-o", folder / "probe"]
    if not shutil.which("gcc") or subprocess.run(probe, input=b"int main(void) {}").returncode:
        toolkit.lacking("no gcc with sanitizers")
    for generator in ("src/api/generate.py", "src/kernels/embed.py"):
        run(sys.executable, ROOT / generator, folder)
    sources = [path for path in ROOT.glob("src/**/*.c") if ROOT / "src/python" not in path.parents]
    compiler = ["gcc", "-std=c11", "-g", "-Wall", "-Wextra", "-Werror", *SANITIZERS]
    compiler += ["-I", ROOT / "src", "-I", folder]
    run(*compiler, "-r", *sources, *folder.glob("*.c"), "-o", folder / "layers.o")

    def link(name):
        source = ROOT / f"tests/native/{name}.c"
        run(*compiler, source, folder / "layers.o", "-ldl", "-pthread", "-o", folder / name)
        return folder / name

    return link


def test_plans_hold_for_any_size(build):
    run(build("plans"))


@pytest.mark.parametrize(
    ("capability", "choice"), [(75, "cubin 75"), (90, "cubin 90"), (990, "ptx 12")]
)
def test_the_real_compiler_keeps_every_kernel_in_registers(build, tmp_path, capability, choice):
    toolkit.require()
    settings = {"SKCUDA_C_CUDA_PATH": str(toolkit.home()), "ASAN_OPTIONS": "detect_leaks=0"}
    chosen = run(build("kernels"), tmp_path, str(capability), env=os.environ | settings).stdout
    assert chosen.startswith(choice)
    kernels = sorted(tmp_path.glob("*.ptx"))
    assert {path.stem.rpartition("_")[0] for path in kernels} == {
        path.stem for path in ROOT.glob("src/kernels/*.cu")
    }
    for kernel in kernels:
        assembler = [toolkit.home() / "bin/ptxas", "-v", f"-arch=sm_{chosen.split()[1]}"]
        report = run(*assembler, kernel, "-o", kernel.with_suffix(".cubin")).stderr
        assert set(re.findall(r"(\d+) bytes stack frame", report)) == {"0"}, kernel.name


def proves(name, description):
    source = "\n".join(GENERATOR["proof"](GENERATOR["parse"](name, description)))
    command = ["gcc", "-fsyntax-only", "-isystem", toolkit.include(), "-x", "c", "-"]
    result = subprocess.run(command, input=source, capture_output=True, text=True)
    assert result.returncode == 0 or "static assertion failed" in result.stderr, result.stderr
    return result.returncode == 0


@pytest.mark.parametrize("path", sorted(ROOT.glob("src/api/*.api")), ids=lambda path: path.stem)
def test_descriptions_agree_with_the_real_headers(path):
    toolkit.require()
    assert proves(path.stem, path.read_text())


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("size_t bytesize)", "int bytesize)"),
        ("cuMemFree_v2", "cuMemFree"),
        ("NOT_READY=600", "NOT_READY=601"),
        ("reserved[54]", "reserved[64]"),
        ("alias CUdevice int", "alias CUdevice long"),
    ],
)
def test_the_proof_can_fail(right, wrong):
    toolkit.require()
    assert not proves("driver", (ROOT / "src/api/driver.api").read_text().replace(right, wrong))


def test_the_extension_links_to_no_cuda_library():
    needed = run("ldd", skcuda_c._core.__file__).stdout
    assert "libc.so" in needed
    assert not re.search("libcu|libnv", needed)
