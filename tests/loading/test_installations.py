"""Real installations, with no GPU: they load, agree with the tables, and compile our kernels.

The toolkit is always tested. SKCUDA_C_TEST_INSTALLATIONS names a folder of others, which
.ci/fetch-cuda fills: wheels of CUDA 11, 12 and 13, and a conda environment.
"""

import json
import os
import re
from pathlib import Path

import pytest
from standin.build import install
from support import native, toolkit
from support.devices import run_python
from support.toolkit import ROOT

import skcuda_c as sk

pytestmark = pytest.mark.deviceless

HINTS = ["SKCUDA_C_CUDA_PATH", "CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX"]
MATH = ["cublas", "cublasLt", "cufft", "cusolver", "cusparse"]


class Installation:
    def __init__(self, name):
        self.name, self.settings, self.sites = name, dict.fromkeys(HINTS), []
        if name == "toolkit":
            toolkit.require()
            self.root = self.settings["SKCUDA_C_CUDA_PATH"] = toolkit.home()
            return
        self.root = toolkit.installation(name)
        if name == "conda":
            self.settings["CONDA_PREFIX"] = self.root
        else:
            self.sites = [str(self.root)]

    def ask(self, code, **settings):
        """The value that code leaves in `answer`, in a process that sees no other wheels."""
        hide = "[p for p in sys.path if not os.path.isdir(p + '/nvidia')]"
        start = f"import ctypes, json, os, re, sys\nsys.path[:] = {self.sites} + {hide}\n"
        program = start + re.sub(r"(?m)^ {8}", "", code) + "\nprint(json.dumps(answer))"
        return json.loads(run_python(program, **self.settings | settings).stdout)

    def is_home_of(self, path):
        return Path(path).resolve().is_relative_to(self.root.resolve())


@pytest.fixture(params=["toolkit", "cu11", "cu12", "cu13", "conda"])
def installation(request):
    return Installation(request.param)


def test_libraries_load_from_one_place_and_tell_their_versions(installation):
    code = """
        (chosen,) = [each for each in sk.loader.installations() if each.chosen]
        versions = {name: sk.loader.load(name).version for name in chosen.libraries}
        mapped = re.findall(r"/.*/lib(?:cu[bdfs]|nv)[^/\\n]*", open("/proc/self/maps").read())
        answer = chosen.version, versions, mapped
    """
    (major, minor), versions, mapped = installation.ask(code)
    assert mapped
    strays = {Path(path).name for path in mapped if not installation.is_home_of(path)}
    # cuBLASLt 11 opens the unversioned libnvrtc.so, wherever the system has one.
    assert all(major == 11 and name.startswith("libnvrtc.so") for name in strays)
    assert versions["nvrtc"] == [major, minor]
    assert versions["cublas"][0] == versions["cudart"][0] == major
    if installation.name.startswith("cu"):
        assert major == int(installation.name[2:])
        assert versions.keys() == {*MATH, "nvrtc", "cudart", *["nvJitLink"] * (major > 11)}
        assert versions["cufft"][0] == major - 1
    if installation.name == "cu11":
        assert versions["cudart"] == versions["nvrtc"] == [11, 8]
        assert versions["cublas"] == [11, 11]


def test_an_older_installation_first_on_the_path_supplies_nothing():
    older, newer = Installation("cu12"), Installation("cu13")
    folders = [*sorted(older.root.glob("nvidia/*/lib")), newer.root / "nvidia/cu13/lib"]
    code = """
        sys.path.pop(0)
        for name in ("cusparse", "cublas", "cusolver"):
            sk.loader.load(name)
        answer = re.findall(r"/.*/lib(?:cu[bs]|nvJit)[^/\\n]*", open("/proc/self/maps").read())
    """
    mapped = newer.ask(code, LD_LIBRARY_PATH=os.pathsep.join(map(str, folders)))
    assert {Path(path).name.split(".")[0] for path in mapped} >= {"libnvJitLink", "libcublasLt"}
    assert all(map(newer.is_home_of, mapped))


def in_table(name, version):
    last = sk.arch.max_version(name)
    return sk.arch.min_version(name) <= version and (last is None or version <= last)


def test_the_table_agrees_with_nvrtc(installation):
    code = """
        from skcuda_c import _core
        def accepts(name):
            try:
                return bool(sk.jit.compile("__global__ void k() {}", name))
            except sk.jit.CompileError:
                return False
        nvrtc, count, listed = sk.loader.load("nvrtc"), ctypes.c_int(), (ctypes.c_int * 256)()
        ctypes.CDLL(nvrtc.path).nvrtcGetNumSupportedArchs(ctypes.byref(count))
        ctypes.CDLL(nvrtc.path).nvrtcGetSupportedArchs(listed)
        answer = nvrtc.version, listed[: count.value], {n: accepts(n) for n in _core._list_archs()}
    """
    version, listed, accepted = installation.ask(code)
    assert accepted == {name: in_table(name, tuple(version)) for name in accepted}
    assert all(accepted[f"sm_{number}"] for number in listed)


def test_the_table_agrees_with_cuda_h(installation):
    header = next(installation.root.glob("**/include/cuda.h"))
    version = sk.arch.parse_version(header)
    assert list(version) == installation.ask("answer = sk.loader.load('cudart').version")
    names = sorted(set(re.findall(r"CU_TARGET_COMPUTE_\d+[AF]?\b", header.read_text())))
    assert len(names) > 15
    claims = [f'_Static_assert({n} == {sk.arch.CUjit_target[n]:d}, "");' for n in names]
    source = "\n".join([f'#include "{header}"', *claims])
    native.run("gcc", "-fsyntax-only", "-x", "c", "-", input=source)


def test_users_find_the_toolkits_headers(installation):
    source = "#include <cuda_fp16.h>\n#include <cuda/std/complex>\n#include <mma.h>\n"
    source += "__global__ void k(__half *x) { *x = __float2half(1); }"
    assert installation.ask(f"answer = sk.jit.compile({source!r}, 'sm_80')[:4].hex()") == "7f454c46"


def test_every_kernel_family_compiles_and_stays_in_registers(installation, tmp_path):
    programs = native.run(native.program("kernels")).stdout.split("\f")[:-1]
    families = {}
    for program in programs:
        families.setdefault(re.findall(r'(\w+)\.cu"', program)[0], []).append(program)
    assert {*families, "fused"} == {path.stem for path in ROOT.glob("src/kernels/*/*.cu")}
    if installation.name != "toolkit":  # a sample, with each family and both layouts
        programs = [program for members in families.values() for program in members[::7]]
    (tmp_path / "programs").write_text(json.dumps(programs))
    code = f"""
        from skcuda_c import _core
        version = sk.loader.load("nvrtc").version
        names = [
            n for n in _core._list_archs() if n[-1].isdigit()
            and sk.arch.min_version(n) <= version <= (sk.arch.max_version(n) or version)
        ]
        options = ["-I", {str(ROOT / "src")!r}, "--ptxas-options=-v"]
        answer = [
            (name, program, sk.jit.compile(program, name, options).log)
            for turn, program in enumerate(json.load(open({str(tmp_path / "programs")!r})))
            # Unless it was planned for one, the oldest and the newest take turns.
            for name in [program[3:8] if program.startswith("// sm_") else names[-(turn // 2 % 2)]]
        ]
    """
    for name, program, log in installation.ask(code):
        # CUDA's own sine has a stack frame, which it uses only for huge angles.
        measure = "spill stores" if program.startswith("// angles") else "stack frame"
        assert set(re.findall(rf"(\d+) bytes {measure}", log)) == {"0"}, f"{name}\n{program}"


@pytest.fixture(scope="module")
def formula_sources(tmp_path_factory):
    """A thread, a few lanes and a block for each item. The stand-in is there to be planned for."""
    toolkit.require()
    folder = tmp_path_factory.mktemp("formulas") / "standin"
    settings = install(folder, toolkit.include(), ROOT / "build/standin")
    code = f"""if True:
        import functools, json, runpy, numpy as np, skcuda_c as sk
        jobs = runpy.run_path({str(ROOT / "tests/support/formulas.py")!r})["JOBS"]
        def source(job):
            function = sk.fuse(job.signature)(functools.partial(job.formula, np, sk.linalg))
            return sk.explain(function, *(x for x, _ in job.data(np.random.default_rng(0)))).source
        fit = sk.fuse("(m,n),(m)")(lambda a, b: np.linalg.lstsq(a, b, rcond=None))
        sources = [source(jobs[name]) for name in ("diffusion", "beamformer", "kriging 100")]
        sources += [sk.explain(sk.linalg.sqrtm, np.ones((9, 3, 3))).source]
        print(json.dumps([*sources, sk.explain(fit, np.ones((9, 9, 5)), np.ones(9)).source]))
    """
    return run_python(code, SKCUDA_C_DEVICE="cuda", **settings).stdout


def test_formulas_compile(installation, formula_sources, tmp_path):
    (tmp_path / "sources").write_text(formula_sources)
    code = f"""
        oldest = "sm_60" if sk.loader.load("nvrtc").version < (13, 0) else "sm_75"
        entry, options = '\\n#include "kernels/fuse/fused.cu"', ["-I", {str(ROOT / "src")!r}]
        sources = json.load(open({str(tmp_path / "sources")!r}))
        answer = [sk.jit.compile(each + entry, oldest, options)[:4].hex() for each in sources]
    """
    assert installation.ask(code) == ["7f454c46"] * 5


def test_tiles_for_tensor_cores_compile_for_a_target_that_has_none():
    """As SKCUDA_C_JIT_TARGET=compute_75 asks on an H100."""
    source = """#include "kernels/base/hardware.cuh"
        __global__ void k(double *x)
        {
            multiply_complex_fragments(x[0], x[1], x[2], x[3], x[4], x[5], x[6], x[7]);
        }"""
    options = ["-I", str(ROOT / "src")]
    code = f"answer = sk.jit.compile({source!r}, 'sm_75', {options})[:4].hex()"
    assert Installation("toolkit").ask(code) == "7f454c46"
