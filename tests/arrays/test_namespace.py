"""The names, signatures and inspection functions of the array API standard."""

import inspect
import itertools
import pickle

import numpy as np
import pytest
from support import devices
from support.arrays import DTYPES, DLPack, assert_same

import skcuda_c as sk


@pytest.fixture(scope="module")
def strict():
    return pytest.importorskip("array_api_strict")


def standard_names(module):
    names = [name for name in module.__all__ if "strict" not in name.lower()]
    return sorted(set(names) - {"Device", "__version__"})


def assert_accepts(ours, theirs):
    """Each of their parameters by position if it may be, and then by name if it may be."""
    listed = inspect.signature(theirs).parameters.values()
    for named in (
        ["KEYWORD_ONLY"],
        ["KEYWORD_ONLY", "POSITIONAL_OR_KEYWORD"],
    ):
        kwargs = {each.name: 0 for each in listed if each.kind.name in named}
        inspect.signature(ours).bind(*[0] * (len(listed) - len(kwargs)), **kwargs)


def test_the_standard_has_nothing_that_we_lack(strict):
    theirs, ours = strict.ones((2, 2)), sk.ones((2, 2))
    unspecified = {*dir(object), "__array__", "__buffer__", "__dict__", "__weakref__"}
    unspecified |= {"__annotations__", "__firstlineno__", "__slots__", "__static_attributes__"}
    unspecified |= {"__array_priority__", "__release_buffer__"}
    members = [n for n in dir(theirs) if n not in unspecified and (n[0] != "_" or n[1] == "_")]
    info = [xp.__array_namespace_info__() for xp in (strict, sk)]
    # Two have no parameters, and in the standard the stream of the third is keyword-only.
    unchecked, faults = ["__complex__", "__dlpack_device__", "to_device"], []
    for a, b, names in [
        (strict, sk, standard_names(strict)),
        (strict.linalg, sk.linalg, standard_names(strict.linalg)),
        (strict.fft, sk.fft, standard_names(strict.fft)),
        (theirs, ours, members),
        (*info, [name for name in dir(info[0]) if name[0] != "_"]),
    ]:
        for name in names:
            try:
                found = getattr(b, name)
                if inspect.isroutine(getattr(a, name)) and name not in unchecked:
                    assert_accepts(found, getattr(a, name))
            except (AttributeError, TypeError, ValueError) as error:
                faults.append(f"{name}: {error}")
    assert not faults, "\n".join(faults)


def test_names_are_found_on_first_use():
    devices.run_python("""
        import sys
        assert {n[9:] for n in sys.modules if n[:8] == "skcuda_c"} == {"", "_core", "_dynamo"}
        assert {"add", "asarray", "bool", "concat", "linalg", "pi"} <= set(dir(sk))
        assert all(hasattr(sk, name) for name in sk.__all__)
        assert not any(hasattr(sk, name) for name in ["views", "_gather", "value", "typing"])
    """)


def test_an_array_names_its_namespace():
    x = sk.empty(0)
    assert x.__array_namespace__() is x.__array_namespace__(api_version="2023.12") is sk
    assert x.__array_namespace__(api_version=sk.__array_api_version__) is sk
    with pytest.raises(ValueError, match="api_version"):
        x.__array_namespace__(api_version="2020.12")


def test_inspection():
    info = sk.__array_namespace_info__()
    assert info.default_device() == sk.empty(0).device
    assert info.default_device() in info.devices()
    assert list(info.dtypes(kind=("bool", "real floating"))) == ["bool", "float32", "float64"]
    for device in info.devices():
        assert all(getattr(sk, name) == dtype for name, dtype in info.dtypes(device=device).items())
    defaults = info.default_dtypes()
    for kind, number in {"real floating": 1.0, "complex floating": 1j, "integral": 1}.items():
        assert sk.asarray(number).dtype == defaults[kind]
    sk.empty([1] * info.capabilities()["max dimensions"])


def test_promotion():
    for a, b in itertools.product(DTYPES, repeat=2):
        assert sk.result_type(sk.empty((), a), b) == np.promote_types(a, b)
        assert sk.can_cast(sk.empty((), a), getattr(sk, b)) == np.can_cast(a, b)
    weak = [("int8", 1000, "int8"), ("float32", 1e300, "float32"), ("bool", 1, "int64")]
    for dtype, number, expected in [*weak, ("float32", np.float64(1), "float64")]:
        assert sk.result_type(dtype, number) == expected


def test_kinds_and_limits(strict):
    kinds = ["bool", "integral", "signed integer", "unsigned integer", "numeric"]
    for name in sk.__array_namespace_info__().dtypes():
        ours, theirs = getattr(sk, name), getattr(strict, name)
        for kind in [*kinds, "real floating", ("complex floating", "bool")]:
            assert sk.isdtype(ours, kind) is strict.isdtype(theirs, kind)
        assert sk.isdtype(ours, ours)
        if name != "bool":
            describe = "iinfo" if "int" in name else "finfo"
            found = getattr(sk, describe)(sk.empty(0, ours))
            for field, value in vars(getattr(strict, describe)(theirs)).items():
                actual = getattr(found, field)
                assert field == "dtype" or (type(actual), actual) == (type(value), value)
    assert sk.finfo("f4").tiny == np.finfo("f4").tiny
    with pytest.raises(ValueError, match="kind"):
        sk.isdtype(sk.int8, "int8")


def test_functions_and_result_tuples_pickle():
    for module in sk, sk.linalg, sk.fft:
        for function in filter(inspect.isroutine, (getattr(module, n) for n in module.__all__)):
            assert pickle.loads(pickle.dumps(function)) is function
    for function in sk.unique_all, sk.unique_counts, sk.unique_inverse:
        result = function(sk.asarray([7, 3, 7]))
        loaded = pickle.loads(pickle.dumps(result))
        assert type(loaded) is type(result)
        assert [x.tolist() for x in loaded] == [x.tolist() for x in result]
    assert pickle.loads(pickle.dumps(sk.finfo("f4"))) == sk.finfo("f4")


@pytest.mark.parametrize(
    ("call", "shares"),
    [
        ("sk.asarray(x)", True),
        ("sk.asarray(x, copy=False, device=x.device, dtype=x.dtype)", True),
        ("sk.asarray(x, copy=True)", False),
        ("sk.from_dlpack(x, copy=False, device=x.device)", True),
        ("sk.from_dlpack(x, copy=True)", False),
        ("sk.from_dlpack(DLPack(x), copy=True)", False),
        ("sk.astype(x, x.dtype)", False),
        ("sk.astype(x, x.dtype, copy=False)", True),
        ("sk.reshape(x, (6,), copy=False)", True),
        ("sk.reshape(x, (6,), copy=True)", False),
        ("sk.flip(sk.squeeze(sk.expand_dims(x, 0), 0))", True),
        ("sk.unstack(sk.moveaxis(sk.real(x), 0, 1))[0]", True),
        ("sk.linalg.diagonal(x)", True),
        ("sk.concat([x])", False),
        ("sk.roll(x, 0)", False),
        ("sk.tile(x, ())", False),
        ("sk.repeat(x, 1)", False),
        ("sk.clip(x)", False),
        ("x.flatten()", False),
        ("x[True]", False),
    ],
)
def test_what_shares_memory(call, shares):
    x = sk.ones((2, 3))
    result = eval(call, {"sk": sk, "DLPack": DLPack, "x": x})
    x[...] = 0
    assert (result.get() == (not shares)).all()


def test_a_needless_conversion_gives_the_array_itself():
    x = sk.ones(2)
    assert sk.astype(x, sk.float64, copy=False) is sk.asarray(x) is x
    assert x.to_device(x.device, stream=None) is x


@pytest.mark.parametrize(
    "call",
    [
        "sk.asarray([1.0], copy=False)",
        "sk.asarray(x, dtype='float32', copy=False)",
        "sk.reshape(x.T, (6,), copy=False)",
    ],
)
def test_a_copy_that_is_forbidden(call):
    with pytest.raises(ValueError, match="copy"):
        eval(call, {"sk": sk, "x": sk.ones((2, 3))})


def test_an_upload_does_not_share_memory():
    host = np.ones(3)
    uploads = sk.asarray(host), sk.asarray(host, copy=True), sk.from_dlpack(host, copy=True)
    host[...] = 0
    for x in uploads:
        assert_same(x, np.ones(3))


@pytest.mark.parametrize("name", ["fftfreq", "rfftfreq"])
def test_frequencies_take_a_dtype(name):
    found = getattr(sk.fft, name)(6, d=0.25, dtype=sk.float32, device=sk.Device())
    assert (type(found), found.dtype) == (sk.DeviceArray, "float32")
    np.testing.assert_allclose(found.get(), getattr(np.fft, name)(6, 0.25), rtol=1e-6)
    with pytest.raises((TypeError, ValueError), match="dtype"):
        getattr(sk.fft, name)(6, dtype=sk.int32)


@pytest.mark.standin
def test_arrays_on_a_second_device():
    first, second = sk.__array_namespace_info__().devices()
    x = sk.arange(3.0, device=first)
    made = ["empty(2", "zeros(2", "ones(2", "full(2, 1.0", "eye(2", "arange(2", "asarray([1]"]
    made += ["linspace(0, 1, 3", "linspace(0, 1, 3, dtype=int", "fft.fftfreq(4", "ones_like(x"]
    for call in [*made, "full_like(x, 2", "asarray(x", "from_dlpack(x", "astype(x, 'f4'"]:
        assert eval(f"sk.{call}, device=second)").device == second, call
    moved = x.to_device(second)
    assert (moved.device, moved.tolist()) == (second, [0, 1, 2])
    with pytest.raises(ValueError, match="copy"):
        sk.asarray(x, device=second, copy=False)
    for call in "sk.concat([x, moved])", "x[moved > 0]", "sk.isin(x, moved)":
        with pytest.raises(ValueError, match="device"):
            eval(call)
