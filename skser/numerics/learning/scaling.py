"""The scale of each feature in an RBF kernel."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csc_matrix

from skser.numerics.learning.products import row_products
from skser.parallel import in_batches, parallel_map
from skser.persistence.state import State

_ROWS_PER_BATCH = 512
_DEVIATIONS = 3
_LEAST_SHARE = 0.05  # Keeps the Fisher ratios between about 1/20 and 20.


class Scaling(NamedTuple):
    """Features as a kernel sees them. `bound` keeps one wild value from outweighing the rest."""

    mean: np.ndarray
    scale: np.ndarray
    bound: np.ndarray
    projection: np.ndarray | None = None  # (n_components, n_features)

    def weighted(self, weights: np.ndarray) -> "Scaling":
        return self._replace(scale=self.scale / weights, bound=self.bound * weights)

    def apply(self, X: np.ndarray) -> np.ndarray:
        scaled = (X - self.mean) / self.scale
        np.maximum(np.minimum(scaled, self.bound, out=scaled), -self.bound, out=scaled)
        return scaled if self.projection is None else row_products(scaled, self.projection)

    def apply_to_all(self, parts: Sequence[np.ndarray], n_jobs: int | None) -> np.ndarray:
        """The rows of many samples in one float32 array, with no other copy of them."""
        batches = [rows for X in parts for rows in in_batches(X, _ROWS_PER_BATCH)]
        stops = np.cumsum([len(rows) for rows in batches])
        scaled = np.empty((stops[-1], self.apply(batches[0][:1]).shape[1]), np.float32)

        def fill(index: int) -> None:
            scaled[stops[index] - len(batches[index]) : stops[index]] = self.apply(batches[index])

        parallel_map(fill, range(len(batches)), n_jobs, "batch", local=True)
        return scaled

    def arrays(self) -> dict[str, np.ndarray]:
        return {name: array for name, array in self._asdict().items() if array is not None}

    @classmethod
    def from_state(cls, state: State, n_features: int | None, size: int) -> "Scaling":
        """The scaling whose `arrays` the state holds, which must give `size` values."""
        projection = None
        if "projection" in state.arrays:
            projection = np.ascontiguousarray(state.array("projection", size, n_features), "f4")
            size = projection.shape[1]
        mean, scale, bound = (state.array(name, n_features or size) for name in cls._fields[:3])
        if len(mean) != size:
            raise ValueError("its landmarks have the wrong shape for its features")
        if not (scale > 0).all():
            raise ValueError("its scale is not positive")
        return cls(mean, scale, bound, projection)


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
        moments = (mean, variance) if rows is X else _moments(rows)
        share = _share_between_classes(rows, labels[labelled], *moments, n_independent)
        weights = ((share + _LEAST_SHARE) / (1 - share + _LEAST_SHARE)) ** relevance
    width = np.sqrt(2 * max(np.sum(weights[varies] ** 2), 1e-3) / gamma)
    scale = np.where(varies, deviation, 1) * width / weights
    bound = (_DEVIATIONS if relevance else 1e15) * weights / width
    return Scaling(mean, scale.astype(X.dtype), bound.astype(X.dtype))


def class_sums(X: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The sum of each label's rows, and their number."""
    counts = np.bincount(labels, minlength=1)
    ones, starts = np.ones(len(X), X.dtype), np.arange(len(X) + 1)
    return csc_matrix((ones, labels, starts), (len(counts), len(X))) @ X, counts


def _moments(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    mean = X.mean(axis=0, dtype=np.float64).astype(X.dtype)
    offsets = (rows - mean for rows in in_batches(X, _ROWS_PER_BATCH))
    return mean, np.asarray(sum(np.einsum("ij,ij->j", rows, rows) for rows in offsets)) / len(X)


def _share_between_classes(
    X: np.ndarray, labels: np.ndarray, mean: np.ndarray, variance: np.ndarray, n_independent: int
) -> np.ndarray:
    """The share of each feature's variance that its class explains, less what chance would."""
    sums, counts = class_sums(X, labels)
    means = sums / np.maximum(counts, 1)[:, None]
    share = counts @ (means - mean) ** 2 / len(X) / (variance + 1e-30)
    chance = (np.count_nonzero(counts) - 1) / n_independent
    return np.clip(share - 0.5 * chance, 0, 1)
