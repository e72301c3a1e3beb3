"""Heteroscedastic kernel weighted discriminant analysis."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn.base import (
    BaseEstimator,
    ClassifierMixin,
    ClassNamePrefixFeaturesOutMixin,
    TransformerMixin,
)
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.utils import Tags, check_random_state

from skser.classifiers.base import as_decision, best_labels, choose_evenly, encode_labels
from skser.fitting import unfitted_on_failure
from skser.numerics.learning.kernel_space import inverse_cholesky, orthonormal_basis, rbf
from skser.numerics.maps.chernoff import chernoff_scatter, covariance_factor, leading_eigenvectors
from skser.parallel import in_batches
from skser.parameters import Seed, check_counts, check_option, check_positive
from skser.validation import check_fitted, validate_queries, validate_training

KERNELS = ("rbf", "poly", "polynomial", "linear", "sigmoid", "precomputed")
_MIN_COMPONENTS = 8
_NULL_EIGENVALUE = 1e-13  # Of the largest.
_TOTAL_RANK, _MIN_CLASS_RANK = 1200, 4
_ROWS_PER_BATCH = 2048


class HKWDA(ClassNamePrefixFeaturesOutMixin, ClassifierMixin, TransformerMixin, BaseEstimator):
    """Kernel discriminant analysis that also uses differences between class covariances.

    In kernel space, whitened by the regularised within-class scatter, it projects on the leading
    eigenvectors of the weighted pairwise Chernoff scatter. `predict` fits a Gaussian to each class
    in the projection.

    Parameters
    ----------
    n_components : int, optional
        By default `n_classes - 1`, and at least 8. Capped at the rank of the kernel space.
        Components beyond the rank of the criterion are zero.
    kernel : {"rbf", "poly", "linear", "sigmoid", "precomputed"} or callable
        As in `sklearn.metrics.pairwise_kernels`: a callable takes two samples. Negative
        eigenvalues of a kernel are dropped. "poly" and "sigmoid" act on centred samples.
    gamma : float, optional
        By default one over the mean squared distance between samples.
    degree : int
    coef0 : float, optional
        By default 1 for "poly" and 0 for "sigmoid".
    alpha : float
        The ridge on the within-class scatter, in units of total variance over `n_samples`.
    shrinkage : float
        In (0, 1]: how far class covariances move to the pooled one. 1 gives kernel Fisher analysis.
    weighted : bool
        Whether close class pairs weigh more.
    priors : array of shape (n_classes,), optional
        By default the class shares.
    n_landmarks : int
        Larger training sets are projected on this many samples (the Nystroem method).
    max_class_rank : int, optional
        Directions kept of each class covariance; by default `1200 // n_classes`, and at least 4.
    random_state : int, RandomState or None
        Chooses the landmarks.

    Attributes
    ----------
    classes_, priors_ : ndarray of shape (n_classes,)
    eigenvalues_ : ndarray of shape (n_components,)
    means_ : ndarray of shape (n_classes, n_components)
        Class means in the projection.

    References
    ----------
    Loog and Duin, "Linear dimensionality reduction via a heteroscedastic extension of LDA: the
    Chernoff criterion", IEEE TPAMI 26, 2004. Dai, Yeung and Chang, "Extending kernel Fisher
    discriminant analysis with the weighted pairwise Chernoff criterion", ECCV 2006.
    """

    def __init__(
        self,
        n_components: int | None = None,
        *,
        kernel: str | Callable[..., float] = "rbf",
        gamma: float | None = None,
        degree: int = 3,
        coef0: float | None = None,
        alpha: float = 0.1,
        shrinkage: float = 0.8,
        weighted: bool = True,
        priors: ArrayLike | None = None,
        n_landmarks: int = 1000,
        max_class_rank: int | None = None,
        random_state: Seed = 0,
    ):
        self.n_components = n_components
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.alpha = alpha
        self.shrinkage = shrinkage
        self.weighted = weighted
        self.priors = priors
        self.n_landmarks = n_landmarks
        self.max_class_rank = max_class_rank
        self.random_state = random_state

    @unfitted_on_failure
    def fit(self, X: ArrayLike, y: ArrayLike) -> "HKWDA":
        """Learn the projection. With a precomputed kernel, `X` is (n_samples, n_samples)."""
        self._check_parameters()
        X, y = validate_training(self, X, y)
        labels = encode_labels(self, y)
        counts = np.bincount(labels)
        self.priors_ = self._checked_priors(counts)
        basis = self._fit_kernel_space(X, labels)
        coordinates = self._kernel_times(X, basis)
        classes = [coordinates[labels == c] for c in range(len(counts))]
        del coordinates
        means = np.array([members.mean(axis=0) for members in classes])
        centre = self.priors_ @ means
        for members, mean in zip(classes, means, strict=True):
            members -= mean
        means -= centre
        whitening = self._whitening(classes, means)
        max_rank = self.max_class_rank or max(_MIN_CLASS_RANK, _TOTAL_RANK // len(counts))
        factors = [covariance_factor(members @ whitening, max_rank) for members in classes]
        scatter = chernoff_scatter(
            means @ whitening, factors, self.priors_, self.shrinkage, self.weighted
        )
        wanted = self.n_components or max(len(counts) - 1, _MIN_COMPONENTS)
        self.eigenvalues_, directions = leading_eigenvectors(scatter, min(wanted, len(scatter)))
        # Rounding alone would choose the directions in which the classes do not differ.
        directions = directions * (self.eigenvalues_ > _NULL_EIGENVALUE * self.eigenvalues_[0])
        projection = whitening @ directions
        dual = basis @ projection
        signs = np.where(dual[np.abs(dual).argmax(axis=0), np.arange(dual.shape[1])] < 0, -1, 1)
        projection *= signs
        self._dual, self._offset, self.means_ = (
            dual * signs,
            centre @ projection,
            means @ projection,
        )
        self._n_features_out = projection.shape[1]
        self._fit_gaussians([members @ projection for members in classes])
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        """The projection, (n_samples, n_components)."""
        return self._project(X)

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Log posterior of each class up to a constant; for two classes, the log odds."""
        return as_decision(self._log_posteriors(X))

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Posteriors under the class Gaussians. They tend to be overconfident."""
        return softmax(self._log_posteriors(X), axis=1)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The most probable class."""
        return best_labels(self._log_posteriors(X), self.classes_)

    def _check_parameters(self) -> None:
        check_counts(self, "degree", "n_landmarks")
        check_counts(self, "n_components", "max_class_rank", optional=True)
        check_positive(self, "gamma", optional=True)
        check_positive(self, "alpha")
        check_positive(self, "shrinkage", maximum=1)
        if not callable(self.kernel):
            check_option(self, "kernel", KERNELS)

    def _checked_priors(self, counts: np.ndarray) -> np.ndarray:
        priors = np.asarray(counts if self.priors is None else self.priors, float)
        if priors.shape != counts.shape or not (priors > 0).all():
            raise ValueError(f"priors must be {len(counts)} positive numbers, one for each class.")
        return priors / priors.sum()

    def _fit_kernel_space(self, X: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """Choose landmarks, and return the map from kernel values to orthonormal coordinates."""
        if self.kernel == "precomputed" and X.shape[0] != X.shape[1]:
            raise ValueError(f"A precomputed kernel must be square, and X has shape {X.shape}.")
        self._chosen = choose_evenly(
            labels, self.n_landmarks, check_random_state(self.random_state)
        )
        self._centre = 0.0 if callable(self.kernel) else X.mean(axis=0)
        self._gamma = self.gamma or 0.5 / (X.var(axis=0).sum() or 1.0)
        if self.kernel != "precomputed":
            self._landmarks = X[self._chosen] - self._centre
        return orthonormal_basis(self._kernel(X[self._chosen]))

    def _kernel(self, X: np.ndarray) -> np.ndarray:
        if self.kernel == "precomputed":
            return X[:, self._chosen]
        if self.kernel == "rbf":
            return rbf(X - self._centre, self._landmarks, gamma=self._gamma)
        coef0 = float(self.kernel != "sigmoid") if self.coef0 is None else self.coef0
        named = {"gamma": self._gamma, "degree": self.degree, "coef0": coef0, "filter_params": True}
        options = {} if callable(self.kernel) else named
        return pairwise_kernels(X - self._centre, self._landmarks, self.kernel, **options)

    def _kernel_times(self, X: np.ndarray, matrix: np.ndarray) -> np.ndarray:
        product = np.empty((len(X), matrix.shape[1]))
        for rows, out in zip(*(in_batches(a, _ROWS_PER_BATCH) for a in (X, product)), strict=True):
            np.matmul(self._kernel(rows), matrix, out=out)
        return product

    def _whitening(self, classes: list[np.ndarray], means: np.ndarray) -> np.ndarray:
        """A matrix that turns the regularised within-class scatter into the identity."""
        weighted = np.vstack(classes)
        counts = [len(members) for members in classes]
        weighted *= np.repeat(np.sqrt(self.priors_ / counts), counts)[:, None]
        within = weighted.T @ weighted
        total_variance = np.trace(within) + self.priors_ @ (means**2).sum(axis=1)
        within.flat[:: len(within) + 1] += self.alpha * (total_variance or 1.0) / len(weighted)
        return inverse_cholesky(within)

    def _fit_gaussians(self, classes: list[np.ndarray]) -> None:
        """Class covariances in the projection. Small classes stay near the pooled one."""
        size = classes[0].shape[1]
        covariances = np.array([members.T @ members / len(members) for members in classes])
        deviations = covariances - np.tensordot(self.priors_, covariances, 1)
        trust = np.array([(len(members) - 1) / (len(members) + size) for members in classes])
        values, vectors = np.linalg.eigh(np.eye(size) + trust[:, None, None] * deviations)
        self._class_whitening = vectors / np.sqrt(values)[:, None, :]
        self._class_offsets = np.log(self.priors_) - 0.5 * np.log(values).sum(axis=1)

    def _project(self, X: ArrayLike) -> np.ndarray:
        check_fitted(self, "means_")
        X = validate_queries(self, X)
        return self._kernel_times(X, self._dual) - self._offset

    def _log_posteriors(self, X: ArrayLike) -> np.ndarray:
        projected = self._project(X)
        distances = [
            (((projected - mean) @ whitening) ** 2).sum(axis=1)
            for mean, whitening in zip(self.means_, self._class_whitening, strict=True)
        ]
        return self._class_offsets - 0.5 * np.column_stack(distances)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        return tags
