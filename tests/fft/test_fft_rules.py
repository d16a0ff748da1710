"""Arguments, `out`, kinds of result, routes, and SciPy's backend."""

import runpy

import numpy as np
import pytest
from numpy.exceptions import AxisError
from support import devices
from support.arrays import LAYOUTS, assert_same, poisoned, random
from support.spectra import TRANSFORMS, assert_close, check, input_dtype, reference
from support.toolkit import ROOT

import skcuda_c as sk

X = np.arange(24.0).reshape(4, 6)


@pytest.mark.parametrize(
    ("name", "options", "error", "message"),
    [
        ("fft", {"n": 0}, ValueError, r"data points \(0\) on axis 1 .* \(4, 6\)"),
        ("fft", {"n": -1}, ValueError, "data points"),
        ("fft", {"n": 2.0}, TypeError, "n: expected an integer"),
        ("fft", {"n": 2**62}, ValueError, "too big"),
        ("fft", {"n": 2**50}, MemoryError, "allocate"),
        ("fft", {"axis": 2}, AxisError, "axis 2"),
        ("fft", {"axis": None}, TypeError, "axis"),
        ("fft", {"norm": "both"}, ValueError, "norm must be"),
        ("fft", {"s": 3}, TypeError, "unexpected keyword"),
        ("fft2", {"s": (2, 2, 2)}, ValueError, "different lengths"),
        ("fftn", {"s": (2, 2, 2)}, AxisError, "axis -3"),
        ("rfftn", {"axes": ()}, ValueError, "at least one axis"),
        ("rfft", {"out": np.empty((4, 6), complex)}, ValueError, r"\(4, 6\), but .* \(4, 4\)"),
        ("fft", {"out": np.empty((4, 6))}, TypeError, "cannot hold"),
        ("fft", {"out": np.broadcast_to(0j, (4, 6))}, ValueError, "read-only"),
        ("fftshift", {"axes": 2}, AxisError, "axis 2"),
    ],
)
def test_bad_arguments(name, options, error, message):
    with pytest.raises(error, match=message):
        getattr(sk.fft, name)(X, **options)


def test_bad_operands():
    with pytest.raises(TypeError, match="must be real, not complex128"):
        sk.fft.rfft(X + 0j)
    with pytest.raises(ValueError, match=r"data points \(0\)"):
        sk.fft.irfft(X[:, :1])
    with pytest.raises(AxisError):
        sk.fft.fft(1.0)
    with pytest.raises(ValueError, match="at least 1"):
        sk.fft.fftfreq(0)
    with pytest.raises(ValueError, match="must not be 0"):
        sk.fft.rfftfreq(4, 0)
    with pytest.raises(TypeError, match="has a progress parameter"):
        sk.explain(sk.fft.fftshift, X)


def test_implied_axes_and_lengths(rng):
    x = random(rng, (2, 3, 4), "complex128")
    assert_close(sk.fft.fftn(x, (6, -1)), np.fft.fftn(x, (6, 4), (1, 2)))
    assert_close(sk.fft.fft2(x), np.fft.fft2(x))
    assert_close(sk.fft.fft2(x, None, None), np.fft.fftn(x))
    assert_close(sk.fft.irfftn(x), np.fft.irfftn(x))
    assert_same(sk.fft.fftn(X, axes=()), X)


def test_none_is_the_default_length_and_minus_one_the_inputs(rng):
    x = random(rng, (3, 4), "complex128")
    for s, meant in [((None, 5), (3, 5)), ((2, None), (2, 6)), ((-1, -1), (3, 4))]:
        assert_close(sk.fft.irfft2(x, s), np.fft.irfft2(x, meant))
    for s in (5, np.array(5), np.array([5]), range(5, 6)):
        assert_close(sk.fft.fftn(x, s), np.fft.fft(x, 5))
    with pytest.raises(TypeError, match="s: expected an integer"):
        sk.fft.fftn(x, (2.0, 3))
    with pytest.raises(ValueError, match="dimensions"):
        sk.fft.fftn(x, range(10**12))


def test_results_are_of_the_callers_kind():
    for function in (sk.fft.fft2, sk.fft.fftshift):
        assert type(function(X.tolist())) is np.ndarray
        assert type(function(sk.asarray(X))) is sk.DeviceArray
    assert sk.fft.fft(X, axis=0).flags.c_contiguous
    assert sk.fft.fft(sk.asarray(X), axis=0).strides == (16, 64)


@pytest.mark.real_gpu
@pytest.mark.parametrize("library", ["cupy", "torch", "jax"])
def test_peers(rng, library):
    peer = pytest.importorskip(library)
    x = random(rng, (4, 6, 3), "complex64")
    if library == "torch":
        given = peer.tensor(x.conj()).cuda().conj()
    else:
        given = peer.asarray(x) if library == "cupy" else peer.device_put(x)
    for name, axis in [("fft", 0), ("ifft", 1), ("irfft", 2)]:
        result = getattr(sk.fft, name)(given, axis=axis)
        assert type(result) is type(given)
        assert_close(result, reference(name, x, axis=axis))


def test_out_on_the_host_and_of_another_dtype(rng):
    x = random(rng, (4, 6), "complex64")
    check("fft2", x, out=poisoned((4, 12), "complex64")[:, ::2])
    check("ifft", x, out=sk.asarray(poisoned((4, 6), "complex128")))


def test_the_gaps_in_out_are_spared(rng):
    whole = sk.zeros((4, 8), "complex64")
    check("fft", random(rng, (4, 6), "complex64"), out=whole[:, :6])
    assert not whole[:, 6:].get().any()


@pytest.mark.parametrize("n", [4, 6])
@pytest.mark.parametrize("where", [np.s_[:4], np.s_[1:5], np.s_[3::-1]])
def test_out_may_overlap_the_input(rng, where, n):
    values = random(rng, (5, 6), "complex64")
    x = sk.asarray(values.copy())
    sk.fft.ifft(x[:4, :n], 6, out=x[where])
    assert_close(x[where], reference("ifft", values[:4, :n], n=6))


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("name", "layout", "options", "routine", "copy"),
    [
        ("fftn", "c", {}, "C2C", None),
        ("fftn", "fortran", {}, "C2C", None),
        ("fft", "c", {"axis": 0}, "C2C", None),
        ("fft", "c", {"n": 4}, "C2C", None),
        ("rfft2", "padded", {}, "R2C", None),
        ("fft", "every other", {}, "C2C", None),
        ("fft", "c", {"axis": 1}, "C2C", "strides"),
        ("fft", "reversed", {}, "C2C", "strides"),
        ("fft", "c", {"n": 9}, "C2C", "padded"),
        ("fft", "conjugated", {}, "C2C", "conjugated"),
        ("rfft", "offset", {}, "R2C", "aligned"),
        ("irfft", "c", {}, "C2R", "overwrites"),
    ],
)
def test_routes(rng, name, layout, options, routine, copy):
    x = LAYOUTS[layout](random(rng, (3, 4, 6), input_dtype(name, "float32")))
    explanation = sk.explain(getattr(sk.fft, name), x, **options)
    assert (explanation.route, explanation.routine) == ("cufft", f"cuFFT {routine}")
    assert list(explanation.copies) == (["a"] if copy else [])
    assert not copy or copy in explanation.copies["a"]


def test_explanations_of_other_calls():
    explanation = sk.explain(sk.fft.fft, X)
    if devices.kind() == "cpu":
        assert repr(explanation).startswith("numpy.fft.fftn on the CPU")
        return
    assert (explanation.routine, explanation.copies) == ("cuFFT R2C", {"a": "it is in host memory"})
    assert sk.explain(sk.fft.fft, X[:0]).route == "none"
    assert sk.explain(sk.fft.fft, X, 1).route == "kernel"
    assert "several" in sk.explain(sk.fft.fftn, np.ones((2,) * 4)).reason


@pytest.mark.gpu
@pytest.mark.parametrize(("dtype", "rows"), [("float32", 8192), ("float64", 3072)])
def test_a_real_matrix_with_long_columns_takes_two_transforms(rng, dtype, rows):
    x = random(rng, (rows, 2), dtype)
    assert "several" in sk.explain(sk.fft.rfft2, x).reason
    for other in (512, rows - 72):
        assert "several" not in sk.explain(sk.fft.rfft2, x[:other]).reason
    assert_close(sk.fft.rfft2(x, norm="ortho"), reference("rfft2", x, norm="ortho"))


@pytest.mark.standin
@pytest.mark.parametrize(
    ("name", "dtype", "options", "passes", "bytes_"),
    [
        ("fft", "complex64", {}, 0, 4096),
        ("fft", "complex64", {"axis": 0}, 0, 4096),
        ("fft", "complex64", {"axis": 1}, 1, 4096),
        ("ifftn", "complex64", {}, 1, 4096),
        ("ifft2", "float32", {}, 1, 4096),
        ("irfft", "complex64", {"n": 8}, 1, 4096 + 2048),
    ],
)
def test_no_pass_or_copy_is_wasted(name, dtype, options, passes, bytes_):
    x = sk.zeros((8, 8, 8), dtype)
    before = devices.calls("cuLaunchKernel"), devices.calls("cufftXtExec"), sk.memory.used()
    sk.memory.reset_peak()
    getattr(sk.fft, name)(x, **options)
    after = devices.calls("cuLaunchKernel"), devices.calls("cufftXtExec"), sk.memory.peak()
    assert np.subtract(after, before).tolist() == [passes, 1, bytes_]


@pytest.mark.parametrize("name", TRANSFORMS)
def test_scipys_backend(rng, name):
    scipy_fft = pytest.importorskip("scipy.fft")
    function = getattr(scipy_fft, name)
    x = random(rng, (3, 4, 6), input_dtype(name, "float64"))
    where = ((6, 4), (2, 1)) if name[-1] in "2n" else (4, 1)
    with scipy_fft.set_backend(sk.fft, only=True):
        results = function(x=x, workers=2), function(sk.asarray(x), *where, "ortho", True, -1)
    assert [type(result) for result in results] == [np.ndarray, sk.DeviceArray]
    assert_close(results[0], function(x))
    assert_close(results[1], function(x, *where, "ortho"))


def test_scipy_does_what_we_decline():
    scipy_fft = pytest.importorskip("scipy.fft")
    cosines = scipy_fft.dct(X)
    with scipy_fft.set_backend(sk.fft):
        assert_same(scipy_fft.dct(X), cosines)
        assert scipy_fft.fft(X.astype(np.longdouble)).dtype == np.clongdouble
        assert_close(scipy_fft.fft([2**70, 0]), np.full(2, 2.0**70))
        with pytest.raises(NotImplementedError, match="plan"):
            scipy_fft.fft(X, plan=1)


def test_the_example(capsys, monkeypatch, tmp_path):
    skimage = pytest.importorskip("skimage")
    photograph = skimage.data.camera()[:: 1 if devices.kind() == "gpu" else 8]
    monkeypatch.setattr(skimage.data, "camera", lambda: photograph)
    monkeypatch.setattr("sys.argv", ["", str(tmp_path / "picture.png")])
    example = runpy.run_path(ROOT / "docs/examples/camera_filter.py")
    blurred = skimage.filters.gaussian(photograph, example["SIGMA"], mode="wrap", truncate=6)
    assert abs(example["low"].get() - blurred).max() < 1e-5
    assert "picture.png" in capsys.readouterr().out
