"""NumPy's factorizations and solvers, and many of SciPy's, for stacks of matrices.

The last two axes of an operand are a matrix, in any layout, and the other axes broadcast. The work
is done in float32, float64, complex64 or complex128. Integers count as float64, and float16 is a
``TypeError``, except in `norm`. Inputs are never changed.

One bad matrix spoils only its own result. By default a call raises ``LinAlgError``, which is
NumPy's class, with the first bad index and the count. With ``status=True`` it returns
``(result, status)`` instead: one int32 for each matrix, 0 for success, and NaN in the results of
those that failed.
"""

from typing import TYPE_CHECKING, Any, NamedTuple

from numpy.linalg import LinAlgError as LinAlgError

from skcuda_c import _core
from skcuda_c._array.linalg import cross as cross
from skcuda_c._array.linalg import diagonal as diagonal
from skcuda_c._array.linalg import matrix_norm as matrix_norm
from skcuda_c._array.linalg import matrix_rank as matrix_rank
from skcuda_c._array.linalg import multi_dot as multi_dot
from skcuda_c._array.linalg import outer as outer
from skcuda_c._array.linalg import tensordot as tensordot
from skcuda_c._array.linalg import tensorinv as tensorinv
from skcuda_c._array.linalg import tensorsolve as tensorsolve
from skcuda_c._array.linalg import trace as trace
from skcuda_c._array.linalg import vecdot as vecdot
from skcuda_c._array.linalg import vector_norm as vector_norm
from skcuda_c._array.views import matrix_transpose as matrix_transpose
from skcuda_c._core import matmul as matmul
from skcuda_c._linalg.factors import cho_factor as cho_factor
from skcuda_c._linalg.factors import cond as cond
from skcuda_c._linalg.factors import lu as lu
from skcuda_c._linalg.factors import orthogonal_procrustes as orthogonal_procrustes
from skcuda_c._linalg.factors import polar as polar
from skcuda_c._linalg.hermitian import eigh as eigh
from skcuda_c._linalg.hermitian import eigvalsh as eigvalsh
from skcuda_c._linalg.hermitian import pinvh as pinvh
from skcuda_c._linalg.matrix_functions import expm as expm
from skcuda_c._linalg.matrix_functions import logm as logm
from skcuda_c._linalg.matrix_functions import sqrtm as sqrtm
from skcuda_c._linalg.schur import schur as schur

# The other functions are those whose descriptors name this module.
if TYPE_CHECKING:
    from skcuda_c._core import *  # type: ignore[has-type]  # noqa: F403

    __all__: list[str]
else:
    for _name in _core._operations_of("linalg"):
        globals().setdefault(_name, getattr(_core, _name))
    __all__ = [name for name, x in globals().items() if name[0].islower() and callable(x)]
    __all__.sort()
    __all__ += ["EigResult", "EighResult", "LinAlgError", "QRResult", "SVDResult", "SlogdetResult"]


class EigResult(NamedTuple):
    """The named tuple that `eig` returns.

    Attributes
    ----------
    eigenvalues, eigenvectors : array
        The complex eigenvalues, and a column for each.

    Examples
    --------
    >>> sk.linalg.eig(np.eye(2)).eigenvalues.dtype
    dtype('complex128')
    """

    eigenvalues: Any
    eigenvectors: Any


class EighResult(NamedTuple):
    """The named tuple that `eigh` returns.

    Attributes
    ----------
    eigenvalues, eigenvectors : array
        The real eigenvalues in ascending order, and a column for each.

    Examples
    --------
    >>> sk.linalg.eigh(np.eye(2)).eigenvalues.round(6)
    array([1., 1.])
    """

    eigenvalues: Any
    eigenvectors: Any


class QRResult(NamedTuple):
    """The named tuple that `qr` returns.

    Attributes
    ----------
    Q, R : array
        The orthonormal columns, and the upper triangular factor.

    Examples
    --------
    >>> sk.linalg.qr(np.eye(2)).R.shape
    (2, 2)
    """

    Q: Any
    R: Any


class SVDResult(NamedTuple):
    """The named tuple that `svd` returns.

    Attributes
    ----------
    U, S, Vh : array
        The left vectors as columns, the singular values, and the right vectors as conjugated rows.

    Examples
    --------
    >>> sk.linalg.svd(np.eye(2)).S.round(6)
    array([1., 1.])
    """

    U: Any
    S: Any
    Vh: Any


class SlogdetResult(NamedTuple):
    """The named tuple that `slogdet` returns.

    Attributes
    ----------
    sign, logabsdet : array
        The determinant is ``sign * exp(logabsdet)``.

    Examples
    --------
    >>> sk.linalg.slogdet(np.eye(2)).sign.item()
    1.0
    """

    sign: Any
    logabsdet: Any
