"""Indexing, transposing, reshaping and broadcasting, against NumPy."""

import copy
import weakref

import numpy as np
import pytest
from support.arrays import assert_same, random

import skcuda_c as sk


def random_index(rng, shape):
    items = []
    for extent in shape[: rng.integers(len(shape) + 1)]:
        if extent and rng.random() < 0.25:
            items.append(rng.integers(-extent, extent))
        else:
            ends = [None if rng.random() < 0.6 else int(rng.integers(-7, 8)) for _ in range(2)]
            items.append(slice(*ends, rng.choice([1, 1, 2, -1, -2])))
        if rng.random() < 0.15:
            items.append(None)
    return (*items, ...)


def random_shape_of_size(rng, size):
    shape = []
    for _ in range(rng.integers(4)):
        shape.append(rng.choice([n for n in range(1, size + 1) if size % n == 0] or [3]))
        size //= shape[-1]
    return [*shape, size]


@pytest.mark.parametrize("seed", range(60))
def test_chains_of_views_match_numpy(seed):
    rng = np.random.default_rng(seed)
    host = host_base = np.arange(720).reshape(6, 4, 5, 6)
    array = base = sk.asarray(host)
    for _ in range(3):
        index = random_index(rng, host.shape)
        host, array = host[index], array[index]
        order = rng.permutation(host.ndim)
        host, array = host.transpose(order), array.transpose(order)
        shape = random_shape_of_size(rng, host.size)
        host, array = host.reshape(shape), array.reshape(shape)
        assert_same(array, host)
    array[...] = host[...] = -1  # which reaches the base exactly when NumPy made views
    assert_same(base, host_base)


def test_attributes():
    x = sk.zeros((2, 3, 4), "complex64")
    assert (x.shape, x.strides, x.dtype) == ((2, 3, 4), (96, 32, 8), np.complex64)
    assert (x.ndim, x.size, x.itemsize, x.nbytes, len(x)) == (3, 24, 8, 192, 2)
    assert x.device == sk.Device()
    assert x[1, ..., 2:].ptr == x.ptr + 96 + 16
    assert (x.T.strides, x.mT.strides, x.mH.ptr) == ((8, 32, 96), (96, 8, 32), x.ptr)
    assert x.reshape(-1, 4).shape == x.transpose(1, 0, 2).reshape((6, -1)).shape == (6, 4)
    assert x[:: 2**62].shape == (1, 3, 4)
    assert [row.shape for row in x] == [(3, 4)] * 2
    assert "complex64 (2, 4, 3)" in repr(x.mH)


def test_conjugation_is_a_flag(rng):
    host = random(rng, (2, 3), "complex128")
    x = sk.asarray(host)
    assert_same(x.mH, host.conj().T)
    assert_same(x.mH.mH, host)
    assert_same(x.mH.conj()[1], host[:, 1])
    x.mH[0] = [1j, 2j]
    assert_same(x[:, 0], np.array([-1j, -2j]))


def test_broadcast_views_are_read_only():
    x = sk.broadcast_to([1, 2], (3, 2))
    assert x.strides == (0, 8)
    assert_same(x, np.array([[1, 2]] * 3))
    with pytest.raises(ValueError, match="read-only"):
        x[0] = 0


def test_a_view_keeps_its_memory():
    x = sk.asarray([1, 2, 3])
    root, view = weakref.ref(x), x[1:][1:]
    del x
    sk.zeros(3, "int64")
    assert view.item() == 3
    del view
    assert root() is None


def test_python_numbers_and_copies():
    x = sk.asarray([2.5, 0])
    assert (float(x[0]), int(x[0]), complex(x[0]), bool(x[1])) == (2.5, 2, 2.5 + 0j, False)
    assert f"{x[0]:.2f} {x}" == f"2.50 {x!r}"
    for duplicate in (+x, copy.copy(x), copy.deepcopy(x), x.copy(), x.astype("float64")):
        duplicate[0] = 9
    assert x[0].item() == 2.5
    assert x.astype("float64", copy=False) is x


@pytest.mark.parametrize(
    ("action", "error", "message"),
    [
        (lambda x: x[2], IndexError, "out of bounds for axis 0 with size 2"),
        (lambda x: x[2**70], IndexError, "fit"),
        (lambda x: x[0, 0, 0], IndexError, "too many"),
        (lambda x: x[..., ...], IndexError, "one ellipsis"),
        (lambda x: x[::0], ValueError, "zero"),
        (lambda x: x[(None,) * 31], ValueError, "at most 32 dimensions"),
        (lambda x: x.reshape(4), ValueError, r"\(2, 3\) into shape \(4,\)"),
        (lambda x: x.reshape(-1, -1), ValueError, "cannot reshape"),
        (lambda x: x.reshape(2**62, 2**62), ValueError, "cannot reshape"),
        (lambda x: x.transpose(0, 0), ValueError, "repeated"),
        (lambda x: x.transpose(0), ValueError, "do not match"),
        (lambda x: x.sum(2), np.exceptions.AxisError, "axis 2"),
        (lambda x: x[0].mT, ValueError, "no matrices"),
        (lambda x: sk.broadcast_to(x, (3, 3)), ValueError, "cannot broadcast"),
        (lambda x: iter(x[0, 0]), TypeError, "0-d"),
        (lambda x: float(x[0, :1]), TypeError, "0-d"),
        (bool, ValueError, "not one number"),
        (np.asarray, TypeError, r"get\(\)"),
        (lambda x: type(x)(), TypeError, "cannot create"),
    ],
)
def test_refusals(action, error, message):
    with pytest.raises(error, match=message):
        action(sk.zeros((2, 3)))
