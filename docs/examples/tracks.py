"""Fills the gaps in tracks with a Kalman filter and smoother. Needs DIPY and Matplotlib.

Usage: python tracks.py [PICTURE]

The 300 tracks follow nerve fibres of the fornix. They are from the Pittsburgh Brain Competition,
and ship in the DIPY package (https://dipy.org). We hide most of their points, and then find them.
"""

import sys

import numpy as np
from dipy.data import get_fnames
from matplotlib.figure import Figure
from nibabel.streamlines import load

import skcuda_c as sk

GAP = 10  # one point in so many is seen

# A state has two rows, a position and a velocity. Its three columns share one covariance.
MOTION = np.array([[1.0, 1.0], [0.0, 1.0]])
DRIFT, NOISE = np.diag([0, 0.01]), 1e-4


@sk.fuse("(t,3),(t)->(t,3)")
def smooth(points, is_seen):
    """The likeliest positions along one track, given the points that are seen."""

    def forward(state, measurement):
        (x, p), (point, counts) = state, measurement
        gain = np.where(counts, p[0] / (p[0, 0] + NOISE), 0)
        x, p = x + np.outer(gain, point - x[0]), p - np.outer(gain, p[0])
        ahead = MOTION @ p @ MOTION.T + DRIFT
        return (MOTION @ x, ahead), (x, np.linalg.solve(ahead, MOTION @ p).T)

    def backward(later, filtered):
        x, gain = filtered
        x = x + gain @ (later - MOTION @ x)
        return x, x[0]

    start = np.stack([points[0], np.zeros(3)]), np.eye(2)
    (last, _), filtered = sk.scan(forward, start, (points, is_seen))
    return sk.scan(backward, last, filtered, reverse=True)[1]


def draw(path, tracks, is_seen, found):
    figure = Figure(figsize=(8, 3), layout="constrained")
    left, right = figure.subplots(1, 2)
    for track, ours in zip(tracks, found, strict=True):
        left.plot(*ours[: len(track), 1:].T, color="C0", linewidth=0.4, alpha=0.4)
    left.set(title=f"{len(tracks)} smoothed tracks", xlabel="y (mm)", ylabel="z (mm)", aspect=1)
    track, length = tracks[0][:, 1:], len(tracks[0])
    right.plot(*found[0, :length, 1:].T, label="smoothed")
    right.plot(*track.T, ".", color="gray", markersize=3, label="hidden")
    right.plot(*track[is_seen[0, :length]].T, "o", label="seen")
    right.set(title="The first track", xlabel="y (mm)", aspect=1)
    right.legend(frameon=False)
    figure.savefig(path, dpi=90)


def main(path="tracks.png"):
    tracks = list(load(get_fnames(name="fornix")).streamlines)

    # Every item has the same shape, so a short track is padded with points that are not seen.
    lengths = np.array([len(track) for track in tracks])[:, None]
    steps = np.arange(lengths.max())
    points = np.zeros((len(tracks), len(steps), 3))
    points[steps < lengths] = np.concatenate(tracks)
    is_seen = (steps < lengths) & (steps % GAP == 0) | (steps == lengths - 1)

    found = smooth(points * is_seen[..., None], is_seen)

    straight = [
        np.transpose([np.interp(steps, steps[seen], each) for each in track[seen].T])
        for track, seen in zip(points, is_seen, strict=True)
    ]
    is_hidden = (steps < lengths) & ~is_seen
    errors = [np.linalg.norm(x - points, axis=2)[is_hidden].mean() for x in (found, straight)]
    print(f"{len(tracks)} tracks on {sk.Device().name}; picture in {path}")
    print(f"mean error {errors[0]:.2f} mm, and {errors[1]:.2f} mm with straight lines")
    draw(path, tracks, is_seen, found)
    return errors


if __name__ == "__main__":
    main(*sys.argv[1:])
