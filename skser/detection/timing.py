"""A detector's scale of time, which follows the length of its sounds."""

from typing import NamedTuple

import numpy as np

from skser.detection.material import LONGEST_EVENT, Material
from skser.numerics.texture.margins import zone_levels

_STEPS_PER_SOUND, _LONGEST_STEP = 16, 8
_LONGEST_HORIZON = 480  # With the networks' look ahead, an event is then known within 5 s.
_WIDEST_COLLAR = 40
_STEADY_BLOCK, _STEADY_RATIO = 40, 3.0


class Timing(NamedTuple):
    """All in frames, except `lasting`: the classes whose sounds can go on and on."""

    step: int
    longest: int  # Of a proposal.
    collar: int  # Within which an onset is right.
    lasting: tuple[int, ...]

    @property
    def horizon(self) -> int:
        """How long a candidate waits for rivals."""
        return min(self.longest, _LONGEST_HORIZON)

    @classmethod
    def of(cls, material: Material) -> "Timing":
        lengths = np.array([len(sound.amplitude) for sound in material.sounds])
        labels = np.array([sound.label for sound in material.sounds])
        usual = float(np.median(lengths))
        step = int(np.clip(round(usual / _STEPS_PER_SOUND), 1, _LONGEST_STEP))
        longest = int(np.clip(1.5 * lengths.max(), 40 * step, LONGEST_EVENT)) // step * step
        lasts = [
            len(s.amplitude) > LONGEST_EVENT or _is_steady(s.amplitude) for s in material.sounds
        ]
        shares = np.bincount(labels, lasts) / np.maximum(np.bincount(labels), 1)
        lasting = tuple(np.flatnonzero(shares >= 0.4).tolist())
        return cls(step, longest, int(np.clip(usual / 2, 4, _WIDEST_COLLAR)), lasting)


def _is_steady(amplitude: np.ndarray) -> bool:
    """Whether a sound keeps its level for most of a second or more, as if cut from a longer one."""
    levels = zone_levels(np.square(amplitude), _STEADY_BLOCK).sum(axis=1)
    return bool(len(levels) >= 4 and levels.max() < _STEADY_RATIO * levels.min())
