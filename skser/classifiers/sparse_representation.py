"""Sparse representation classification."""

import numbers
import warnings
from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_matrix, vstack
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state

from skser.classifiers.base import as_decision, best_labels, choose_evenly, encode_labels
from skser.fitting import unfitted_on_failure
from skser.numerics.maps.lasso import Lasso
from skser.parallel import Result, in_batches, parallel_map
from skser.parameters import Seed, check_counts, check_positive
from skser.validation import check_fitted, validate_queries, validate_training

_QUERIES_PER_TASK = 64


class SparseRepresentationClassifier(ClassifierMixin, BaseEstimator):
    """Codes a query as a sparse sum of training samples, and picks the class that explains it best.

    Samples and queries are scaled to unit norm. The code `x` of a query `y` minimises
    `0.5 * |y - x @ dictionary_|^2 + alpha * |x|_1`, and a class's residual is what remains of `y`
    with only that class's coefficients.

    Parameters
    ----------
    alpha : float
        The l1 penalty, at most 0.99: at 1 all codes are zero.
    dictionary_size : int or float, optional
        The number or share of training samples kept, evenly from the classes. By default all.
    lift : float
        Samples get one more, constant, coordinate: `lift` times their typical norm. Without it,
        scaling to unit norm leaves too little in few dimensions, and a class can explain its
        opposite with negative coefficients. 0 adds no coordinate.
    tol : float
        Codes meet the optimality conditions to within `tol * alpha`.
    max_iter : int
        Active-set steps for one query, after which a `ConvergenceWarning` is given.
    random_state : int, RandomState or None
        Chooses the samples of a smaller dictionary.
    n_jobs : int, optional

    Attributes
    ----------
    dictionary_ : ndarray of shape (n_atoms, n_features), one column more if lifted
    atom_indices_ : ndarray of shape (n_atoms,)
        The training sample behind each atom.
    """

    def __init__(
        self,
        alpha: float = 0.05,
        *,
        dictionary_size: float | None = None,
        lift: float = 1.0,
        tol: float = 1e-6,
        max_iter: int = 10_000,
        random_state: Seed = 0,
        n_jobs: int | None = None,
    ):
        self.alpha = alpha
        self.dictionary_size = dictionary_size
        self.lift = lift
        self.tol = tol
        self.max_iter = max_iter
        self.random_state = random_state
        self.n_jobs = n_jobs

    @unfitted_on_failure
    def fit(self, X: ArrayLike, y: ArrayLike) -> "SparseRepresentationClassifier":
        """Build the dictionary."""
        check_positive(self, "alpha", "tol", maximum=0.99)
        check_positive(self, "lift", allow_zero=True)
        check_counts(self, "max_iter")
        X, y = validate_training(self, X, y)
        labels = encode_labels(self, y)
        self._constant = self.lift * np.sqrt((X**2).sum(axis=1).mean())
        random = check_random_state(self.random_state)
        self.atom_indices_ = choose_evenly(labels, self._n_atoms(len(X)), random)
        self.dictionary_ = self._on_sphere(X[self.atom_indices_])
        self._lasso = Lasso(self.dictionary_)
        self._atom_labels = labels[self.atom_indices_]
        self.n_iter_ = 1  # scikit-learn expects it beside `max_iter`; the solver runs in `predict`.
        return self

    def sparse_codes(self, X: ArrayLike) -> csr_matrix:
        """The l1 codes, a sparse matrix of shape (n_queries, n_atoms)."""
        return vstack(self._solve(X, self._as_codes), format="csr")

    def residuals(self, X: ArrayLike) -> np.ndarray:
        """The norm of each class's residual, (n_queries, n_classes)."""
        return np.vstack(self._solve(X, self._as_residuals))

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Minus the residuals; for two classes, the first residual minus the second."""
        return as_decision(-self.residuals(X))

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The class of least residual."""
        return best_labels(-self.residuals(X), self.classes_)

    def _n_atoms(self, n_samples: int) -> int:
        if self.dictionary_size is None:
            return n_samples
        if isinstance(self.dictionary_size, numbers.Integral):
            check_counts(self, "dictionary_size", minimum=len(self.classes_))
            return int(self.dictionary_size)
        check_positive(self, "dictionary_size", maximum=1)
        return max(len(self.classes_), round(self.dictionary_size * n_samples))

    def _on_sphere(self, X: np.ndarray) -> np.ndarray:
        if self._constant:
            X = np.column_stack([X, np.full(len(X), self._constant)])
        norms = np.linalg.norm(X, axis=1, keepdims=True)
        return np.ascontiguousarray(X / np.where(norms > 0, norms, 1))

    def _solve(self, X: ArrayLike, finish: Callable[..., Result]) -> list[Result]:
        """`finish(queries, atom indices, coefficients)` of each batch of queries."""
        check_fitted(self, "n_iter_")
        queries = self._on_sphere(validate_queries(self, X))
        batches = in_batches(queries, _QUERIES_PER_TASK)
        solved = parallel_map(partial(self._batch, finish), batches, self.n_jobs, "batch")
        if n_stopped := sum(count for _, count in solved):
            warnings.warn(
                f"The l1 solver stopped early on {n_stopped} of {len(queries)} queries. Raise "
                "max_iter, tol or alpha.",
                ConvergenceWarning,
                stacklevel=3,
            )
        return [result for result, _ in solved]

    def _batch(self, finish: Callable[..., Result], queries: np.ndarray) -> tuple[Result, int]:
        *code, steps = self._lasso.solve(queries, self.alpha, self.tol, self.max_iter)
        return finish(queries, *code), int((steps > self.max_iter).sum())

    def _as_codes(self, queries: np.ndarray, atoms: np.ndarray, values: np.ndarray) -> csr_matrix:
        used = np.nonzero(values)
        return self._sparse(used[0], atoms[used], values[used], len(queries))

    def _as_residuals(
        self, queries: np.ndarray, atoms: np.ndarray, values: np.ndarray
    ) -> np.ndarray:
        used, n_classes = np.nonzero(values), len(self.classes_)
        rows = used[0] * n_classes + self._atom_labels[atoms[used]]
        codes = self._sparse(rows, atoms[used], values[used], len(queries) * n_classes)
        explained = (codes @ self.dictionary_).reshape(len(queries), n_classes, -1)
        residuals = explained - queries[:, None]
        return np.sqrt(np.einsum("qcf,qcf->qc", residuals, residuals))

    def _sparse(
        self, rows: np.ndarray, atoms: np.ndarray, values: np.ndarray, n_rows: int
    ) -> csr_matrix:
        """SciPy's own conversion from coordinates takes longer than one query's code."""
        order = rows.argsort(kind="stable")
        starts = rows[order].searchsorted(np.arange(n_rows + 1))
        return csr_matrix((values[order], atoms[order], starts), (n_rows, len(self.dictionary_)))
