"""Indexing by masks and arrays of integers, and numpy.add.at."""

import numpy as np
import pytest
from support import devices, kinds
from support.arrays import DTYPES, INTEGER_DTYPES, LAYOUTS, assert_same, random
from support.problems import sample

import skcuda_c as sk

TARGETS = sample(gpu=DTYPES, standin=["int8", "complex128"])
INDICES = sample(gpu=["int64", "int32", "uint8"], standin=["int64"], cpu=INTEGER_DTYPES)
ERRORS = IndexError, ValueError, TypeError


def random_key(rng, shape):
    """About one in five is bad."""
    common = tuple(rng.choice([0, 1, 2, 3], rng.integers(3), p=[0.05, 0.15, 0.4, 0.4]))
    key, axis = [], 0
    while axis < len(shape) and (not key or rng.random() < 0.9):
        n, choice = shape[axis], rng.integers(10)
        reach = max(n + (rng.random() < 0.05), 1)
        if choice < 4:
            dtype = np.dtype(rng.choice(INDICES))
            own = [extent if rng.random() < 0.8 else 1 for extent in common[rng.integers(2) :]]
            item = np.asarray(rng.integers(0 if dtype.kind == "u" else -reach, reach, own), dtype)
        elif choice == 4:
            item = np.asarray(rng.random(shape[axis : axis + rng.integers(1, 3)]) < 0.5)
        elif choice == 5:
            item = int(rng.integers(-reach, reach))
        elif choice < 8:
            item = slice(rng.choice([None, 1, -2]), None, rng.choice([1, 2, -1]))
        elif choice == 8 or any(each is ... for each in key):
            item = [None, None, True, False, np.array(True)][rng.integers(5)]
        else:
            item, axis = ..., axis + rng.integers(len(shape) - axis + 1)
        is_mask = getattr(item, "dtype", None) == np.dtype(bool)
        axis += item.ndim if is_mask else not (item is None or item is ... or type(item) is bool)
        key.append(item)
    return tuple(key or [[True, False][rng.integers(2)]])


def scattered(rng, x):
    """On the device in some layout, on the host, or as a list."""
    if not isinstance(x, np.ndarray) or (choice := rng.integers(4)) == 0:
        return x
    if choice == 1 and x.size:
        return x.tolist()
    return LAYOUTS[rng.choice(sample(gpu=list(LAYOUTS), standin=["c", "reversed"]))](x)


def cases(seed):
    rng = np.random.default_rng(seed)
    dtype = TARGETS[seed % len(TARGETS)]
    for _ in range(40):
        shape = rng.choice([0, 1, 2, 3, 5], rng.integers(5), p=[0.03, 0.12, 0.25, 0.3, 0.3])
        host = random(rng, tuple(shape), dtype)
        key = random_key(rng, host.shape)
        layout = rng.choice(sample(gpu=list(LAYOUTS), standin=["c", "reversed", "hermitian"]))
        yield rng, host, key, LAYOUTS[layout](host), tuple(scattered(rng, each) for each in key)


def picked(host, key):
    """None if NumPy refuses the key. NumPy 1 only warns if nothing is picked."""
    try:
        return np.asarray(host[key])
    except IndexError:
        return None


def assert_refused(action, x, host):
    """A bad index that picks nothing need not be noticed."""
    try:
        result = action()
    except IndexError:
        result = None
    assert result is None or result.size == 0
    assert_same(x, host)


@pytest.mark.parametrize("seed", devices.seeds(28, 4))
def test_reading(seed):
    for _, host, key, x, ours in cases(seed):
        if (expected := picked(host, key)) is None:
            assert_refused(lambda: x[ours], x, host)  # noqa: B023
        else:
            assert_same(x[ours], expected)


@pytest.mark.parametrize("adds", [False, True])
@pytest.mark.parametrize("seed", devices.seeds(28, 4))
def test_writing(seed, adds):
    write = np.add.at if adds else lambda x, key, values: x.__setitem__(key, values)
    for rng, host, key, x, ours in cases(seed):
        if (old := picked(host, key)) is None:
            assert_refused(lambda: write(x, ours, True), x, host)  # noqa: B023
            continue
        shape = old.shape[rng.choice([0, 0, 1, 9]) :]
        values = np.asarray(rng.integers(0, 4, shape)).astype(host.dtype)  # whose sums are exact
        x[...] = host = np.asarray(rng.integers(0, 4, host.shape)).astype(host.dtype)
        write(x, ours, sk.asarray(values) if rng.random() < 0.7 else values)
        places = np.arange(host.size).reshape(host.shape)[key]
        flat = host.flatten()
        for place, value in np.broadcast(places, values):  # in C order, so that the last wins
            flat[place] = flat[place] + value if adds else value
        assert_same(x, flat.reshape(host.shape))


@pytest.mark.parametrize("dtype", sample(gpu=DTYPES, standin=["bool", "uint16", "f2", "f4", "i8"]))
def test_sums_of_many_terms(dtype, rng):
    host, places = np.zeros(40, dtype), rng.integers(-40, 40, 3000)
    values = random(rng, 3000, dtype) if host.dtype.kind in "biu" else np.ones(3000, dtype)
    x = sk.asarray(host)
    for each in host, x:
        np.add.at(each, places, values)
        np.add.at(each, [3, 3], True)
        if dtype != "bool":
            np.subtract.at(each, [5, 5, 6], values[:3])
            np.subtract.at(each, [7, 7], 1 if dtype != "uint64" else np.uint64(1))
    assert_same(x, host)


@pytest.mark.parametrize(
    "statement",
    [
        "x[x] = x[::-1]",
        "x[x[::-1]] = x",
        "x[x > 2] = x[:3]",
        "x[x > 2] = x[4]",
        "x[[0, 0, 1]] += 1",
        "x[[1, 2]] = [[[7, 8]]]",
        "x[[1, 2]] = 2.7",
        "x[x > 2] = [9]",
        "x[[]] = 1",
        "x[range(2)] = 9",
        "x[(0, 1),] = 9",
        "x[x[0]] = 9",
        "x[[x[0], x[2], -1]] = x[[x[3], 0, x[1]]]",
        "x[:4] = x[[x[:2], x[2:4]]].ravel()",
        "x[[[x[0], 2], [3, 4]]] = 9",
        "x[x[0] : x[3]] = 9",
        "np.add.at(x, x, x[::-1].copy())",
        "np.add.at(x, slice(2), 1)",
        "np.add.at(x, 1, x[0])",
        "np.add.at(x, x > 2, 1)",
    ],
)
def test_statements(statement):
    """An operand that overlaps the target is read as it was before."""

    class Snapshots(np.ndarray):
        def __setitem__(self, key, value):
            key = key.copy() if isinstance(key, np.ndarray) else key
            super().__setitem__(key, np.copy(value))

    host = np.array([1, 0, 3, 5, 4, 2])
    x = sk.asarray(host)
    exec(statement.replace("(x, x,", "(x, x.copy(),"), {"np": np, "x": host.view(Snapshots)})
    exec(statement, {"np": np, "x": x})
    assert_same(x, host)


@pytest.mark.parametrize(
    "statement",
    [
        "x[[0, 2]]",
        "x[[0, 1], [0, -4]] = 1",
        "x[:, [0, 3]] = 1",
        "x[[0, 1], [0, 1, 2]] = 1",
        "x[[0], [0], [0]]",
        "x[..., [0], ...]",
        "x[[0.0]]",
        "x[1.0]",
        "x['a']",
        "x[[None]]",
        "x[[x[0, 0], 0.5]]",
        "x[[x[0], x[1, :2]]]",
        "x[[slice(1)]]",
        "x[object()]",
        "x[[2**70]]",
        "x[x * 1.0] = 1",
        "x[x[0] > 0] = 1",
        "x[x[None] > 0]",
        "x[x > 0] = [1, 2]",
        "x[[0, 1]] = [1, 2]",
        "x[[0]] = 1j",
        "x[[0]] = 'a'",
        "x[[0]] = 2**70",
        "x[x > 0] = np.nan",
        "np.add.at(x, [0, 2], 1)",
        "np.add.at(x, [0, 1], [1, 2])",
        "np.broadcast_to(x, (2, 3))[[0]] = 1",
        "np.broadcast_to(x, (2, 3))[x > 0] = 1",
    ],
)
def test_bad_input_raises_numpys_error_and_writes_nothing(statement):
    host = np.arange(6).reshape(2, 3)
    x, errors = sk.asarray(host), (*ERRORS, OverflowError)
    with pytest.raises(errors) as theirs:
        exec(statement, {"np": np, "x": host.copy()})
    with pytest.raises(next(each for each in errors if theirs.errisinstance(each))):
        exec(statement, {"np": np, "x": x})
    assert_same(x, host)


def test_a_bad_index_is_named():
    x = sk.zeros((2, 3, 4))
    for key in np.s_[:, :, [1, -5]], np.s_[[0, 1], :, [1, -5]], np.s_[1, None, ..., [-5]]:
        with pytest.raises(IndexError, match="index -5 is out of bounds for axis 2 with size 4"):
            x[key]


def test_long_masks(rng):
    for size in 511, 512, 513, 5000:
        host = rng.random(size)
        x = sk.asarray(host)
        assert_same(x[x < 0.3], host[host < 0.3])


@pytest.mark.real_gpu
@pytest.mark.parametrize("name", ["cupy", "torch"])
def test_keys_and_values_of_other_libraries(name):
    pytest.importorskip(name)
    put, x = kinds.Kind(name).put, sk.arange(4.0)
    x[put([3, 0])] = put([7.0, 8.0])
    assert_same(x[put([True, False, True, True])], np.array([8.0, 2.0, 7.0]))


def test_in_a_graph():
    x, places = sk.arange(4.0), sk.arange(2)
    with sk.Graph() as graph:
        x[x > 1] = -1
        for statement in "x[x > 1]", "x[places]", "x[places] = 0", "np.add.at(x, places, 1)":
            with pytest.raises(RuntimeError, match=r"(?i)graph"):
                exec(statement, {"np": np, "x": x, "places": places})
    graph.launch()
    assert x.tolist() == [0, 1, -1, -1]


@pytest.mark.standin
def test_on_a_second_device():
    x = sk.zeros((2, 2), device=1)
    x[[0, 1], [1, 0]] = [1, 2]
    np.add.at(x, [0, 0], 1)
    x[x == 0] = 9
    assert (x[x > 2].device, x[x > 2].tolist()) == (sk.Device(1), [3, 9])
