"""What the CWDM paper compares its method with. The product uses neither."""

import numpy as np
from sklearn.cluster import DBSCAN
from torch import Tensor


def hdm_loss(codes: Tensor, originals: Tensor) -> Tensor:
    """Equation 3: as far as can be from the photo's own code."""
    return ((codes * originals).mean(1) + 1) ** 2


def dbscan(codes: np.ndarray, eps: float) -> np.ndarray:
    """Each code's cluster, or -1 for an outlier. `eps` is Euclidean: one differing bit is 2."""
    return DBSCAN(eps).fit_predict(codes)
