"""How far to vary a class's sounds in training scenes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np


class Variety(NamedTuple):
    """Standard deviations: of the shift in bands, and of the log of the speed."""

    shift: float
    stretch: float


_USUAL, _LEAST, _MOST = Variety(0.45, 0.1), Variety(0.3, 0.06), Variety(0.9, 0.18)
_SHARE_OF_SPREAD = Variety(0.33, 0.5)
# A few sounds tell little of their class's variety, so the usual one counts for this many.
_USUAL_WEIGHT = 2


def variety_of(amplitudes: Sequence[np.ndarray], n_classes: int) -> Variety:
    """Sounds that differ in pitch and length will do so again. Alike ones must stay alike.

    The more classes there are, the less that counts, since one would be varied into the next.
    """
    traits = [(_centre_band(amplitude), np.log(len(amplitude))) for amplitude in amplitudes]
    squares = len(traits) * np.var(traits, axis=0) * np.square(_SHARE_OF_SPREAD)
    variance = (squares + _USUAL_WEIGHT * np.square(_USUAL)) / (len(traits) - 1 + _USUAL_WEIGHT)
    own = np.sqrt(variance).clip(_LEAST, _MOST)
    return Variety(*np.average([own, _USUAL], axis=0, weights=[1, n_classes - 1]).tolist())


def _centre_band(amplitude: np.ndarray) -> float:
    spectrum = np.linalg.norm(amplitude, axis=0)
    return float(spectrum @ np.arange(len(spectrum)) / max(spectrum.sum(), 1e-20))
