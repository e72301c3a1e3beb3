"""Nearest neighbours over the reliable features of each query."""

from functools import partial

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags

from skser.classifiers.base import best_labels, encode_labels
from skser.fitting import unfitted_on_failure
from skser.numerics.spd.euclidean import EuclideanIndex
from skser.numerics.spd.hellinger import HellingerIndex
from skser.parallel import in_batches, parallel_map
from skser.parameters import check_counts, check_option, check_positive
from skser.validation import check_fitted, validate_queries, validate_training

_WEIGHT_POWERS = {"uniform": 0, "distance": 1, "steep": 8}
_QUERIES_PER_TASK = 32


class MissingFeatureKNN(ClassifierMixin, BaseEstimator):
    """k nearest neighbours that leaves out each query's unreliable features.

    NaN in `X`, or False in `mask`, marks a feature unreliable. A query with no reliable feature
    gets the training set's class shares. NaN in the training set becomes that feature's mean.

    Parameters
    ----------
    n_neighbors : int
        Capped at the number of training samples.
    weights : {"steep", "distance", "uniform"}
        A neighbour's vote is `distance ** -8`, `1 / distance` or 1.
    metric : {"auto", "hellinger", "euclidean"}
        "hellinger" reads the columns as (mean, variance) pairs and sums the Hellinger distances
        between those Gaussians. "auto" picks it if the training set could be such moments of
        pixels in [0, 1].
    variance_floor : float
        Added to all variances, since an empty block has none.
    n_jobs : int, optional

    Attributes
    ----------
    classes_, class_prior_ : ndarray of shape (n_classes,)
    metric_ : str
        The metric in use.
    """

    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        weights: str = "steep",
        metric: str = "auto",
        variance_floor: float = 1e-3,
        n_jobs: int | None = None,
    ):
        self.n_neighbors = n_neighbors
        self.weights = weights
        self.metric = metric
        self.variance_floor = variance_floor
        self.n_jobs = n_jobs

    @unfitted_on_failure
    def fit(self, X: ArrayLike, y: ArrayLike) -> "MissingFeatureKNN":
        """Store the templates."""
        check_counts(self, "n_neighbors")
        check_option(self, "weights", _WEIGHT_POWERS)
        check_option(self, "metric", ("auto", "hellinger", "euclidean"))
        check_positive(self, "variance_floor")
        X, y = validate_training(self, X, y, (np.float64, np.float32), allow_nan=True)
        self._labels = encode_labels(self, y, min_classes=1)
        self.class_prior_ = np.bincount(self._labels) / len(y)
        if (missing := np.isnan(X)).any():
            X = np.where(missing, np.nansum(X, axis=0) / np.maximum((~missing).sum(axis=0), 1), X)
        self.metric_ = self.metric
        if self.metric == "auto":
            pixel_moments = X.shape[1] % 2 == 0 and X.min() >= 0 and X.max() <= 1
            self.metric_ = (
                "hellinger" if pixel_moments and X[:, 1::2].max() <= 0.25 else "euclidean"
            )
        self._check_moments(X)
        hellinger = self.metric_ == "hellinger"
        self._index = HellingerIndex(X, self.variance_floor) if hellinger else EuclideanIndex(X)
        return self

    def kneighbors(
        self,
        X: ArrayLike,
        n_neighbors: int | None = None,
        return_distance: bool = True,
        mask: ArrayLike | None = None,
    ) -> tuple[np.ndarray, np.ndarray] | np.ndarray:
        """Distances to the nearest templates, and their indices: (n_queries, n_neighbors) each."""
        found = self._nearest(self._masked(X, mask), n_neighbors)
        return found if return_distance else found[1]

    def predict_proba(self, X: ArrayLike, mask: ArrayLike | None = None) -> np.ndarray:
        """Each class's share of the neighbours' votes."""
        X = self._masked(X, mask)
        distances, indices = self._nearest(X, None)
        distances = distances.astype(float) + 1e-30
        votes = (distances[:, :1] / distances) ** _WEIGHT_POWERS[self.weights]
        shares = np.zeros((len(X), len(self.classes_)))
        np.add.at(shares, (np.arange(len(X))[:, None], self._labels[indices]), votes)
        missing = np.isnan(X[:, 0::2] + X[:, 1::2] if self.metric_ == "hellinger" else X)
        shares[missing.all(axis=1)] = self.class_prior_
        return shares / shares.sum(axis=1, keepdims=True)

    def predict(self, X: ArrayLike, mask: ArrayLike | None = None) -> np.ndarray:
        """Labels. `mask` has the shape of `X` or of one row, and is True where reliable."""
        return best_labels(self.predict_proba(X, mask), self.classes_)

    def _masked(self, X: ArrayLike, mask: ArrayLike | None) -> np.ndarray:
        check_fitted(self, "metric_")
        X = validate_queries(self, X, (np.float64, np.float32), allow_nan=True)
        if mask is not None:
            mask = np.asarray(mask)
            if mask.shape not in (X.shape, X.shape[1:]) or not np.isin(mask, (0, 1)).all():
                raise ValueError(f"mask must be Boolean, of shape {X.shape} or {X.shape[1:]}.")
            X = np.where(mask, X, np.nan)
        self._check_moments(X)
        return X

    def _nearest(self, X: np.ndarray, k: int | None) -> tuple[np.ndarray, np.ndarray]:
        if k is None:
            k = min(self.n_neighbors, len(self._labels))
        elif not 1 <= k <= len(self._labels):
            raise ValueError(f"n_neighbors must be from 1 to {len(self._labels)}, not {k}.")
        batches = in_batches(X, _QUERIES_PER_TASK)
        nearest, uses_blas = partial(self._index.nearest, k=k), self.metric_ == "euclidean"
        found = parallel_map(nearest, batches, self.n_jobs, "batch", uses_blas=uses_blas)
        distances, indices = zip(*found, strict=True)
        return np.concatenate(distances), np.concatenate(indices)

    def _check_moments(self, X: np.ndarray) -> None:
        if self.metric_ == "hellinger" and (
            X.shape[1] % 2 or (X[:, 1::2] < 0).any() or (np.abs(X) > 1e15).any()
        ):
            raise ValueError(
                "The Hellinger distance needs columns in (mean, variance) pairs, with no negative "
                'variance and no value over 1e15. Use metric="euclidean" for other features.'
            )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
