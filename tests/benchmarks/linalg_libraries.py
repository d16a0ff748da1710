"""How each library is asked for each function in bench_linalg.py: its quickest form that we know.

A form takes stacks, and does not wait to look for failures if it can help it. Where there is a
cutoff it is epsilon, so that all do the same sum.
"""

import functools
import math

import measuring
import numpy as np

import skcuda_c as sk

AS_IN_NUMPY = ["solve", "inv", "det", "slogdet", "cholesky", "qr", "eigh", "eigvalsh", "svd"]
AS_IN_NUMPY += ["svdvals", "eig", "eigvals"]
AS_IN_SCIPY = ["lu_factor", "lu", "schur", "expm", "sqrtm", "logm", "polar", "pinvh"]


def numpy_forms(linalg):
    forms = {name: getattr(linalg, name) for name in AS_IN_NUMPY if hasattr(linalg, name)}
    return forms | {"norm": lambda a: linalg.norm(a, None, (1, 2))}


def epsilon(a):
    return float(np.finfo(str(a.dtype).removeprefix("torch.")).eps)


def takes_singly(function, n):
    """As every peer does, in a millisecond or so for each matrix."""
    return function in ("eig", "eigvals") or (n > 32 and function in ("svd", "svdvals", "pinv"))


class Library:
    wait = staticmethod(measuring.wait_for_device)
    enough_seconds = 0.005  # for one call

    def largest_prepared(self, function):
        """Larger matrices need no other kernels."""
        return 33

    def first_count(self, function, n, fixed_count):
        """Few, in case it takes them one by one."""
        return 8 if takes_singly(function, n) else 64

    def prepare(self, function, operands):
        """Compiles, on any thread, what it would compile in its first call."""

    def bind(self, function, operands):
        """A call with no arguments."""
        return functools.partial(self.forms[function], *map(self.wrap, operands))

    def outputs(self, result):
        return list(result) if isinstance(result, tuple | list) else [result]

    def release_memory(self):
        """Or one library's idle workspace would make another fail."""


class Ours(Library):
    wrap = staticmethod(sk.asarray)

    def largest_prepared(self, function):
        return math.inf if function in ("svdvals", "lstsq") else 320

    def first_count(self, function, n, fixed_count):
        return fixed_count or 2**22 // n**2

    def prepare(self, function, operands):
        self.bind(function, operands)()

    def __init__(self):
        def unchecked(name):
            function = getattr(sk.linalg, name)
            return lambda *args, **options: function(*args, **options, status=True)[0]

        self.forms = numpy_forms(sk.linalg) | {
            **{name: unchecked(name) for name in [*AS_IN_NUMPY, *AS_IN_SCIPY]},
            "pinv": lambda a: unchecked("pinv")(a, epsilon(a)),
            "lstsq": lambda a, b: unchecked("lstsq")(a, b, epsilon(a)),
            "lu_solve": lambda lu, pivots, b: unchecked("lu_solve")((lu, pivots), b),
            "cho_solve": lambda c, b: unchecked("cho_solve")((c, True), b),
            "solve_triangular": functools.partial(unchecked("solve_triangular"), lower=True),
        }


class CuPy(Library):
    def __init__(self):
        import cupy
        from cupyx.scipy import linalg as scipy

        def looped(single):
            def form(*stacks):
                results = [self.outputs(single(*each)) for each in zip(*stacks, strict=True)]
                return [cupy.stack(parts) for parts in zip(*results, strict=True)]

            return form

        self.wrap, self.prepared = cupy.from_dlpack, set()
        self.release_memory = cupy.get_default_memory_pool().free_all_blocks
        self.forms = numpy_forms(cupy.linalg) | {
            "svdvals": lambda a: cupy.linalg.svd(a, compute_uv=False),
            "pinv": lambda a: cupy.linalg.pinv(a, epsilon(a)),
            "lstsq": looped(lambda a, b: cupy.linalg.lstsq(a, b, epsilon(a))[0]),
            "lu_factor": looped(lambda a: scipy.lu_factor(a, check_finite=False)),
            "lu_solve": looped(lambda lu, p, b: scipy.lu_solve((lu, p), b, check_finite=False)),
            "solve_triangular": lambda a, b: scipy.solve_triangular(a, b, lower=True),
            "lu": looped(lambda a: scipy.lu(a, check_finite=False)),
            "expm": looped(scipy.expm),
        }

    def prepare(self, function, operands):
        use = function, operands[0].dtype, operands[0].shape[-1] > 32  # its kernels serve any size
        if use not in self.prepared:
            self.prepared.add(use)
            self.bind(function, [x[:2] for x in operands])()


class PyTorch(Library):
    """Its pivots count from 1. Its lstsq is a plain QR, which needs full rank."""

    def __init__(self):
        import torch
        from torch import linalg

        self.torch = torch
        self.release_memory = torch.cuda.empty_cache
        self.forms = numpy_forms(linalg) | {
            "solve": lambda a, b: linalg.solve_ex(a, b)[0],
            "inv": lambda a: linalg.inv_ex(a)[0],
            "cholesky": lambda a: linalg.cholesky_ex(a)[0],
            "pinv": lambda a: linalg.pinv(a, rtol=epsilon(a)),
            "lstsq": lambda a, b: linalg.lstsq(a, b)[0],
            "lu_factor": lambda a: linalg.lu_factor_ex(a)[:2],
            "lu_solve": linalg.lu_solve,
            "cho_solve": lambda c, b: torch.cholesky_solve(b, c),
            "solve_triangular": lambda a, b: linalg.solve_triangular(a, b, upper=False),
            "lu": linalg.lu,
            "expm": linalg.matrix_exp,
            "pinvh": lambda a: linalg.pinv(a, hermitian=True),
        }

    def wrap(self, x):
        return self.torch.from_dlpack(x + 1 if x.dtype.kind == "i" else x)

    def outputs(self, result):
        return [x - 1 if x.dtype == self.torch.int32 else x for x in super().outputs(result)]


class Jax(Library):
    enough_seconds = 0.001  # each count is a compile, and the queue hides its dispatch

    def __init__(self):
        jax = self.jax = measuring.import_jax()
        from jax.numpy import linalg
        from jax.scipy import linalg as scipy

        jax.config.update("jax_default_matmul_precision", "highest")
        self.wait = jax.block_until_ready
        self.compiled = {}
        self.forms = numpy_forms(linalg) | {
            "cholesky": lambda a: jax.lax.linalg.cholesky(a, symmetrize_input=False),
            "eigh": lambda a: linalg.eigh(a, symmetrize_input=False),
            "eigvalsh": lambda a: linalg.eigvalsh(a, symmetrize_input=False),
            "pinv": lambda a: linalg.pinv(a, rtol=epsilon(a)),
            "lstsq": jax.vmap(lambda a, b: linalg.lstsq(a, b, epsilon(a))[0]),
            "lu_factor": scipy.lu_factor,
            "lu_solve": lambda lu, pivots, b: scipy.lu_solve((lu, pivots), b),
            "cho_solve": lambda c, b: scipy.cho_solve((c, True), b),
            "solve_triangular": lambda a, b: scipy.solve_triangular(a, b, lower=True),
            "lu": jax.vmap(scipy.lu),
            "expm": scipy.expm,
            "polar": jax.vmap(lambda a: scipy.polar(a, method="svd")),
            "pinvh": lambda a: linalg.pinv(a, hermitian=True),
        }

    def wrap(self, x):
        return self.jax.dlpack.from_dlpack(x)

    def largest_prepared(self, function):
        return math.inf

    def first_count(self, function, n, fixed_count):
        if takes_singly(function, n):
            return super().first_count(function, n, fixed_count)
        return fixed_count or 2**19 // n**2 + 2**11

    def prepare(self, function, operands):
        key = function, *((x.shape, x.dtype) for x in operands)
        if key not in self.compiled:
            shapes = [self.jax.ShapeDtypeStruct(*each) for each in key[1:]]
            lowered = self.jax.jit(self.forms[function]).lower(*shapes)
            try:  # tuning takes seconds, for a product that is nothing beside its SVD
                self.compiled[key] = lowered.compile({"xla_gpu_autotune_level": 0})
            except Exception:  # XLA's options come and go
                self.compiled[key] = lowered.compile()
        return self.compiled[key]

    def bind(self, function, operands):
        return functools.partial(self.prepare(function, operands), *map(self.wrap, operands))


PEERS = {"cupy": CuPy, "torch": PyTorch, "jax": Jax}
