"""einsum against NumPy's."""

import numpy as np
import pytest
from support import kinds
from support.arrays import DTYPES, LAYOUTS, assert_same, random
from support.fusing import assert_one_kernel, check
from support.problems import sample

import skcuda_c as sk

LENGTHS = dict(zip("ijklA.oz", [2, 3, 4, 2, 3, 2, 1, 0], strict=True))

# After a space come the letters that give the operands' shapes, if those differ.
CASES = """
    ij; ji; iA; ij->; ij->j; ii; ii->i; iji->ij; iii->i; ijij->ji; ->; ,; ,ij; i,i; i,j; i,i->i
    ij,j; ij,jk; ij,kj->ki; ij,ij->; ij,ij->j; ijk,ikl->ijl; ijk,jil->kl; ij,kl->ljik; ij,kl->i
    i,ij,j; ij,jk,kl,li; i,i,i->i; ij,ik,il->jkl; iij,jkk->ik; ...i; i...; ...ii->...i; i...->...
    ...ij,...jk; i...j,j...->...i; ...,...; ij,jk->ik... ij,jk; ...ij,...j kiij,oj; ...i,...i koi,ji
    ij,jk io,jk; ij,ij->ij oj,io; ij,jk iz,zk; ij->j zj; ij,j zj,j; ij,ij oj,zj
""".replace("\n", ";").split(";")
CASES = [case.split() for case in CASES if case.strip()]


def operands(rng, case, dtype):
    terms = case[-1].partition("->")[0].replace("...", "..").split(",")
    shapes = [[LENGTHS[letter] for letter in term] for term in terms]
    if np.dtype(dtype).kind in "biu":
        return [random(rng, shape, dtype) for shape in shapes]
    whole = [rng.integers(-2, 3, (2, *shape)) for shape in shapes]  # whose sums are exact
    is_complex = np.dtype(dtype).kind == "c"
    return [np.asarray(a + 1j * b if is_complex else a, dtype) for a, b in whole]


@pytest.mark.parametrize("dtype", sample(gpu=DTYPES[::2], standin=["float64"], cpu=DTYPES))
def test_subscripts(rng, dtype):
    for case in CASES:
        arrays = operands(rng, case, dtype)
        print(case)
        assert_same(np.einsum(case[0], *map(sk.asarray, arrays)), np.einsum(case[0], *arrays))


def test_in_a_formula(rng):
    def formula(a, b, v):
        return (
            np.einsum("ii", a),
            np.einsum("ij,jk,k", a, a, v),
            np.einsum("...ij,j->i...", b, v),
            np.einsum("aij,aji,kl->lak", b, b, np.eye(2)),
        )

    args = [rng.normal(size=(5, *shape)) for shape in [(3, 3), (2, 3, 3), (3,)]]
    assert_one_kernel(check("(n,n),(k,n,n),(n)", formula, *args), *args)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts_and_out(rng, layout):
    arrays = operands(rng, ["ijk,ikl"], "float64")
    expected = np.einsum("ijk,ikl->lj", *arrays)
    out = LAYOUTS[layout](np.zeros_like(expected))
    assert sk.einsum("ijk, ikl -> lj", *map(LAYOUTS[layout], arrays), out=out) is out
    assert_same(out, expected)


@pytest.mark.parametrize("library", [x for x in kinds.available() if x != "pycuda"])
def test_kinds_of_result(rng, library):
    kind, (a, v) = kinds.Kind(library), operands(rng, ["ij,j"], "float64")
    assert_same(kind.get(sk.einsum("ij,j", a, kind.put(v))), a @ v)
    assert type(sk.einsum("ij,j", a, v)) is np.ndarray
    assert type(sk.einsum("j,j", v, v)) is np.float64


def test_lists_of_integers_dtypes_and_views(rng):
    a, b = operands(rng, ["ij,jk"], "float64")
    assert_same(sk.einsum(a, [30, 1], b, [1, 2]), np.einsum(a, [30, 1], b, [1, 2]))
    assert_same(sk.einsum(a, [..., 1], b, [1, 2], [2, ...], optimize=True), (a @ b).T)
    assert_same(sk.einsum("ij,jk", a.astype("int8"), b), a @ b)
    assert_same(sk.einsum("i->", np.int8([100, 100]), dtype="float64"), np.float64(200))
    x = sk.zeros((2, 2))
    np.einsum("ii->i", x)[...] = 1
    assert_same(x, np.eye(2))


@pytest.mark.parametrize(
    "subscripts",
    [
        "ij",
        "i,jk",
        "ijk,jk",
        "ij,ik",
        "ii,jk",
        "ij,jk->l",
        "ij,jk->ii",
        "...j,jk->k",
        "i1,jk",
        "i..,jk",
    ],
)
def test_bad_subscripts(subscripts):
    for einsum in (np.einsum, sk.einsum):
        with pytest.raises(ValueError, match=r"einsum|einstein|operand|output"):
            einsum(subscripts, np.ones((2, 3)), np.ones((3, 4)))


def test_bad_options():
    with pytest.raises(TypeError, match="safely"):
        sk.einsum("i", np.ones(2), dtype="int32")
    with pytest.raises(ValueError, match="out has shape"):
        sk.einsum("i", np.ones(2), out=np.ones(3))
    with pytest.raises(ValueError, match="from 0 to 51"):
        sk.einsum(np.ones(2), [52])
