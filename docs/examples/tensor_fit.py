"""Fits a diffusion tensor to every voxel of an MRI scan. Needs DIPY and Matplotlib.

Usage: python tensor_fit.py [PICTURE]

The scan is small_64D, which the DIPY developers ship in their package (https://dipy.org).
"""

import sys

import numpy as np
from dipy.core.gradients import gradient_table
from dipy.data import get_fnames
from dipy.io import read_bvals_bvecs
from dipy.io.image import load_nifti_data
from dipy.reconst.dti import TensorModel
from matplotlib.figure import Figure

import skcuda_c as sk

SYMMETRIC = np.array([[0, 1, 3], [1, 2, 4], [3, 4, 5]])  # where each fitted number goes


@sk.fuse("(g),(g,7),(7,g)->(),(3)")
def fit(signal, design, inverse):
    """The fractional anisotropy of one voxel, and the direction of its fastest diffusion."""
    logarithms = np.log(np.maximum(signal, 1e-4))
    weights = np.exp(2 * design @ (inverse @ logarithms))  # from an unweighted fit
    weighted = design.T * weights
    tensor = np.linalg.solve(weighted @ design, weighted @ logarithms)[SYMMETRIC]
    rates, axes = np.linalg.eigh(tensor)
    rates = np.maximum(rates, 1e-9)  # noise can make one negative
    return np.sqrt(4.5 * rates.var() / (rates @ rates)), axes[:, -1]


def draw(path, ours, directions, theirs):
    figure = Figure(figsize=(8, 2.7), layout="constrained")
    left, middle, right = figure.subplots(1, 3)
    figure.colorbar(left.imshow(ours[:, :, 5], cmap="gray", vmin=0, vmax=1))
    left.set(title="Anisotropy in one slice", xticks=[], yticks=[])
    middle.imshow((abs(directions) * ours[..., None])[:, :, 5].clip(0, 1))
    middle.set(title="Direction, as red, green, blue", xticks=[], yticks=[])
    right.plot(theirs.ravel(), ours.ravel(), ".", markersize=3)
    right.set(title="Anisotropy of every voxel", xlabel="DIPY", ylabel="sk.fuse")
    figure.savefig(path, dpi=90)


def main(path="tensor_fit.png"):
    scan, *gradients = get_fnames(name="small_64D")
    signals = load_nifti_data(scan).astype(float)  # 10 x 10 x 10 voxels, measured 65 times
    bvals, bvecs = read_bvals_bvecs(*gradients)
    model = TensorModel(gradient_table(bvals, bvecs=bvecs), fit_method="WLS")

    design = model.design_matrix
    anisotropy, directions = fit(signals, design, np.linalg.pinv(design))

    dipys = model.fit(signals)
    print(f"{anisotropy.size:,} voxels on {sk.Device().name}; picture in {path}")
    print(f"the anisotropy differs from DIPY's by at most {abs(anisotropy - dipys.fa).max():.0e}")
    draw(path, anisotropy, directions, dipys.fa)
    return anisotropy, directions, dipys


if __name__ == "__main__":
    main(*sys.argv[1:])
