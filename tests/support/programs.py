"""Random formulas, as source text.

Each statement is tried on NumPy, and is kept if it works and its values stay moderate. Functions
that jump take only integers or the untouched arguments, so rounding cannot change a branch.
"""

import warnings

import numpy as np
import scipy.linalg

import skcuda_c as sk
from support.arrays import DTYPES

ITEMS = 4
LARGEST_VALUE = 60

# {x} and {y} are any values, {e} an exact one, {m} an inexact matrix, and {w} a variable that may
# be written. {like} broadcasts to {x}, {exact} to {e} and {fitting} to {w}. {a} is an axis of {x}.
EXPRESSIONS = """
{x} + {like}
{like} - {x}
{x} * {like}
{x} * {number} + {like}
{x} / (2 + abs({like}) ** 2)
-{x}
abs({x})
({x} * 1) ** 2
np.{smooth}({x} / 16)
np.sqrt(1.0 + abs({x} * 1.0))
np.{choice}(({x}).real, ({like}).real)
np.clip(({x}).real, 0, 2)
{x} * (1 - 2j)
({x}).astype(np.result_type(({x}).dtype, '{dtype}'))
({e} > 0).astype('{dtype}') + ({e}).astype('int16')
np.{jumping}({e}, {exact})
np.{rounding}({e})
np.where({e} > {exact}, {e}, {number})
np.where(({e}).sum() > 1, {x}, {like})
({e}).{order}(-1)
({e}).{order}()
np.sort({e}, -1)
({x}).{reduction}({a})
({x}).{reduction}()
({x}).{reduction}((0, -1), keepdims=True)
{x} - ({x}).mean({a}, keepdims=True)
({x}).real.max({a}) - ({x}).real.min({a})
np.prod({x} / 64 + 1, {a})
np.cumsum({x}, {a})
np.linalg.norm({x}, axis={a})
np.linalg.norm({m}, {ord})
{x} @ {y}
{x} @ {y} / 8
{x} @ ({x}).mT / 8
({x}).T @ {y} / 8
{x} @ constant(({x}).shape[-1:] + (3,))
{x} * constant(({x}).shape)
{x} + xp.asarray(constant(({x}).shape)).cumsum(0)[::-1] / 4
np.outer({x}, {y})
np.trace({x})
np.tril({x}) + np.triu({x}, 2)
np.cross(({x})[..., :3], ({y})[..., -3:])
np.einsum('...i,...j->...ji', {x}, {like})
np.einsum('ij,kj,k->i', {x}, {x}, ({x})[:, 0]) / 16
np.stack([{x}, {x} + {like}], {a})
np.concatenate([{x}, {y}], {a})
np.concatenate([{x}, {y}], None)
xp.asarray([({x}).mean(), ({y}).mean()])
np.roll({x}, 2, {a})
np.diff({x}, axis={a})
np.tile({x}, 2)
({x})[places({e}, len({x}))].copy()
({x})[..., places({e}, ({x}).shape[-1])].copy()
({x})[places(({e}).sum(), len({x}))].copy()
({x})[places({e}, len({x})), places({e} + 1, ({x}).shape[1])].copy()
({x})[[0, -1, 0]]
({x})[constant(({x}).shape) > 0]
np.take_along_axis({x}, places(({e}).sum() + constant(({x}).shape), ({x}).shape[-1]), -1)
xp.asarray(constant((5, 2)))[places({e}, 5)].copy()
np.linalg.cholesky(definite({m}))
np.linalg.solve(definite({m}), {m})
np.linalg.inv(definite({m}))
np.linalg.det(definite({m}))
np.linalg.slogdet(definite({m}))[1]
np.linalg.eigvalsh(definite({m}))
np.linalg.svd({m}, compute_uv=False)
la.solve_triangular(definite({m}), ({m})[:, 0], lower=True)
la.cho_solve((np.linalg.cholesky(definite({m})), True), {m})
rebuilt(*np.linalg.eigh(definite({m})))
rebuilt(*np.linalg.svd(definite({m}))[1::-1])
np.matmul(*np.linalg.qr({m}))
sk.scan(lambda s, row: (s / 2 + row, s * row), ({x})[0] / 2, {x} / 2)[1]
sk.scan(lambda s, y: (s / 2 + y.mean() + {like}, s), {x} / 2, {y}, reverse=True)[0]
repeated(lambda s: np.flip(s) / 2 + {x}, {x} / 2, places(({e}).sum(), 4))
""".strip().splitlines()

CHANGES = """
{w} += {fitting}
{w} *= {number}
{w} -= {w}[::-1]
{w}[...] = {fitting}
{w}[1:] = {w}[:-1]
{w}[::2] += {number}
{w}[..., -1] = ({x}).mean() if {w}.dtype.kind == 'c' else ({e}).max() > 0
{w}[0], {w}[-1] = {w}[-1], {w}[0]
{w}[...] = {w}.T
{w}.imag[...] = {w}.real[::-1]
{w}[places(({e}).sum(), len({w}))] = {number}
{w}[(places(({e}).sum(), len({w})) + np.arange(2)) % len({w})] = {w}[:2]
{w}[places({e}, len({w}))] = 1
{w}[{w}.dtype.kind in 'biu' and {w} > 1] = 0
np.add.at({w}, places({e}, len({w})), True)
np.add.at({w}, [0, 0, -1], {w}[-1])
np.multiply({w}, {fitting}, out={w})
""".strip().splitlines()

VIEWS = """
.T
[::-1]
[..., ::2]
[1:]
[..., :-1]
[-1]
[..., 0]
[None]
[:, None]
.real
.imag
.conj()
.reshape(-1)
.reshape(2, -1)
.T.reshape(-1, 3)
.diagonal()
.swapaxes(0, -1)
""".strip().splitlines()

WORDS = {
    "number": ["2", "3", "0.5", "-1.5", "True"],
    "smooth": ["sin", "cos", "tanh", "exp", "expm1", "arctan", "square", "conj"],
    "choice": ["maximum", "minimum", "hypot", "logaddexp"],
    "jumping": [
        "less",
        "greater_equal",
        "equal",
        "not_equal",
        "logical_and",
        "logical_xor",
        "bitwise_and",
        "bitwise_or",
        "bitwise_xor",
        "floor_divide",
        "remainder",
        "copysign",
    ],
    "rounding": [
        "floor",
        "ceil",
        "sign",
        "signbit",
        "isfinite",
        "logical_not",
        "invert",
        "count_nonzero",
    ],
    "order": ["argmax", "argmin", "any", "all"],
    "reduction": ["sum", "mean", "sum", "var"],
    "ord": ["None", "'fro'", "1", "np.inf", "2"],
    "dtype": DTYPES,
}


def constant(shape):
    return (np.arange(np.prod(shape, dtype=int)) * 7 % 5 - 2).astype("int8").reshape(shape)


def places(x, length):
    return x.astype("int32") % (2 * length) - length


def definite(m):
    return m @ m.conj().T / (1 + (abs(m) ** 2).sum()) + np.eye(len(m), dtype="float32")


def rebuilt(values, vectors):
    return vectors * values @ vectors.conj().T


def repeated(step, x, count):
    return sk.while_loop(lambda s: s[0] > 0, lambda s: (s[0] - 1, step(s[1])), (count, x), 9)[1]


HELPERS = {f.__name__: f for f in (constant, places, definite, rebuilt, repeated)}
HELPERS |= {"np": np, "sk": sk}


class Program:
    """`lengths` are those that the arguments' axes may have, and `most` bounds a value's size."""

    def __init__(self, seed, lengths, statements, most=200, dtypes=DTYPES, without=()):
        self.rng = rng = np.random.default_rng(seed)
        self.most = most
        self.expressions, self.changes = (
            [x for x in table if not any(word in x for word in without)]
            for table in (EXPRESSIONS, CHANGES)
        )
        lengths = rng.choice(lengths, 2)
        ranks = [2, *rng.choice([0, 1, 1, 2, 2, 3], 4)]
        shapes = [
            tuple(map(int, [2] * int(n == 3) + [*rng.choice(lengths, min(n, 2))])) for n in ranks
        ]
        self.signature = ",".join(f"({','.join(map(str, shape))})" for shape in shapes)
        self.is_shared = [False, *(rng.random(4) < 0.3)]
        kinds = [self.pick(["float32", "float64", "complex128"]), *rng.choice(dtypes, 3), "int32"]
        self.items = [self.draw(shape, dtype) for shape, dtype in zip(shapes, kinds, strict=True)]
        for x, is_shared in zip(self.items, self.is_shared, strict=True):
            x[1:] = x[0] if is_shared else x[1:]
        self.arguments = [f"a{i}" for i in range(len(shapes))]
        self.lines, self.names = [], [*self.arguments]
        self.values = self.run([])[0]
        while len(self.lines) < statements:
            self.try_statement()
        made = self.names[len(shapes) :]
        self.results = [*dict.fromkeys([*map(self.pick, [self.names] * 3), *made[-12:]])]

    def pick(self, options):
        return options[self.rng.integers(len(options))]

    def draw(self, shape, dtype):
        real, imag = self.rng.integers(-4, 5, (2, ITEMS, *shape))
        kind = np.dtype(dtype).kind
        values = {"b": real > 0, "u": abs(real), "i": real, "f": real / 4}
        return values.get(kind, (real + 1j * imag) / 4).astype(dtype)

    def run(self, lines):
        """The variables, for each item."""
        code = compile("\n".join(lines), "<program>", "exec")
        scopes = []
        for item in zip(*self.items, strict=True):
            given = dict(zip(self.arguments, (x.copy() for x in item), strict=True))
            scopes.append(HELPERS | {"xp": np, "la": scipy.linalg} | given)
            exec(code, scopes[-1])
        return scopes

    def operand(self, suits=lambda text, x: True):
        for _ in range(40):
            text = self.pick(self.names[-4:] if self.rng.random() < 0.4 else self.names)
            text += "".join(self.pick(VIEWS) for _ in range(self.pick([0, 0, 1, 1, 2])))
            try:
                value = eval(text, self.values)
            except (IndexError, ValueError, AttributeError, TypeError):
                continue
            if value.size and suits(text, value):
                return text, value
        raise LookupError

    def fill(self, template):
        def fits(model):
            def suits(_, x):
                pairs = zip(x.shape[::-1], model.shape[::-1], strict=False)
                return x.ndim <= model.ndim and all(n in (1, m) for n, m in pairs)

            return suits

        def is_exact(text, x):
            is_untouched = text[:2] in self.arguments[1:] and x.dtype.kind == "f"
            return x.dtype.kind in "biu" or is_untouched

        ndim = int("{a}" in template or "-1)" in template)  # NumPy lets a number have one axis
        x, value = self.operand(lambda _, x: x.ndim >= ndim)
        e, exact = self.operand(lambda text, x: x.ndim >= ndim and is_exact(text, x))
        w = self.pick([name for name in self.names if name not in self.arguments[1:]])
        fields = {name: self.pick(words) for name, words in WORDS.items()}
        fields |= {"x": x, "e": e, "w": w, "a": self.rng.integers(max(value.ndim, 1))}
        rules = {
            "y": lambda *_: True,
            "like": fits(value),
            "fitting": lambda text, x: (
                fits(self.values[w])(text, x)
                and np.can_cast(x.dtype, self.values[w].dtype, "same_kind")
            ),
            "exact": lambda text, x: fits(exact)(text, x) and is_exact(text, x),
            "m": lambda _, x: x.ndim == 2 and x.dtype.char in "fdFD",
        }
        fields |= {k: self.operand(rule)[0] for k, rule in rules.items() if f"{{{k}}}" in template}
        return template.format(**fields)

    def try_statement(self):
        name, chance = f"v{len(self.lines)}", self.rng.random()
        names = self.names if chance < 0.25 else [*self.names, name]
        try:
            if chance < 0.25:
                line = self.fill(self.pick(self.changes))
            elif chance < 0.33:  # another name for the same elements
                line = self.fill(f"{name} = {{w}}{self.pick(VIEWS[:8])}")
            else:
                line = f"{name} = {self.fill(self.pick(self.expressions))}"
            with warnings.catch_warnings():
                warnings.simplefilter("error")
                scopes = self.run([*self.lines, line])
        except (LookupError, ValueError, TypeError, AttributeError, Warning):
            return
        values = [np.asarray(scope[each]) for scope in scopes for each in names]
        if all(
            0 < x.size <= self.most and x.ndim <= 4 and (abs(x + 0.0) <= LARGEST_VALUE).all()
            for x in values
        ):
            self.lines.append(line)
            self.names, self.values = names, scopes[0]

    @property
    def source(self):
        lines = [*self.lines, f"return {', '.join(self.results)}"]
        return "\n    ".join([f"def formula({', '.join(self.arguments)}):", *lines])

    def formula(self):
        scope = HELPERS | {"xp": sk, "la": sk.linalg}
        exec(self.source, scope)
        return scope["formula"]

    def case(self, count):
        """The operands of a stack of so many, NumPy's results, and a tolerance."""
        chosen = self.rng.integers(ITEMS, size=count)
        pairs = zip(self.items, self.is_shared, strict=True)
        scopes = self.run(self.lines)
        types = [np.asarray(scopes[0][name]).dtype for name in self.names]
        is_half = any(each == "float16" for each in types)
        return (
            [x[0] if is_shared else x[chosen] for x, is_shared in pairs],
            tuple(np.array([scope[name] for scope in scopes])[chosen] for name in self.results),
            0.05 if is_half else 1e-3,
        )
