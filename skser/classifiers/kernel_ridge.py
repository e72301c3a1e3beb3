"""A kernel ridge classifier with calibrated probabilities."""

from operator import attrgetter

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_consistent_length, check_random_state

from skser.classifiers.base import as_decision, best_labels, choose_evenly, encode_labels
from skser.fitting import unfitted_on_failure
from skser.numerics.learning.calibration import fit_softmax, softmax
from skser.numerics.learning.folds import dealt_folds
from skser.numerics.learning.kernel_machine import KernelMachine, fit_kernel_machine
from skser.numerics.learning.landmarks import cluster_centres
from skser.numerics.learning.projection import with_projection
from skser.numerics.learning.scaling import kernel_scaling
from skser.parameters import Seed, check_counts, check_positive
from skser.persistence.state import State, class_settings, parameter_settings
from skser.validation import check_fitted, validate_queries, validate_training

_N_FOLDS = 3
_CALIBRATION_ROWS = 3000
_OUTLIER_WEIGHT, _OUTLIER_LANDMARK_SHARE = 2, 0.14
_RIVAL_GAIN = 0.28
_NEW_AGAINST_COPY = 0.52  # A new sample's score, over that of a copy of a class's only sample.


class CalibratedKernelRidge(ClassifierMixin, BaseEstimator):
    """One-against-all RBF kernel ridge on standardised features, with a softmax on top.

    Classes weigh equally, whatever their sizes. The softmax's one temperature is fitted on
    held-out scores from three inner folds, so `predict` is always the most probable class. So is
    a gain on the scores of small classes, which otherwise lose their new samples to large ones.

    Parameters
    ----------
    alpha : float
        The ridge penalty, against a weight of 1 for each group.
    gamma : float
        The kernel is `exp(-gamma * d)`, with squared distances `d` scaled to a mean of 1.
    relevance : float
        Each feature weighs its Fisher ratio to this power. With 0, all weigh the same. Otherwise
        values are also held to three deviations from the mean.
    n_components : int, optional
        If set, the kernel sees only that many directions of the features, with less weight on
        those in which a class varies.
    n_landmarks : int
        The points that the model is built on: centres of clusters, as many in each class.
    random_state : int, RandomState or None
        Chooses the landmarks and the inner folds.
    n_jobs : int, optional
        Threads for `fit`.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    mean_, scale_ : ndarray of shape (n_features,)
        A sample is `(x - mean_) / scale_` in the kernel, before any projection.
    landmarks_ : ndarray of shape (n_landmarks, n_features or n_components)
    landmark_squares_ : ndarray of shape (n_landmarks,)
    dual_coef_ : ndarray of shape (n_landmarks, n_classes)
    intercept_ : ndarray of shape (n_classes,)
    sharpness_ : float
        One over the temperature.
    usual_scores_ : ndarray of shape (n_classes,)
        The mean held-out score of each class's own samples.
    """

    mean_ = property(attrgetter("machine_.scaling.mean"))
    scale_ = property(attrgetter("machine_.scaling.scale"))
    landmarks_ = property(attrgetter("machine_.landmarks"))
    landmark_squares_ = property(attrgetter("machine_.landmark_squares"))
    dual_coef_ = property(attrgetter("machine_.dual_coef"))
    intercept_ = property(attrgetter("machine_.intercept"))

    def __init__(
        self,
        alpha: float = 0.01,
        *,
        gamma: float = 1.0,
        relevance: float = 0.0,
        n_components: int | None = None,
        n_landmarks: int = 1000,
        random_state: Seed = 0,
        n_jobs: int | None = None,
    ):
        self.alpha = alpha
        self.gamma = gamma
        self.relevance = relevance
        self.n_components = n_components
        self.n_landmarks = n_landmarks
        self.random_state = random_state
        self.n_jobs = n_jobs

    @unfitted_on_failure
    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        outliers: np.ndarray | None = None,
        emphasis: ArrayLike | None = None,
    ) -> "CalibratedKernelRidge":
        """Fit. Rows of one group, such as a clip and its copies, stay in one inner fold.

        `outliers` are more rows, of no class, which learn to score 0. With them one class will do.
        `emphasis` is each row's weight, above 0, against the other rows of its class.
        """
        check_positive(self, "alpha", "gamma")
        check_positive(self, "relevance", allow_zero=True)
        check_counts(self, "n_landmarks")
        check_counts(self, "n_components", optional=True)
        X, y = validate_training(self, X, y, (np.float64, np.float32))
        check_consistent_length(y, groups, emphasis)
        labels = encode_labels(self, y, min_classes=2 if outliers is None else 1)
        random = check_random_state(self.random_state)
        groups = np.arange(len(y)) if groups is None else groups
        folds, sizes = _inner_folds(labels, groups, random)
        scaling = kernel_scaling(X, labels, self.gamma, self.relevance, sizes.sum())
        if self.n_components:
            scaling = with_projection(scaling, X, labels, self.n_components, sizes.sum())
        weights = sizes.mean() * _shares_of_class(labels, emphasis)
        others = X[:0] if outliers is None else validate_queries(self, outliers, (X.dtype.type,))
        rows = scaling.apply_to_all([X, others], self.n_jobs)
        row_labels = np.r_[labels, np.full(len(others), -1)]
        n_others = min(len(others), int(_OUTLIER_LANDMARK_SHARE * self.n_landmarks))
        seeds = np.r_[
            choose_evenly(labels, self.n_landmarks - n_others, random),
            len(X) + random.permutation(len(others))[:n_others],
        ]
        held_out = choose_evenly(labels, max(_CALIBRATION_ROWS, len(sizes)), random)
        machine, scores = fit_kernel_machine(
            rows,
            row_labels[:, None] == np.arange(len(sizes)),
            np.r_[weights, np.full(len(others), _OUTLIER_WEIGHT * weights.mean())],
            np.r_[folds, np.arange(len(others)) * _N_FOLDS // max(len(others), 1)],
            cluster_centres(rows, row_labels, seeds, self.n_jobs),
            scaling,
            self.alpha,
            held_out,
            self.n_jobs,
        )
        self._calibrate(machine, scores, labels[held_out], sizes)
        return self

    def class_scores(self, X: ArrayLike) -> np.ndarray:
        """(n_samples, n_classes): near 1 for a typical member of a class, and near 0 for others."""
        check_fitted(self, "sharpness_")
        return self.machine_.scores(validate_queries(self, X, (np.float64, np.float32)))

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """The `class_scores`; for two classes, the second's lead over the first."""
        return as_decision(self.class_scores(X))

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Calibrated class probabilities."""
        scores = self.class_scores(X)
        return softmax(self.sharpness_ * scores)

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
        return State(settings, self.machine_.arrays() | {"usual_scores": self.usual_scores_})

    @classmethod
    def from_state(cls, state: State) -> "CalibratedKernelRidge":
        """A fitted model. A state whose parts do not fit together raises `ValueError`."""
        model = cls()
        model.set_params(**state.parameters_for(model.get_params()))
        model.classes_ = state.classes()
        model.machine_ = KernelMachine.from_state(state, None, len(model.classes_))
        model.n_features_in_ = len(model.mean_)
        model.sharpness_ = float(state.positive_number("sharpness"))
        model.usual_scores_ = state.array("usual_scores", len(model.classes_))
        if "feature_names" in state.settings:
            model.feature_names_in_ = np.array(state.settings["feature_names"], object)
        return model

    def _calibrate(
        self, machine: KernelMachine, scores: np.ndarray, labels: np.ndarray, sizes: np.ndarray
    ) -> None:
        """Fit to the held-out `scores` of rows with these `labels`."""
        alone = np.flatnonzero(sizes[labels] == 1)
        scores[alone] = _as_if_new(scores[alone], labels[alone])
        self.sharpness_, gains = fit_softmax(scores, labels, sizes)
        own = scores[np.arange(len(labels)), labels]
        self.usual_scores_ = gains * np.bincount(labels, own) / np.bincount(labels)
        self.machine_ = machine.times(gains)


def _inner_folds(
    labels: np.ndarray, groups: ArrayLike, random: np.random.RandomState
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's fold, dealing each class's groups out in turn, and each class's number of groups.

    A class's only group cannot be held out, so its rows are dealt out instead.
    """
    _, first_rows, group_of_row = np.unique(groups, return_index=True, return_inverse=True)
    folds = dealt_folds(labels[first_rows], _N_FOLDS, random)[group_of_row]
    sizes = np.bincount(np.unique(labels * len(first_rows) + group_of_row) // len(first_rows))
    alone = np.flatnonzero(sizes[labels] == 1)
    folds[alone] = np.arange(len(alone)) % _N_FOLDS
    return folds, sizes


def _shares_of_class(labels: np.ndarray, emphasis: ArrayLike | None) -> np.ndarray:
    """Weights that sum to 1 in each class."""
    weights = np.ones(len(labels)) if emphasis is None else np.asarray(emphasis, float)
    if weights.ndim != 1 or not (np.isfinite(weights) & (weights > 0)).all():
        raise ValueError("emphasis must hold one finite number above 0 for each row.")
    return weights / np.bincount(labels, weights)[labels]


def _as_if_new(scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Held-out copies' scores as new samples get them: less for their class, more for its rival."""
    rows, scores = np.arange(len(labels)), scores.copy()
    own = scores[rows, labels]
    kept = own * _NEW_AGAINST_COPY * np.linspace(0.1, 1.8, 7)[rows % 7]
    scores[rows, labels] = -np.inf
    scores[rows, scores.argmax(axis=1)] += _RIVAL_GAIN * (own - kept)
    scores[rows, labels] = kept
    return scores
