"""What a detector learns from: single sounds, annotated pieces of recordings, and noise."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy.ndimage import uniform_filter

N_FOLDS = 4
LONGEST_EVENT = 800
"""Frames. A longer sound is found window by window."""

MOST_SOUNDS, _LONGEST_SOUND = 2000, 1200
_MOST_MARGIN_FRAMES = 24_000


class Sound(NamedTuple):
    amplitude: np.ndarray  # (n_frames, n_bands), from its onset to its offset.
    label: int
    fold: int


class Scene(NamedTuple):
    power: np.ndarray
    events: np.ndarray  # (n_events, 3): start frame, stop frame and class.
    fold: int
    strangers: np.ndarray = np.zeros((0, 3), int)  # Like events, but of no class.


@dataclass(frozen=True)
class Material:
    """Sounds of different folds never meet in a scene, so scores can be held out."""

    n_classes: int
    sounds: list[Sound]
    site: list[np.ndarray]
    pieces: list[Scene] = field(default_factory=list)
    alarms: list[np.ndarray] = field(default_factory=list)  # Stretches of noise that fooled it.


def cleaned(power: np.ndarray, background: np.ndarray | None) -> np.ndarray:
    """The amplitude, turned down wherever the sound does not stand clear of its background."""
    amplitude = np.sqrt(power[:_LONGEST_SOUND])
    if background is not None:
        rise = uniform_filter(np.minimum(power[:_LONGEST_SOUND] / background, 1e6), (5, 3))
        amplitude *= np.clip(1 - 1.5 / np.maximum(rise, 1), 0.05, 1)
    return amplitude


def joined(stretches: list[np.ndarray]) -> list[np.ndarray]:
    """Stretches of background as one noise at one level, or none if they are silent."""
    levels = [np.median(stretch.sum(axis=1)) for stretch in stretches]
    share = max(_MOST_MARGIN_FRAMES // max(len(stretches), 1), 100)
    parts = [
        part[:share] / level for part, level in zip(stretches, levels, strict=True) if level > 1e-14
    ]
    return [np.concatenate(parts)] if parts else []
