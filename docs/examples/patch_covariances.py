"""The colour covariance of every 3 x 3 patch of a photograph. Needs scikit-image.

The photograph is NASA's portrait of Eileen Collins, which is in the public domain.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from skimage.data import astronaut

import skcuda_c as sk

PIXELS = 9

image = astronaut().astype(np.float32) / 255

# One matrix for each patch: a row for each colour, a column for each pixel.
windows = sliding_window_view(image, (3, 3), axis=(0, 1))
patches = sk.asarray(windows).reshape(-1, 3, PIXELS)

centred = patches - patches.sum(axis=-1, keepdims=True) / PIXELS
covariances = sk.matmul(centred, centred.mT, alpha=1 / (PIXELS - 1)).get()

exact = windows.reshape(-1, 3, PIXELS).astype(np.float64)
exact -= exact.mean(axis=-1, keepdims=True)
exact = exact @ exact.swapaxes(-1, -2) / (PIXELS - 1)
np.testing.assert_allclose(covariances, exact, rtol=1e-5, atol=1e-7)

print(f"{len(covariances):,} covariances on {sk.Device().name}")
print(sk.explain(sk.matmul, centred, centred.mT))
print(f"largest difference from NumPy in float64: {abs(covariances - exact).max():.1e}")
print(f"mean covariance:\n{covariances.mean(axis=0, dtype=np.float64).round(5)}")
