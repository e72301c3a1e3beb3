"""HKWDA followed by sparse representation classification."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_matrix
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags

from skser.classifiers.hkwda import HKWDA
from skser.classifiers.sparse_representation import SparseRepresentationClassifier
from skser.fitting import unfitted_on_failure
from skser.parameters import Seed, check_positive
from skser.validation import check_fitted, validate_queries, validate_training


class KernelWeightedFisherSRC(ClassifierMixin, BaseEstimator):
    """Kernel weighted Fisher sparse analysis: `HKWDA`, then `SparseRepresentationClassifier`.

    Parameters
    ----------
    n_components, kernel, gamma, degree, coef0, shrinkage, weighted, n_landmarks
        As in `HKWDA`.
    ridge : float
        `HKWDA`'s `alpha`.
    alpha, dictionary_size, lift, tol, max_iter, n_jobs
        As in `SparseRepresentationClassifier`.
    random_state : int, RandomState or None

    Attributes
    ----------
    hkwda_ : HKWDA
    src_ : SparseRepresentationClassifier

    References
    ----------
    Chin, Chen and Wang, "Kernel weighted Fisher sparse analysis on multiple maps for audio event
    recognition".
    """

    def __init__(
        self,
        n_components: int | None = None,
        *,
        kernel: str | Callable[..., float] = "rbf",
        gamma: float | None = None,
        degree: int = 3,
        coef0: float | None = None,
        ridge: float = 0.2,
        shrinkage: float = 0.8,
        weighted: bool = True,
        n_landmarks: int = 1000,
        alpha: float = 0.3,
        dictionary_size: float | None = None,
        lift: float = 1.0,
        tol: float = 1e-6,
        max_iter: int = 10_000,
        random_state: Seed = 0,
        n_jobs: int | None = None,
    ):
        self.n_components = n_components
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.ridge = ridge
        self.shrinkage = shrinkage
        self.weighted = weighted
        self.n_landmarks = n_landmarks
        self.alpha = alpha
        self.dictionary_size = dictionary_size
        self.lift = lift
        self.tol = tol
        self.max_iter = max_iter
        self.random_state = random_state
        self.n_jobs = n_jobs

    @unfitted_on_failure
    def fit(self, X: ArrayLike, y: ArrayLike) -> "KernelWeightedFisherSRC":
        """Learn the projection, and build the dictionary in it."""
        check_positive(self, "ridge")
        X, y = validate_training(self, X, y)
        self.hkwda_ = self._part(HKWDA()).set_params(alpha=self.ridge)
        self.hkwda_.set_output(transform="default")
        self.src_ = self._part(SparseRepresentationClassifier())
        self.src_.fit(self.hkwda_.fit_transform(X, y), y)
        self.classes_, self.n_iter_ = self.src_.classes_, self.src_.n_iter_
        return self

    def sparse_codes(self, X: ArrayLike) -> csr_matrix:
        """The l1 codes, a sparse matrix of shape (n_queries, n_atoms)."""
        projected = self._project(X)
        return self.src_.sparse_codes(projected)

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Minus the class residuals; for two classes, the first residual minus the second."""
        projected = self._project(X)
        return self.src_.decision_function(projected)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The class of least residual."""
        projected = self._project(X)
        return self.src_.predict(projected)

    def _part(self, estimator: BaseEstimator) -> BaseEstimator:
        shared = estimator.get_params().keys() & self.get_params(deep=False).keys()
        return estimator.set_params(**{name: getattr(self, name) for name in shared})

    def _project(self, X: ArrayLike) -> np.ndarray:
        check_fitted(self, "n_iter_")
        X = validate_queries(self, X)
        return self.hkwda_.transform(X)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        return tags
