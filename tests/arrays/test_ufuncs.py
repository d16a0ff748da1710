"""The values and dtypes of every elementwise function, against NumPy and array-api-strict."""

import itertools
import operator

import numpy as np
import pytest
from support.arrays import DTYPES, INEXACT_DTYPES, INTEGER_DTYPES, assert_same, random
from support.problems import compiles_more, sample

import skcuda_c as sk
from skcuda_c import _core

if np.lib.NumpyVersion(np.__version__) < "2.1.0":
    pytest.skip("the reference is NumPy 2.1", allow_module_level=True)

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

# Each function, under the dtypes that the stand-in runs it in.
ON_STANDIN = {
    "bool": "logical_and logical_xor bitwise_invert",
    "int8": "floor_divide abs bitwise_left_shift bitwise_right_shift logical_or",
    "uint16": "multiply bitwise_or bitwise_xor",
    "int64": "remainder pow bitwise_and negative _fmod",
    "float16": "nextafter copysign subtract signbit ceil isinf",
    "float32": "floor_divide pow floor maximum equal greater hypot isnan positive",
    "float64": "remainder trunc logaddexp atan2 not_equal greater_equal sign",
    "complex64": "add square reciprocal conj abs _rint minimum less less_equal isfinite "
    "logical_not exp",
    "complex128": "divide pow sign sqrt expm1 log log1p log2 log10 sin cos tan asin acos atan "
    "sinh cosh tanh asinh acosh atanh",
}
STANDIN_CASES = [(name, dtype) for dtype, names in ON_STANDIN.items() for name in names.split()]
NAMES = sorted({name for name, _ in STANDIN_CASES})
UFUNCS = {name: getattr(np, name.lstrip("_")) for name in NAMES}
CASES = [
    (name, dtype)
    for dtype in DTYPES
    for name in NAMES
    if any(loop.startswith(np.dtype(dtype).char * UFUNCS[name].nin) for loop in UFUNCS[name].types)
]
GPU_CASES = [case for case in CASES if case[1] in ("int8", *INEXACT_DTYPES[1:])] + CASES[::5]
every_case = pytest.mark.parametrize(
    ("name", "dtype"),
    sample(list(dict.fromkeys(STANDIN_CASES + GPU_CASES)), STANDIN_CASES, CASES, CASES),
)
ELEMENTARY = [*ON_STANDIN["complex128"].split()[3:], "exp"]
ROUNDED = [*ELEMENTARY, "pow", "hypot", "atan2", "logaddexp"]
ROUNDED_IF_COMPLEX = ["multiply", "square", "divide", "reciprocal", "abs", "sign"]
NUMBERS = [True, 3, -3, 300, 2**63, -(2**70), 2.5, 1e300, 2j, np.int8(3), np.uint64(3)]
NUMBERS += [np.float32(2.5), np.float64(2.5), np.complex64(2j), np.array(3, "int16")]
INF, NAN = np.inf, np.nan


def plane(parts, dtype):
    """Every pair, with the signs of its zeros."""
    return np.array([complex(x, y) for x in parts for y in parts], dtype)


def edges(dtype):
    kind = np.dtype(dtype).kind
    if kind == "b":
        return np.array([False, True])
    if kind in "iu":
        limits = np.iinfo(dtype)
        values = [0, 1, 2, 7, limits.bits - 1, limits.bits, limits.max, -1, -2, -7, limits.min]
        return np.array([n for n in values if n >= limits.min], dtype)
    limits = np.finfo(dtype)
    sizes = [0.0, 0.5, 1, 2, INF]
    sizes += [2.5, 3, limits.max, limits.smallest_subnormal] if kind == "f" else []
    values = [*sizes, *(-size for size in sizes), NAN]
    return plane(values, dtype) if kind == "c" else np.array([*values, -NAN], dtype)


def defined_for(name, inputs):
    """NumPy refuses a negative power of an integer, and leaves its 1 / 0 to the processor."""
    last = inputs[-1]
    if last.dtype.kind in "iu" and name in ("pow", "reciprocal"):
        last = np.where(last > 0, last, name == "reciprocal")
    return *inputs[:-1], last


def assert_close(name, actual, expected, floor=0):
    """The error may be a few roundings of the result, or of `floor` if that is larger."""
    actual, kind = sk.asnumpy(actual), expected.dtype.kind
    is_rounded = name in ROUNDED or (name in ROUNDED_IF_COMPLEX and kind in "fc")
    if not is_rounded or kind not in "fc":
        return assert_same(actual, expected)
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    limits = np.finfo(expected.dtype)
    tolerance = float(limits.eps) * (2 if limits.bits == 16 else 16 if kind == "c" else 8)
    floor = max(floor, float(limits.tiny))
    for part in (np.real, np.imag) if not np.isfinite(expected).all() else (np.asarray,):
        np.testing.assert_allclose(part(actual), part(expected), tolerance, tolerance * floor)


def test_the_table_has_every_function():
    strict = pytest.importorskip("array_api_strict")
    names = {
        name
        for name in strict.__all__
        if getattr(getattr(strict, name), "__module__", "").endswith("elementwise_functions")
    }
    assert names - set(NAMES) == {"clip", "imag", "real", "round"}  # which are compositions


@every_case
def test_ordinary_values(rng, name, dtype):
    shapes = [(3, 67), (67,)][: UFUNCS[name].nin]
    inputs = [random(rng, shape, dtype) for shape in shapes]
    inputs = defined_for(name, [x * 3 if x.dtype.kind in "fc" else x for x in inputs])
    actual = getattr(_core, name)(*map(sk.asarray, inputs))
    # These cancel, or magnify the rounding of a logarithm.
    floor = {"logaddexp": 1, "pow": 1, "log1p": 1}.get(name, 0)
    if name == "pow" and dtype.startswith("complex"):
        exact = inputs[0].astype(complex) ** inputs[1]
        np.testing.assert_allclose(actual.get(), exact, 64 * np.finfo(dtype).eps)
    else:
        assert_close(name, actual, UFUNCS[name](*inputs), floor)


def standard_value(name, *inputs):
    """NumPy's, but where the standard has another."""
    values, z = UFUNCS[name](*inputs), inputs[0]
    if z.dtype.kind != "c":
        return values
    if name == "sign":
        values[np.isnan(z)] = complex(NAN, NAN)
    elif name == "expm1":
        values = np.where(np.isfinite(z), values, np.exp(z) - 1)
        values.real[z == 0] = 0
    elif name == "tanh":
        values.imag = np.where(np.isinf(z.real), np.copysign(0, z.imag), values.imag)
    elif name == "tan":
        values.real = np.where(np.isinf(z.imag), np.copysign(0, z.real), values.real)
    return values


@every_case
def test_zeros_cuts_infinities_nan_and_limits(name, dtype):
    x = edges(dtype)
    is_complex = x.dtype.kind == "c"
    if is_complex and name in ("multiply", "square", "divide", "reciprocal", "pow"):
        x = x[np.isfinite(x) & ((x != 0) | (name != "reciprocal"))]  # the standard leaves the rest
    inputs = (np.repeat(x, x.size), np.tile(x, x.size)) if UFUNCS[name].nin == 2 else (x,)
    inputs = defined_for(name, inputs)
    actual, expected = getattr(_core, name)(*inputs), standard_value(name, *inputs)
    if is_complex and name == "pow":
        return np.testing.assert_allclose(actual, expected, 64 * np.finfo(dtype).eps)
    if is_complex and name in ELEMENTARY:
        # C leaves signs open beside NaN, and where an angle is not finite.
        is_open = np.isnan(x) | np.isnan(expected)
        if name in ("exp", "expm1", "tanh", "tan"):
            is_open |= np.isinf(x.real) & np.isinf(x.imag)
        for values in actual, expected:
            values.real[is_open], values.imag[is_open] = (
                abs(values.real[is_open]),
                abs(values.imag[is_open]),
            )
    assert_close(name, actual, expected, floor=is_complex)
    has_open_zeros = ["maximum", "minimum", "sign", "nextafter"] + is_complex * ROUNDED_IF_COMPLEX
    if expected.dtype.kind in "fc" and name not in has_open_zeros:
        for part in np.real, np.imag:
            wrong = np.signbit(part(actual)) != np.signbit(part(expected))
            wrong &= (part(expected) == 0) | (name == "copysign")
            assert not wrong.any(), [each[wrong] for each in (*inputs, actual, expected)]


@pytest.mark.parametrize(
    ("name", "z", "expected"),
    [
        ("expm1", complex(INF, 0), complex(INF, 0)),
        ("expm1", complex(-INF, INF), complex(-1, 0)),
        ("expm1", complex(-INF, NAN), complex(-1, 0)),
        ("expm1", complex(NAN, 0), complex(NAN, 0)),
        ("log1p", complex(-1, 0), complex(-INF, 0)),
        ("sqrt", complex(NAN, INF), complex(INF, INF)),
        ("sqrt", complex(INF, NAN), complex(INF, NAN)),
        ("acos", complex(0, NAN), complex(np.pi / 2, NAN)),
        ("acosh", complex(-INF, NAN), complex(INF, NAN)),
        ("asinh", complex(INF, NAN), complex(INF, NAN)),
        ("atanh", complex(NAN, INF), complex(0, np.pi / 2)),
        ("cosh", complex(INF, NAN), complex(INF, NAN)),
        ("log", complex(NAN, INF), complex(INF, NAN)),
        ("tanh", complex(INF, NAN), complex(1, 0)),
        ("tanh", complex(0, INF), complex(0, NAN)),
    ],
)
def test_signs_that_the_standard_fixes_beside_nan(name, z, expected):
    actual = getattr(sk, name)(np.array([z, z.conjugate()]))
    assert_same(actual.view(float), np.array([expected, expected.conjugate()]).view(float))


@pytest.mark.parametrize("dtype", sample(["int8", "float16", "float32", "float64"], ["float32"]))
def test_clip_is_a_maximum_and_then_a_minimum(dtype):
    x = edges(dtype)
    least, most = x[:, None], x[:, None, None]
    assert_same(sk.clip(x, least, most), np.minimum(np.maximum(x, least), most))


@pytest.mark.parametrize("exponent", [0.5, 2, 1, -1, 0])
def test_one_exponent_gives_what_many_do(exponent):
    x = edges("float32")
    expected = np.pow(x, np.full_like(x, exponent))
    for one in exponent, sk.asarray(np.float32([exponent])):
        actual = (sk.asarray(x) ** one).get()
        assert_close("pow", actual, expected)
        assert_same(np.signbit(actual[expected == 0]), np.signbit(expected[expected == 0]))


@pytest.mark.deviceless
@pytest.mark.parametrize("name", [name for name in NAMES if name[0] != "_"])
def test_array_api_strict_agrees(rng, name):
    strict = pytest.importorskip("array_api_strict")
    compared = 0
    for dtypes in itertools.product(
        INTEGER_DTYPES if "shift" in name else DTYPES, repeat=UFUNCS[name].nin
    ):
        inputs = [random(rng, 40, dtype) for dtype in dtypes]
        inputs = defined_for("pow" if "shift" in name else name, inputs)
        try:
            expected = getattr(strict, name)(*map(strict.asarray, inputs))
        except TypeError:
            continue  # the standard is narrower than NumPy
        assert_close(name, getattr(sk, name)(*inputs), np.asarray(expected), floor=8)
        compared += 1
    assert compared > 0


def outcome(function, *inputs, **options):
    try:
        return np.asarray(sk.asnumpy(function(*inputs, **options)))
    except (TypeError, ValueError, OverflowError) as error:
        return next(
            each for each in (TypeError, ValueError, OverflowError) if isinstance(error, each)
        )


def assert_same_outcome(name, *inputs, **options):
    actual = outcome(getattr(_core, name), *inputs, **options)
    expected = outcome(getattr(np, name.lstrip("_")), *inputs, **options)
    if isinstance(actual, type) or isinstance(expected, type):
        assert actual is expected, (inputs, options)
    else:
        assert actual.dtype == expected.dtype, (inputs, options)
        np.testing.assert_allclose(actual, expected, 4e-3, err_msg=f"{inputs} {options}")


@pytest.mark.deviceless
@pytest.mark.parametrize("name", NAMES)
def test_every_mixture_of_dtypes_and_numbers(name):
    arrays = [np.array([1, 2], dtype) for dtype in DTYPES]
    for inputs in itertools.product(arrays, repeat=UFUNCS[name].nin):
        assert_same_outcome(name, *inputs)
    for x, number in itertools.product(arrays, NUMBERS * (UFUNCS[name].nin - 1)):
        # NumPy refuses an integer past int64 even where only its truth or its sign counts.
        is_huge = type(number) is int and abs(number) >= 2**63
        if not (
            is_huge
            and UFUNCS[name].types[0].endswith("?")
            and (x.dtype == bool or "logical" in name)
        ):
            assert_same_outcome(name, x, number)
            assert_same_outcome(name, number, x)


@pytest.mark.deviceless
@pytest.mark.parametrize(
    "name", ["add", "subtract", "divide", "sqrt", "floor", "bitwise_and", "less", "abs"]
)
def test_every_dtype_that_is_asked_for(name):
    for given, asked in itertools.product(DTYPES, DTYPES):
        assert_same_outcome(name, *[np.array([1, 2], given)] * UFUNCS[name].nin, dtype=asked)


@pytest.mark.deviceless
def test_where_promotes_its_choices_alone():
    arrays = [np.array([1, 2], dtype) for dtype in DTYPES]
    for x, y in itertools.product(arrays, [*arrays, True, 3, 2.5, 2j, np.float32(2)]):
        assert_same_outcome("where", np.array([0.5, 0]), x, y)


@pytest.mark.parametrize(
    "name", sample(["equal", "not_equal", "less", "greater_equal"], ["greater_equal"])
)
def test_integers_compare_by_their_values(name):
    signed = np.array([-(2**63), -1, 0, 2**53 + 1, 2**63 - 1])[:, None]
    unsigned = np.array([0, 2**53, 2**53 + 1, 2**63 - 1, 2**63, 2**64 - 1], "uint64")
    numbers = [(signed, 2**63), (signed, -(2**63) - 1), (unsigned, -1), (unsigned, 10**400)]
    for x, y in (signed, unsigned), (unsigned, signed), *numbers:
        assert_same(getattr(sk, name)(x, y), UFUNCS[name](x, y))
    for x, y in itertools.product([2**70, 2**71], repeat=2):
        assert getattr(sk, name)(x, y) == UFUNCS[name](x, y)


@compiles_more
def test_the_reciprocal_of_an_integer_zero_is_zero():
    assert_same(sk.reciprocal(np.int32([0, 1, -1, 2])), np.int32([0, 1, -1, 0]))


OPERATORS = {
    "int64": "mod pow and_ neg",
    "int8": "floordiv abs lshift rshift",
    "uint16": "mul or_ xor",
    "bool": "invert",
    "float16": "sub",
    "float32": "eq gt pos",
    "float64": "ne ge",
    "complex64": "add lt le",
    "complex128": "truediv",
}


@pytest.mark.parametrize(
    ("name", "dtype"), [(name, dtype) for dtype in OPERATORS for name in OPERATORS[dtype].split()]
)
def test_operators_forwards_reflected_and_in_place(name, dtype):
    function = getattr(operator, name)
    x, y = np.array([0, 2, 3, 5], dtype), np.array([1, 2, 4, 2], dtype)
    if name in ("neg", "abs", "invert", "pos"):
        return assert_same(function(sk.asarray(x)).get(), function(x))
    assert_same(function(sk.asarray(x), sk.asarray(y)).get(), function(x, y))
    assert_same(function(x, sk.asarray(y)).get(), function(x, y))
    assert_same(function(3, sk.asarray(y)).get(), function(3, y))
    if in_place := getattr(operator, f"i{name.rstrip('_')}", None):
        target = sk.asarray(x.copy())
        assert in_place(target, y) is target
        assert_same(target, function(x, y))
