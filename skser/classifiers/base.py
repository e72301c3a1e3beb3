"""What all classifiers share."""

import math

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.multiclass import check_classification_targets


def encode_labels(estimator: BaseEstimator, y: np.ndarray, min_classes: int = 2) -> np.ndarray:
    """Set `classes_`, and return each label's index in it."""
    if y.dtype == object and (
        missing := [
            i for i, v in enumerate(y) if v is None or (isinstance(v, float) and math.isnan(v))
        ]
    ):
        raise ValueError(f"Sample {missing[0]} has no label. Fill it in, or remove the sample.")
    # Twice over, or scikit-learn warns that one sample a class looks like regression.
    check_classification_targets(np.concatenate([y, y]))
    estimator.classes_, codes = np.unique(y, return_inverse=True)
    if len(estimator.classes_) < min_classes:
        raise ValueError(
            f"{type(estimator).__name__} needs at least {min_classes} classes, and y has 1 class."
        )
    return codes


def best_labels(scores: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """The class of highest score in each row of (n_samples, n_classes). Ties go to the first."""
    return classes[scores.argmax(axis=1)]


def as_decision(scores: np.ndarray) -> np.ndarray:
    """scikit-learn's form of class scores: for two classes, the second's lead over the first."""
    return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores


def choose_evenly(labels: np.ndarray, count: int, random: np.random.RandomState) -> np.ndarray:
    """Sorted indices of at most `count` random samples, taken from each class in turn."""
    order = random.permutation(len(labels))
    order = order[np.argsort(labels[order], kind="stable")]
    turn = np.arange(len(labels)) - np.searchsorted(labels[order], labels[order])
    return np.sort(order[np.argsort(turn, kind="stable")[:count]])
