"""Whether a clip is of any trained class, from its ridge scores."""

import math

import numpy as np
from scipy.special import expit

_SECOND_SHARE = 0.5  # A clip that two trained classes share is still no stranger.
# The threshold follows the held-out scores, which come from a third fewer clips. Easy training
# clips must not make it refuse the field's, least of all with few classes to share a score.
_OVER_HELD_OUT, _LOWEST, _HIGHEST_BY_CLASSES = 1.6, 0.25, ((2, 5), (0.52, 0.66))
# A clip that rises no further above its noise segment needs that much more evidence.
_BACKGROUND_DB, _BACKGROUND_PENALTY = 3.0, 0.3
_PRESENCE_WIDTH, _TRUST_WIDTH = 0.07, 0.05
# A clip just under the threshold mostly has the right label, and the more classes there are, the
# more doubt the softmax shows by itself.
_TRUST_MARGIN = 0.065


def evidence_lead(scores: np.ndarray, low_score: float, excess_db: np.ndarray) -> np.ndarray:
    """How far each clip is above the threshold. `excess_db` is minus infinity for silence."""
    n_classes, ordered = scores.shape[1], np.sort(scores, axis=1)
    evidence = ordered[:, -1] + (_SECOND_SHARE * ordered[:, -2] if n_classes > 1 else 0)
    highest = float(np.interp(n_classes, *_HIGHEST_BY_CLASSES))
    lead = evidence - min(max(_OVER_HELD_OUT * low_score, _LOWEST), highest)
    lead -= _BACKGROUND_PENALTY * expit(_BACKGROUND_DB - excess_db)
    lead[excess_db == -np.inf] = -np.inf
    return lead


def presence_of(lead: np.ndarray) -> np.ndarray:
    return expit(lead / _PRESENCE_WIDTH)


def doubted(probabilities: np.ndarray, lead: np.ndarray) -> np.ndarray:
    """With what is not trusted shared out evenly. A trace of trust keeps the classes' order."""
    n_classes = probabilities.shape[1]
    margin = _TRUST_MARGIN * math.log2(n_classes)
    trust = np.maximum(expit((lead + margin) / _TRUST_WIDTH), 1e-6)[:, None]
    return trust * probabilities + (1 - trust) / n_classes
