"""Unmodified SciPy and scikit-learn on DeviceArrays, through their support of the array API.

The data are ten measurements of 442 patients with diabetes, and how far the disease had gone a year
later. They come with scikit-learn.
"""

import os
from typing import Any

os.environ["SCIPY_ARRAY_API"] = "1"  # SciPy reads this when it is first imported

import scipy.special
import scipy.stats
import sklearn
from sklearn.datasets import load_diabetes
from sklearn.decomposition import PCA
from sklearn.linear_model import Ridge

import skcuda_c as sk

TRAINING = 342


def analyse(measurements: Any, progress: Any) -> dict[str, Any]:
    """The results are arrays of the same library as the arguments."""
    scores = scipy.stats.zscore(measurements)
    with sklearn.config_context(array_api_dispatch=True):
        pca = PCA(n_components=3, svd_solver="full").fit(scores)
        ridge = Ridge(alpha=10, solver="svd").fit(scores[:TRAINING], progress[:TRAINING])
        predicted = ridge.predict(scores[TRAINING:])
    return {
        "z-scores of the first patient": scores[0],
        "soft maximum of each score": scipy.special.logsumexp(scores, axis=0),
        "variance in three components": pca.explained_variance_ratio_,
        "ridge coefficients": ridge.coef_,
        "mean error for 100 other patients": abs(predicted - progress[TRAINING:]).mean(),
    }


def main() -> dict[str, Any]:
    measurements, progress = load_diabetes(return_X_y=True, scaled=False)
    results = analyse(sk.asarray(measurements), sk.asarray(progress))
    print(f"On {sk.Device().name}:")
    for name, values in results.items():
        print(f"{name}: {values.get().round(2)}")
    return results


if __name__ == "__main__":
    main()
