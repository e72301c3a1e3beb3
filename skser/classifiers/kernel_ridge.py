"""A kernel ridge classifier with calibrated probabilities."""

from itertools import chain

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_consistent_length, check_random_state

from skser.classifiers.base import as_decision, best_labels, choose_evenly, encode_labels
from skser.fitting import unfitted_on_failure
from skser.numerics.learning.kernel_space import rbf, squared_norms
from skser.numerics.learning.ridge import RidgeProblem, fit_sharpness
from skser.parallel import in_batches, parallel_batches, parallel_map, single_threaded_blas
from skser.parameters import Seed, check_counts, check_positive
from skser.persistence.state import State, class_settings, parameter_settings
from skser.validation import check_fitted, validate_queries, validate_training

_N_FOLDS = 3
_ROWS_PER_BATCH = 2048
_CALIBRATION_ROWS_PER_FOLD = 1000
_EQUATIONS_PER_JOB = 4  # Held at once, each a matrix of n_landmarks squared.


class CalibratedKernelRidge(ClassifierMixin, BaseEstimator):
    """One-against-all RBF kernel ridge on standardised features, with a softmax on top.

    Classes weigh equally, whatever their sizes. The softmax's one temperature is fitted on
    held-out scores from three inner folds, so `predict` is always the most probable class.

    Parameters
    ----------
    alpha : float
        The ridge penalty, against a weight of 1 for each group.
    gamma : float
        The kernel is `exp(-gamma * d)`, with squared distances `d` scaled to a mean of 1.
    n_landmarks : int
        The training samples that the model is built on, drawn evenly from the classes.
    random_state : int, RandomState or None
        Chooses the landmarks and the inner folds.
    n_jobs : int, optional
        Threads for `fit`.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    mean_, scale_ : ndarray of shape (n_features,)
        A sample is `(x - mean_) / scale_` in the kernel.
    landmarks_ : ndarray of shape (n_landmarks, n_features)
    landmark_squares_ : ndarray of shape (n_landmarks,)
    dual_coef_ : ndarray of shape (n_landmarks, n_classes)
    intercept_ : ndarray of shape (n_classes,)
    sharpness_ : float
        One over the temperature.
    """

    def __init__(
        self,
        alpha: float = 0.01,
        *,
        gamma: float = 1.0,
        n_landmarks: int = 1000,
        random_state: Seed = 0,
        n_jobs: int | None = None,
    ):
        self.alpha = alpha
        self.gamma = gamma
        self.n_landmarks = n_landmarks
        self.random_state = random_state
        self.n_jobs = n_jobs

    @unfitted_on_failure
    def fit(
        self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None
    ) -> "CalibratedKernelRidge":
        """Fit. Rows of one group, such as a clip and its copies, stay in one inner fold."""
        check_positive(self, "alpha", "gamma")
        check_counts(self, "n_landmarks")
        X, y = validate_training(self, X, y, (np.float64, np.float32))
        check_consistent_length(y, groups)
        labels = encode_labels(self, y)
        random = check_random_state(self.random_state)
        groups = np.arange(len(y)) if groups is None else groups
        folds, n_groups = _inner_folds(labels, groups, random)
        self._fit_scaling(X)
        chosen = choose_evenly(labels, self.n_landmarks, random)
        self.landmarks_ = self._scaled(X[chosen]).astype(float)
        self.landmark_squares_ = squared_norms(self.landmarks_)
        with single_threaded_blas():
            problem = RidgeProblem(self.landmarks_, self.alpha)
        members = [np.flatnonzero(folds == fold) for fold in np.unique(folds)]
        weights = (n_groups / len(self.classes_) / np.bincount(labels))[labels]
        parts = self._equations_by_fold(problem, X, labels, weights, members)
        held_out = [random.permutation(rows)[:_CALIBRATION_ROWS_PER_FOLD] for rows in members]

        def solve_without(fold: int | None) -> tuple[np.ndarray, ...]:
            """The solution from all folds or, with one left out, that fold's scores."""
            if fold is None:
                return problem.solve(parts, np.float64)
            others = parts[:fold] + parts[fold + 1 :]
            return (problem.held_out_scores(others, self._scaled(X[held_out[fold]])),)

        left_out = [None, *range(len(parts))]
        solution, *others = parallel_map(solve_without, left_out, self.n_jobs, "solve", local=True)
        self.dual_coef_, self.intercept_ = solution
        scores = [fold_scores for (fold_scores,) in others]
        self.sharpness_ = fit_sharpness(np.vstack(scores), labels[np.hstack(held_out)], n_groups)
        return self

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Ridge scores, near 1 for a typical member of a class and near 0 for other samples."""
        return as_decision(self._scores(X))

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Calibrated class probabilities."""
        scores = self._scores(X)  # SciPy's softmax would add a twentieth to one clip's time.
        odds = np.exp(self.sharpness_ * (scores - scores.max(axis=1, keepdims=True)))
        return odds / odds.sum(axis=1, keepdims=True)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The most probable class."""
        return best_labels(self.predict_proba(X), self.classes_)

    def export_state(self) -> State:
        """Everything that `from_state` needs to predict as this model does."""
        check_fitted(self, "sharpness_")
        settings = {
            **parameter_settings(self.get_params()),
            **class_settings(self.classes_),
            "sharpness": self.sharpness_,
        }
        if hasattr(self, "feature_names_in_"):
            settings["feature_names"] = self.feature_names_in_.tolist()
        arrays = {
            "mean": self.mean_,
            "scale": self.scale_,
            "landmarks": self.landmarks_,
            "dual_coef": self.dual_coef_,
            "intercept": self.intercept_,
        }
        return State(settings, arrays)

    @classmethod
    def from_state(cls, state: State) -> "CalibratedKernelRidge":
        """A fitted model. A state whose parts do not fit together raises `ValueError`."""
        model = cls()
        model.set_params(**state.parameters_for(model.get_params()))
        model.classes_ = state.classes()
        model.landmarks_ = state.array("landmarks", None, None).astype(float, copy=False)
        model.landmark_squares_ = squared_norms(model.landmarks_)
        n_landmarks, model.n_features_in_ = model.landmarks_.shape
        model.mean_ = state.array("mean", model.n_features_in_)
        model.scale_ = state.array("scale", model.n_features_in_)
        if not (model.scale_ > 0).all():
            raise ValueError("its scale is not positive")
        model.dual_coef_ = state.array("dual_coef", n_landmarks, len(model.classes_))
        model.intercept_ = state.array("intercept", len(model.classes_))
        model.sharpness_ = float(state.positive_number("sharpness"))
        if "feature_names" in state.settings:
            model.feature_names_in_ = np.array(state.settings["feature_names"], object)
        return model

    def _fit_scaling(self, X: np.ndarray) -> None:
        self.mean_ = X.mean(axis=0, dtype=np.float64).astype(X.dtype)
        batches = in_batches(X, _ROWS_PER_BATCH)
        squares = sum(np.square(rows - self.mean_).sum(axis=0) for rows in batches)
        deviation = np.sqrt(squares / len(X))
        varies = deviation > 10 * np.finfo(X.dtype).eps * np.abs(self.mean_)
        width = np.sqrt(2 * max(varies.sum(), 1) / self.gamma)
        self.scale_ = (np.where(varies, deviation, 1) * width).astype(X.dtype)

    def _equations_by_fold(
        self,
        problem: RidgeProblem,
        X: np.ndarray,
        labels: np.ndarray,
        weights: np.ndarray,
        members: list[np.ndarray],
    ) -> list[np.ndarray]:
        def equations(batch: tuple[int, np.ndarray]) -> tuple[int, np.ndarray]:
            fold, rows = batch
            one_hot = labels[rows, None] == np.arange(len(self.classes_))
            return fold, problem.equations(self._scaled(X[rows]), one_hot, weights[rows])

        # At least two batches a fold, so that two threads share three folds evenly.
        batches = [
            (fold, batch)
            for fold, rows in enumerate(members)
            for batch in np.array_split(rows, min(len(rows), 2 + len(rows) // _ROWS_PER_BATCH))
        ]
        parts: list[np.ndarray] = []
        done = parallel_batches(
            equations, batches, self.n_jobs, _EQUATIONS_PER_JOB, "batch", local=True
        )
        for fold, part in chain.from_iterable(done):
            if fold < len(parts):
                parts[fold] += part
            else:
                parts.append(part)
        return parts

    def _scaled(self, X: np.ndarray) -> np.ndarray:
        return (X - self.mean_) / self.scale_

    def _scores(self, X: ArrayLike) -> np.ndarray:
        check_fitted(self, "sharpness_")
        X = validate_queries(self, X)  # In float32, rounding would depend on the other rows.
        scores = [
            rbf(self._scaled(rows), self.landmarks_, self.landmark_squares_) @ self.dual_coef_
            for rows in in_batches(X, _ROWS_PER_BATCH)
        ]
        return np.concatenate(scores) + self.intercept_


def _inner_folds(
    labels: np.ndarray, groups: ArrayLike, random: np.random.RandomState
) -> tuple[np.ndarray, int]:
    """Each row's fold, dealing each class's groups out in turn, and the number of groups."""
    _, first_rows, group_of_row = np.unique(groups, return_index=True, return_inverse=True)
    if len(first_rows) < 2:
        raise ValueError("Calibration needs at least two groups, and all rows are in one.")
    order = np.lexsort((random.rand(len(first_rows)), labels[first_rows]))
    return (np.argsort(order) % _N_FOLDS)[group_of_row], len(first_rows)
