"""Turning class scores into probabilities."""

import numpy as np
from scipy.optimize import minimize_scalar

_GAIN_POWERS = np.linspace(0, 0.8, 9)


def softmax(logits: np.ndarray) -> np.ndarray:
    """Along each row. SciPy's would add a twentieth to one clip's time."""
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


def fit_softmax(
    scores: np.ndarray, labels: np.ndarray, sizes: np.ndarray
) -> tuple[float, np.ndarray]:
    """The sharpness and class gains for which `softmax(sharpness * gains * scores)` is best.

    `scores` are held out, and `sizes` counts each class's independent samples. A gain is a power
    of how much smaller its class is than the usual sample's, so equal classes all get 1. Classes
    weigh equally in the log loss. As in Platt's method, labels are softened by what so few samples
    cannot show, so the sharpness stays finite when they are all classified rightly.
    """
    doubt = 1 / (sizes.sum() + 2)
    weights = 1 / np.bincount(labels)[labels]
    weights /= weights.sum()
    smallness = np.maximum(np.average(sizes, weights=sizes) / sizes, 1)

    def loss(sharpness: float, gained: np.ndarray) -> float:
        logits = np.float32(sharpness) * (gained - gained.max(axis=1, keepdims=True))
        right = (1 - doubt) * logits[np.arange(len(labels)), labels] + doubt * logits.mean(axis=1)
        return float(weights @ (np.log(np.exp(logits.clip(-60)).sum(axis=1)) - right))

    def best_sharpness(gained: np.ndarray) -> float:
        options = {"bounds": (-1, 5), "method": "bounded", "options": {"xatol": 0.01}}
        return float(np.exp(minimize_scalar(lambda x: loss(np.exp(x), gained), **options).x))

    scores = scores.astype(np.float32)
    sharpness = best_sharpness(scores)
    if smallness.max() < 1.2:
        return sharpness, np.ones(len(sizes), np.float32)
    choices = (smallness ** _GAIN_POWERS[:, None]).astype(np.float32)
    gains = min(choices, key=lambda gains: loss(sharpness, scores * gains))
    return best_sharpness(scores * gains), gains
