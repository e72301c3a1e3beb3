"""Whether a clip is of any trained class, from its ridge scores."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from skser.persistence.state import State

# A class's threshold follows its held-out scores. Easy training clips must not make it refuse the
# field's, least of all with few classes to share a score.
_OF_USUAL, _LOWEST, _HIGHEST_BY_CLASSES = 0.6, 0.15, ((2, 5), (0.62, 0.7))
# With very few classes one of them takes all of a stranger's score, and with many one is near it.
_OFFSET_BY_LOG_CLASSES = np.log([1, 4, 20]), (0.18, 0.125, 0.173)
_LOWEST_SHARE = 0.25  # Far from the training sounds the ridge overshoots, both up and down.
_BEST_VIEW_SHARE = 1  # A cut can lose a true sound's faint parts, so either view may vouch for it.
# A clip that rises no further above its noise segment needs that much more evidence.
_BACKGROUND_DB, _BACKGROUND_PENALTY = 3.0, 0.3
_PRESENCE_WIDTH, _TRUST_WIDTH = 0.07, 0.05
# A clip just under the threshold mostly has the right label, and the more classes there are, the
# more doubt the softmax shows by itself.
_TRUST_MARGIN = 0.065


class OpenSet(NamedTuple):
    """A clip's top score must reach its class's threshold.

    It gets `shares` of the second score, of the lowest, and of what the best view adds to the top.
    """

    thresholds: np.ndarray
    shares: np.ndarray

    @classmethod
    def of(cls, usual_scores: np.ndarray, sizes: np.ndarray) -> "OpenSet":
        """From the mean held-out score of each class's own samples, and their number."""
        highest = np.interp(len(usual_scores), *_HIGHEST_BY_CLASSES)
        offset = np.interp(math.log(len(sizes)), *_OFFSET_BY_LOG_CLASSES)
        # A few samples show little of how a class varies, so both parts are lower for them.
        thresholds = sizes * (_OF_USUAL * usual_scores / (sizes + 0.5) + offset / (sizes + 1))
        return cls(
            thresholds.clip(_LOWEST, highest), np.array([0, _LOWEST_SHARE, _BEST_VIEW_SHARE])
        )

    @classmethod
    def from_state(cls, state: State, n_classes: int) -> "OpenSet":
        return cls(state.array("thresholds", n_classes), state.array("shares", 3))

    def lead(self, views: np.ndarray, excess_db: np.ndarray) -> np.ndarray:
        """How far each clip is above its threshold, from scores of (n_clips, n_views, n_classes).

        `excess_db` is minus infinity for silence.
        """
        scores = views.mean(axis=1)
        ordered, labels = np.sort(scores, axis=1), scores.argmax(axis=1)
        top, best_view = ordered[:, -1], views[np.arange(len(views)), :, labels].max(axis=1)
        lead = top + self.shares[2] * (best_view - top) - self.thresholds[labels]
        if scores.shape[1] > 1:
            lead += self.shares[0] * ordered[:, -2] + self.shares[1] * ordered[:, 0]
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
