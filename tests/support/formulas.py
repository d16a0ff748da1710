"""Formulas of the kinds that users write, each for one item, for the tests and the benchmark.

`np` is NumPy or a library with its names, and `la` has SciPy's triangular solvers. A job's `data`
gives each operand, and whether it is a stack of BLOCK items or is shared by all.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy

BLOCK = 1024
JOBS = {}


class Job(NamedTuple):
    formula: Callable
    signature: str
    data: Callable
    count: int  # of the items in a benchmark
    tolerance: float  # relative to the largest element of a result


def job(signature, dtype, data, count=1 << 20, name=None):
    """`data` gives the stacks and the shared operands, which get the dtype but for integers."""

    def operands(rng):
        return [
            (numpy.ascontiguousarray(x, x.dtype if x.dtype.kind == "i" else dtype), is_stack)
            for group, is_stack in zip(data(rng), (True, False), strict=True)
            for x in group
        ]

    def add(formula):
        tolerance = 2e-3 if numpy.finfo(dtype).bits == 32 else 1e-8
        JOBS[name or formula.__name__] = Job(formula, signature, operands, count, tolerance)
        return formula

    return add


def normal(rng, *shape):
    return rng.normal(size=(BLOCK, *shape))


def waves(rng, *shape):
    return (normal(rng, *shape) + 1j * normal(rng, *shape)) / math.sqrt(2)


def covariances(rng, n):
    samples = normal(rng, 3 * n, n)
    return samples.swapaxes(1, 2) @ samples / (3 * n)


def stacks(*shapes):
    return lambda rng: ([normal(rng, *shape) for shape in shapes], [])


def near_identity(rng, n=3):
    return numpy.eye(n) + 0.1 * normal(rng, n, n)


# ---- Filters and fits ----


def tracks(rng):
    mean = normal(rng, 8)
    motion, sensor = numpy.eye(8) + numpy.eye(8, k=4) / 10, numpy.eye(4, 8)
    own = mean, covariances(rng, 8), mean[:, :4] + 1.5 * normal(rng, 4)
    return own, [motion, sensor, numpy.eye(8) / 100, numpy.eye(4) / 4]


@job("(n),(n,n),(m),(n,n),(m,n),(n,n),(m,m)", "f4", tracks)
def kalman(np, la, mean, spread, seen, motion, sensor, drift, noise):
    mean = motion @ mean
    spread = motion @ spread @ motion.T + drift
    cross = sensor @ spread
    factor = np.linalg.cholesky(cross @ sensor.T + noise)
    gain = la.solve_triangular(factor, cross, lower=True)
    surprise = la.solve_triangular(factor, seen - sensor @ mean, lower=True)
    square = np.sum(surprise**2)
    is_kept = square < 9.5
    cost = square / 2 + np.sum(np.log(factor.diagonal()))
    return (
        np.where(is_kept, mean + surprise @ gain, mean),
        np.where(is_kept, spread - gain.T @ gain, spread),
        cost,
    )


SYMMETRIC = numpy.array([[0, 3, 4], [3, 1, 5], [4, 5, 2]])


def voxels(rng):
    axes = rng.normal(size=(64, 3))
    axes *= (numpy.arange(64) >= 4)[:, None] / numpy.linalg.norm(axes, axis=1, keepdims=True)
    design = numpy.zeros((64, 7))
    numpy.subtract.at(design.T, SYMMETRIC, axes.T[:, None] * axes.T)
    design[:, 6] = 1
    decay = numpy.einsum("gi,vij,gj->vg", axes, covariances(rng, 3), axes)
    return [numpy.exp(-decay) + normal(rng, 64) / 100], [design, design @ numpy.linalg.pinv(design)]


@job("(g),(g,p),(g,g)", "f8", voxels)
def diffusion(np, la, signal, design, projector):
    logarithms = np.log(np.clip(signal, 1e-4, None))
    rows = design * np.exp(2 * (projector @ logarithms))[:, None]
    tensor = np.linalg.solve(rows.T @ design, logarithms @ rows)[SYMMETRIC]
    rates, axes = np.linalg.eigh(tensor)
    rates = np.clip(rates, 1e-6, None)
    return rates, abs(axes[:, -1]), np.sqrt(4.5 * rates.var() / (rates @ rates))


def surveys(neighbours):
    def data(rng):
        wells, points = rng.random((2, BLOCK, 2))
        nearest = numpy.linalg.norm(points[:, None] - wells, axis=2).argsort()[:, :neighbours]
        return [points, nearest], [wells, numpy.cos(4 * wells).prod(1)]

    return data


@job("(d),(k),(w,d),(w)", "f8", surveys(100), 1 << 14, "kriging 100")
@job("(d),(k),(w,d),(w)", "f8", surveys(30), 1 << 18)
def kriging(np, la, point, nearest, wells, depths):
    def matern(a, b):
        reach = 6 * np.sqrt(np.sum((a - b) ** 2, -1))
        return np.exp(-reach) * (reach + 1)

    around = wells[nearest]
    factor = np.linalg.cholesky(matern(around[:, None], around) + numpy.eye(len(nearest)) / 100)
    sides = np.stack([matern(around, point), depths[nearest]], 1)
    weights, values = la.solve_triangular(factor, sides, lower=True).T
    return weights @ values, 1 - weights @ weights


@job("(r,t),(r)", "c8", lambda rng: ([waves(rng, 16, 4), waves(rng, 16)], []))
def equalizer(np, la, channel, received):
    matched = channel.T.conj()
    filters = np.linalg.solve(matched @ channel + numpy.eye(4, dtype="f4"), matched)
    bias = (filters @ channel).diagonal().real
    return (filters @ received) / bias, (1 - bias) / bias


@job("(m,n),(m)", "f4", stacks((12, 4), (12,)), 1 << 22)
def regression(np, la, design, observed):
    q, r = np.linalg.qr(design)
    slopes = la.solve_triangular(r, q.T @ observed)
    return slopes, np.linalg.norm(observed - design @ slopes)


@job("(n),(n,n),(n)", "f8", lambda rng: ([normal(rng, 12), covariances(rng, 12)], [numpy.ones(12)]))
def density(np, la, mean, spread, point):
    factor = np.linalg.cholesky(spread)
    white = la.solve_triangular(factor, point - mean, lower=True)
    return -(white @ white) / 2 - np.log(np.diagonal(factor)).sum()


@job(
    "(n,n),(n,m),(n,n)",
    "f8",
    lambda rng: ([near_identity(rng, 6), normal(rng, 6, 2), covariances(rng, 6)], []),
)
def riccati(np, la, a, b, p):
    gain = np.linalg.solve(b.T @ p @ b + numpy.eye(2), b.T @ p @ a)
    return a.T @ p @ (a - b @ gain) + numpy.eye(6), gain


@job("(m,s),(m)", "c8", lambda rng: ([waves(rng, 8, 16)], [numpy.exp(0.3j * numpy.arange(8))]))
def beamformer(np, la, snapshots, steering):
    field = snapshots @ snapshots.conj().T / 16 + numpy.eye(8, dtype="f4") / 10
    weights = np.linalg.solve(field, steering)
    return weights / (steering.conj() @ weights)


@job("(n,n)", "f8", lambda rng: ([covariances(rng, 12)], []), 1 << 19)
def condensation(np, la, k):
    return k[:8, :8] - k[:8, 8:] @ np.linalg.inv(k[8:, 8:]) @ k[8:, :8]


# ---- Spectra ----


@job("(n,n)", "f4", lambda rng: ([covariances(rng, 3)], []), 1 << 23)
def root(np, la, spread):
    variances, axes = np.linalg.eigh(spread)
    return axes @ (np.sqrt(variances)[:, None] * axes.T)


@job(
    "(n,n),(n,n)",
    "f8",
    lambda rng: ([covariances(rng, 22)], [covariances(rng, 22).mean(0)]),
    1 << 17,
)
def tangent(np, la, spread, whitener):
    variances, axes = np.linalg.eigh(whitener @ spread @ whitener)
    upper = numpy.triu_indices(len(spread))
    weights = math.sqrt(2) ** (upper[0] != upper[1])
    return weights * (axes * np.log(variances) @ axes.T)[upper]


def molecules(atoms):
    def data(rng):
        shape = normal(rng, atoms, 3) * [1, 2, 3]
        turned = shape @ numpy.linalg.qr(normal(rng, 3, 3))[0]
        return [shape, turned + 2 + normal(rng, atoms, 3) / 10], []

    return data


@job("(a,3),(a,3)", "f4", molecules(300), 1 << 17, "kabsch 300")
@job("(a,3),(a,3)", "f4", molecules(32))
def kabsch(np, la, moving, fixed):
    moving, fixed = (x - x.mean(0) for x in (moving, fixed))
    left, _, right = np.linalg.svd(moving.T @ fixed)
    hand = np.sign(np.linalg.det(left @ right))
    rotation = np.concatenate([left[:, :2], hand * left[:, 2:]], 1) @ right
    return rotation, np.sqrt(3 * np.mean((moving @ rotation - fixed) ** 2))


@job("(k,3)", "f4", lambda rng: ([normal(rng, 16, 3) * [3, 2, 0.3]], []), 1 << 22)
def normals(np, la, patch):
    patch = patch - patch.mean(0)
    variances, axes = np.linalg.eigh(patch.T @ patch)
    return abs(axes[:, 0]), variances[0] / variances.sum()


@job("(3,3)", "f8", lambda rng: ([near_identity(rng)], []), 1 << 22)
def polar(np, la, gradient):
    left, stretches, right = np.linalg.svd(gradient)
    return left @ right, right.T * stretches @ right


# ---- Mechanics ----


def tetrahedra(rng):
    along = numpy.arange(BLOCK + 3)
    helix = numpy.stack([numpy.cos(2.3 * along), numpy.sin(2.3 * along), 0.6 * along], 1)
    corners = numpy.lib.stride_tricks.sliding_window_view(along, 4)
    frames = numpy.concatenate([helix[corners] - helix[:BLOCK, None], numpy.ones((BLOCK, 4, 1))], 2)
    gradients = numpy.linalg.inv(frames)[:, :3].swapaxes(1, 2)
    volumes = abs(numpy.linalg.det(frames)) / 6
    return [gradients, volumes, corners], [1.1 * helix + rng.normal(0, 0.05, helix.shape)]


@job("(c,d),(),(c),(v,d)", "f8", tetrahedra, 1 << 19)
def stiffness(np, la, gradients, volume, corners, nodes):
    deformation = nodes[corners].T @ gradients
    spatial = gradients @ np.linalg.inv(deformation)
    pressure = 1 - 2 * np.log(np.linalg.det(deformation))
    pairs = np.einsum("ai,bj->aibj", spatial, spatial)
    geometric = np.einsum("ak,bk,ij->aibj", gradients, gradients, numpy.eye(3))
    tangent = geometric + 2 * pairs + pressure * pairs.transpose(0, 3, 2, 1)
    forces = pressure * spatial - gradients @ deformation.T
    return volume * forces, volume * tangent.reshape(12, 12)


@job("(3),(3)", "f4", stacks((3,), (3,)), 1 << 24)
def rodrigues(np, la, turn, point):
    angle = np.linalg.norm(turn)
    axis = turn / angle
    along = (axis @ point) * axis
    return along + np.cos(angle) * (point - along) + np.sin(angle) * np.cross(axis, point)


@job("(3,3)", "f8", stacks((3, 3)), 1 << 23)
def plasticity(np, la, gradient):
    strain = (gradient + gradient.T) / 2
    deviator = strain - np.trace(strain) / 3 * numpy.eye(3)
    mises = np.sqrt(1.5 * np.sum(deviator**2))
    return np.trace(strain) * numpy.eye(3) + deviator * np.minimum(1, 1.5 / mises), mises


@job("(4,3,3)", "c8", lambda rng: ([waves(rng, 4, 3, 3)], []), 1 << 22)
def plaquette(np, la, links):
    return np.trace(links[0] @ links[1] @ (links[3] @ links[2]).conj().T).real


@job("(q,d),(k,d),(k,d)", "f4", stacks((8, 8), (12, 8), (12, 8)))
def attention(np, la, queries, keys, values):
    scores = queries @ keys.T / math.sqrt(8)
    weights = np.exp(scores - scores.max(1, keepdims=True))
    return weights / weights.sum(1, keepdims=True) @ values


@job("(n,n),(n,n)", "f4", stacks((12, 12), (12, 12)))
def commutator(np, la, a, b):
    return a @ b - b @ a
