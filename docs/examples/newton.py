"""Which two of 30 measurements best tell a malignant tumour? Needs scikit-learn and Matplotlib.

Usage: python newton.py [PICTURE]

Newton's method fits a logistic regression to each pair. The data are the Breast Cancer Wisconsin
(Diagnostic) set of William Wolberg, Nick Street and Olvi Mangasarian, which scikit-learn ships.
"""

import sys

import numpy as np
from matplotlib.figure import Figure
from sklearn.datasets import load_breast_cancer

import skcuda_c as sk


@sk.fuse("(2),(f,s),(s)->(3),(),()")
def regress(pair, features, labels):
    """The weights for one pair of features, the share that they label rightly, and the steps."""
    x = np.concatenate([features[pair], np.ones((1, len(labels)))])

    def improve(state):
        weights, _, steps = state
        chances = 1 / (1 + np.exp(-weights @ x))
        change = np.linalg.solve(x * (chances * (1 - chances)) @ x.T, x @ (labels - chances))
        return weights + change, abs(change).max(), steps + 1

    start = np.zeros(3), np.inf, 0
    weights, _, steps = sk.while_loop(lambda state: state[1] > 1e-8, improve, start, max_steps=30)
    return weights, np.mean((weights @ x > 0) == labels), steps


def load():
    """A row for each feature, in standard units; whether each tumour is malignant; the names."""
    data = load_breast_cancer()
    features = (data.data - data.data.mean(axis=0)) / data.data.std(axis=0)
    return features.T.copy(), data.target == 0, data.feature_names


def draw(path, steps, points, labels, weights, names):
    figure = Figure(figsize=(8, 3), layout="constrained")
    left, right = figure.subplots(1, 2)
    left.bar(*np.unique(steps, return_counts=True))
    left.set(title="Each fit stops when it is done", xlabel="Newton steps", ylabel="pairs")
    right.plot(*points[:, ~labels], ".", markersize=3, label="benign")
    right.plot(*points[:, labels], "x", markersize=3, label="malignant")
    right.axline((-weights[2] / weights[0], 0), slope=-weights[0] / weights[1], color="black")
    right.set(title="The best pair, in standard units", xlabel=names[0], ylabel=names[1])
    right.legend(frameon=False)
    figure.savefig(path, dpi=90)


def main(path="newton.png"):
    features, labels, names = load()
    pairs = np.transpose(np.triu_indices(len(features), 1))

    weights, shares, steps = regress(pairs, features, labels)

    best = shares.argmax()
    print(f"{len(pairs)} fits on {sk.Device().name}; picture in {path}")
    print(f"they took from {steps.min()} to {steps.max()} steps")
    print(f"{' and '.join(names[pairs[best]])} fit {shares[best]:.1%} of {len(labels)} tumours")
    draw(path, steps, features[pairs[best]], labels, weights[best], names[pairs[best]])
    return pairs, weights


if __name__ == "__main__":
    main(*sys.argv[1:])
