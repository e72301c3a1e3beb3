"""The scale of each feature in an RBF kernel."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_matrix

from skser.parallel import in_batches

_ROWS_PER_BATCH = 2048
_DEVIATIONS = 3
_LEAST_SHARE = 0.05  # Keeps the Fisher ratios between about 1/20 and 20.


class Scaling(NamedTuple):
    """Features as a kernel sees them. `bound` keeps one wild value from outweighing the rest."""

    mean: np.ndarray
    scale: np.ndarray
    bound: np.ndarray

    def weighted(self, weights: np.ndarray) -> "Scaling":
        return Scaling(self.mean, self.scale / weights, self.bound * weights)

    def apply(self, X: np.ndarray) -> np.ndarray:
        scaled = (X - self.mean) / self.scale
        return np.maximum(np.minimum(scaled, self.bound, out=scaled), -self.bound, out=scaled)


def kernel_scaling(
    X: np.ndarray, labels: np.ndarray, gamma: float, relevance: float, n_independent: int
) -> Scaling:
    """The scaling that gives the rows of `X` a mean squared distance of `gamma`.

    Features are standardised, and weigh their Fisher ratio to the power `relevance`. Rows with a
    negative label do not count towards that ratio. The others come from `n_independent` samples.
    With `relevance`, values are also held to three deviations.
    """
    mean, variance = _moments(X)
    deviation = np.sqrt(variance)
    varies = deviation > 10 * np.finfo(X.dtype).eps * np.abs(mean)
    weights = np.ones(len(mean))
    if relevance:
        labelled = labels >= 0
        rows = X if labelled.all() else X[labelled]
        share = _share_between_classes(rows, labels[labelled], n_independent)
        weights = ((share + _LEAST_SHARE) / (1 - share + _LEAST_SHARE)) ** relevance
    width = np.sqrt(2 * max(np.sum(weights[varies] ** 2), 1e-3) / gamma)
    scale = np.where(varies, deviation, 1) * width / weights
    bound = (_DEVIATIONS if relevance else 1e15) * weights / width
    return Scaling(mean, scale.astype(X.dtype), bound.astype(X.dtype))


def _moments(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    mean = X.mean(axis=0, dtype=np.float64).astype(X.dtype)
    squares = sum(np.square(rows - mean).sum(axis=0) for rows in in_batches(X, _ROWS_PER_BATCH))
    return mean, np.asarray(squares) / len(X)


def _share_between_classes(X: np.ndarray, labels: np.ndarray, n_independent: int) -> np.ndarray:
    """The share of each feature's variance that its class explains, less what chance would."""
    mean, variance = _moments(X)
    counts = np.bincount(labels)
    members = csr_matrix((np.ones(len(X), X.dtype), (labels, np.arange(len(X)))))
    means = members @ X / np.maximum(counts, 1)[:, None]
    share = counts @ (means - mean) ** 2 / len(X) / (variance + 1e-30)
    chance = (np.count_nonzero(counts) - 1) / n_independent
    return np.clip(share - 0.5 * chance, 0, 1)
