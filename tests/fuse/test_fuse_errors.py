"""Bad input raises at the user's own line, and says what to write instead."""

import re
import time
import traceback

import numpy as np
import pytest
from support import devices
from support.fusing import assert_close

import skcuda_c as sk

X = np.arange(12.0).reshape(4, 3)
HOST = np.zeros(3)


def changes_a_constant(x):
    total = np.zeros(3)
    total += x


def assigns_to_a_constant(x):
    np.zeros(3)[0] = x[0]


def changes_what_came_before_the_loop(x):
    sk.scan(lambda s, y: (s, x.__setitem__(0, y)), 0.0, x)


REFUSED = {
    "if": (lambda x: x if x[0] > 0 else -x, TypeError, "where"),
    "max": (lambda x: max(x[0], x[1]), TypeError, "where"),
    "float": (lambda x: float(x[0]), TypeError, "differs from item to item"),
    "range": (lambda x: [x for _ in range(x.argmax())], TypeError, "while_loop"),
    "slice": (lambda x: x[: x.argmax()], TypeError, "shape"),
    "zeros": (lambda x: sk.zeros(x.argmax()), TypeError, "shape"),
    "mask": (lambda x: x[x > 0], TypeError, "mask"),
    "nonzero": (lambda x: np.nonzero(x), TypeError, "mask"),
    "unique": (lambda x: np.unique(x), TypeError, "shape"),
    "get": (lambda x: x.get(), TypeError, "differs from item to item"),
    "lacking": (lambda x: np.median(x), TypeError, r"numpy\.median.*functions that skcuda_c has"),
    "np.array": (lambda x: np.array([x[0], x[1]]), TypeError, "stack"),
    "indexed constant": (lambda x: HOST[x.argmax()], TypeError, r"skcuda_c\.asarray"),
    "+= constant": (changes_a_constant, TypeError, r"skcuda_c\.zeros"),
    "= constant": (assigns_to_a_constant, (TypeError, ValueError), r"skcuda_c\.zeros|sequence"),
    "out": (lambda x: sk.add(x, 1, out=HOST), TypeError, "made outside"),
    "picked row": (lambda x: x[None][x.argmin()].__setitem__(0, 1), ValueError, r"x\[i, j\]"),
    "shapes": (lambda x: x + x[:2], ValueError, r"\(3,\).*\(2,\)"),
    "index": (lambda x: x[3], IndexError, "index 3"),
    "indices": (lambda x: x[[0, 3]], IndexError, "index 3"),
    "exponents": (lambda x: 2 ** x.argmax(), TypeError, "make them unsigned"),
    "alpha": (lambda x: sk.matmul(x, x, alpha=2), TypeError, r"with \* and \+"),
    "sparse": (lambda x: sk.sparse.csr_array(np.eye(3)) @ x, TypeError, "formula"),
    "outer array": (changes_what_came_before_the_loop, ValueError, "part of the state"),
    "growing": (lambda x: sk.scan(lambda s, y: (s[1:], y), x, x), ValueError, "keep its shape"),
    "parts": (lambda x: sk.scan(lambda s, y: ((s, s), y), x, x), TypeError, "same parts"),
    "no pair": (lambda x: sk.scan(lambda s, y: s, x, x), TypeError, r"\(state, y\)"),
    "lengths": (lambda x: sk.scan(lambda s, y: (s, y), x, x, 2), ValueError, "one length"),
    "condition": (lambda x: sk.while_loop(lambda s: s > 0, abs, x, 3), ValueError, "any or all"),
    "steps": (lambda x: sk.while_loop(np.any, abs, x, -1), ValueError, "max_steps"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_what_a_formula_cannot_do(name):
    formula, error, message = REFUSED[name]
    with pytest.raises(error, match=message) as caught:
        sk.fuse("(n)")(formula)(X)
    assert formula.__code__ in [frame.f_code for frame, _ in traceback.walk_tb(caught.tb)]
    assert sk.asarray(X)[1, 1].get() == 4  # the thread no longer traces
    assert not HOST.any()


@pytest.mark.parametrize("answer", [None, (), "x", {"a": 1}, (1.0, (2.0, 3.0))], ids=repr)
def test_bad_results(answer):
    with pytest.raises(TypeError, match="must return an array"):
        sk.fuse("(n)")(lambda x: answer)(X)


@pytest.mark.parametrize("text", ["", "n", "(n", "(n)->", "(n)(m)", "(n,,m)", "(-1)", "(n?)"])
def test_bad_signatures(text):
    with pytest.raises(ValueError, match="no signature"):
        sk.fuse(text)


def test_a_forgotten_signature():
    with pytest.raises(TypeError, match="needs a signature"):
        sk.fuse(lambda x: x)


@pytest.mark.parametrize(
    ("signature", "args", "error", "message"),
    [
        ("(n),(n)", (X, X.T), ValueError, r"argument 2 has shape \(4,\).*n = 3"),
        ("(2),(n)", (X, X), ValueError, r"argument 1 has shape \(3,\).*\(2\)"),
        ("(n),(n,n)", (X, X[0]), ValueError, r"argument 2 has shape \(3,\).*\(n,n\)"),
        ("(n),(n)", (X, 1.0), ValueError, r"argument 2 has shape \(\)"),
        ("(n),(n)", (X, X[:2]), ValueError, r"argument 2.*\(2, 3\).*broadcast"),
        ("(n),(n)->()", (X, X), ValueError, r"result 1 has shape \(3,\)"),
        ("(n),(n)->(n),(n)", (X, X), ValueError, "1 results"),
        ("(n),(n)", (X,), TypeError, "2 arguments"),
        ("(n),(n)", (X, "text"), TypeError, "argument 2"),
        ("(n),(n)", (X, None), TypeError, "argument 2"),
    ],
)
def test_operands_that_do_not_fit(signature, args, error, message):
    with pytest.raises(error, match=message):
        sk.fuse(signature)(lambda a, b: a + b)(*args)


def test_bad_keywords():
    function = sk.fuse("(n)")(lambda x, scale=1: (x * scale, x))
    for value in ({1}, sk.asarray(X)):
        with pytest.raises(TypeError, match=r"scale is static.*by position"):
            function(X, scale=value)
    with pytest.raises(TypeError, match="unexpected keyword argument 'other'"):
        function(X, other=1)
    with pytest.raises(ValueError, match="2 results"):
        function(X, out=X.copy())
    with pytest.raises(ValueError, match=r"out has shape \(3, 4\)"):
        function(X, out=(X.copy(), X.T.copy()))
    with pytest.raises(TypeError, match="int64"):
        function(X, out=(X.copy(), X.astype("int64")))
    with pytest.raises(TypeError, match="does not take out"):
        sk.fuse("(n)")(lambda x: function(x, out=(x, x)))(X)


def test_a_device_array_from_outside_must_be_an_argument():
    outside = sk.asarray(X)
    for formula in (lambda x: x + outside[0], lambda x: outside, lambda x: outside[x.argmax()]):
        with pytest.raises(TypeError, match="pass it as an argument"):
            sk.fuse("(n)")(formula)(X)


USES = {
    "sum": lambda x: x + 1,
    "view": lambda x: x[1:].get(),
    "assignment": lambda x: x.__setitem__(0, 1),
    "value": lambda x: sk.zeros(3).__setitem__(..., x),
    "bool": lambda x: bool(x[0]),
    "dlpack": lambda x: x.__dlpack__(),
    "pickle": lambda x: x.__reduce_ex__(5),
    "argument": lambda x: sk.fuse("(n)")(lambda y: y + 1)(x),
    "another formula": lambda x: sk.fuse("(n)")(lambda y: y + x)(X),
}


@pytest.mark.parametrize("use", USES)
def test_a_value_that_has_escaped_is_refused(use):
    kept = []
    sk.explain(sk.fuse("(n)")(lambda x: kept.append(x) or x), X)
    with pytest.raises(TypeError, match="inside a fused function"):
        USES[use](kept[0])


def test_a_value_has_no_memory_to_lend_but_can_be_printed():
    def formula(x):
        for use in (x.__dlpack__, lambda: np.from_dlpack(x)):
            with pytest.raises(TypeError, match="formula"):
                use()
        with pytest.raises((TypeError, AttributeError)):
            x.__cuda_array_interface__  # noqa: B018
        kept.append(x)
        assert "float64 (3,)" in repr(x)
        assert str(x)
        return x

    kept = []
    sk.explain(sk.fuse("(n)")(formula), X)
    assert "float64" in repr(kept[0])


@pytest.mark.gpu
def test_a_value_cannot_reach_a_binding():
    def formula(x):
        sk.cudadrv.cuMemsetD8Async(x, 0, x.nbytes, 0)

    with devices.primary_context(), pytest.raises(TypeError, match="part of a formula"):
        sk.fuse("(n)")(formula)(X)


def test_a_long_unrolled_loop_is_refused_quickly():
    def formula(x):
        for _ in range(10**9):
            x = x * 2
        return x

    start = time.process_time()
    with pytest.raises(ValueError, match=r"more than \d+ operations.*scan"):
        sk.fuse("(n)")(formula)(X)
    assert time.process_time() - start < 2


def test_too_many_operands():
    with pytest.raises(ValueError, match="at most 32 arguments and results"):
        sk.fuse("(n)")(lambda x: (x,) * 32)(X)
    with pytest.raises(ValueError, match="at most 32 arguments and results"):
        sk.fuse(",".join(["()"] * 32))(max)


def test_an_index_out_of_range_fails_its_item():
    @sk.fuse("(n),(),(),(w,w)")
    def function(x, read, written, table):
        x[written] = table[read, 1] + table[2, read // 2]
        np.add.at(x, written, x[-3:][read // 100])
        return x, read

    read = np.array([0, 40, -41, 2**62, -(2**63), -40, 1, 1])
    written = np.array([0, 0, 0, 0, 0, 2, 3, 2**64 - 1], "uint64")
    args = np.ones((8, 3)), read, written, np.ones((40, 40))
    (x, same), status = function(*args, status=True)
    assert status.tolist() == [0, -1, -1, -1, -1, 0, -1, -1]
    assert_close(x[[0, 5]], np.array([[4.0, 1, 1], [1, 1, 4]]))
    assert np.isnan(x[status != 0]).all()
    assert not same[status != 0].any()
    with pytest.raises(IndexError, match=r"index 1\b.*out of bounds"):
        function(*args)


def test_an_unchecked_failure_cannot_be_captured():
    x = sk.asarray(np.eye(2)[None])
    with pytest.raises(RuntimeError, match="status=True"), sk.Graph():
        sk.fuse("(n,n)")(np.linalg.inv)(x)


@pytest.mark.gpu
def test_no_name_of_the_users_reaches_the_source():
    def formula(marker_argument, marker_keyword):
        return np.linalg.inv(marker_argument) * len(marker_keyword)

    formula.__name__ = 'marker_name"; %s %n'
    function = sk.fuse("(marker_axis,marker_axis)")(formula)
    source = sk.explain(function, np.zeros((2, 2, 2)), marker_keyword="marker_value").source
    assert "fused_inv" in source
    assert "marker" not in source
    with pytest.raises(np.linalg.LinAlgError, match=re.escape(formula.__name__)):
        function(np.zeros((2, 2, 2)), marker_keyword="marker_value")
