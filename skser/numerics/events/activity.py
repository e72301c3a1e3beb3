"""Finding the stretches of a spectrogram that stand out from a changing background."""

import numpy as np
from scipy.ndimage import maximum_filter1d, uniform_filter1d

FRAME_SECONDS = 0.01

# Durations are in frames.
_SMOOTHING = 7
_STEP, _STEPS_PER_SIDE = 10, 60
_BACKGROUND_QUANTILE, _CEILING_QUANTILE = 0.25, 0.99
_ROUGH_DB, _GUARD = 7.5, 30
_BAND_DB, _BAND_SHARE = 13.0, 0.33
_RANGE_DB = 60  # The background never counts as further than this below the loudest moment nearby.
_EDGE_DB = -1.0
_MAX_PAUSE, _MIN_LENGTH = 40, 4


def excess_db(power: np.ndarray) -> np.ndarray:
    """How far each frame rises above what the noise reaches.

    A rough pass finds the gaps between events. They show how far the noise swings above its quiet
    level in each band, so bands with clatter or chatter count for less.
    """
    smooth = uniform_filter1d(power.astype(float), _SMOOTHING, axis=0, mode="nearest").clip(0)
    background = _background(smooth)
    rough = smooth.sum(axis=1) > 10 ** (_ROUGH_DB / 10) * background.sum(axis=1)
    ratio = smooth / background
    # An event under a loud rumble adds little power, and shows in the other bands.
    rough |= (ratio > 10 ** (_BAND_DB / 10)).mean(axis=1) >= _BAND_SHARE
    gaps = ~maximum_filter1d(rough, 2 * _GUARD + 1)
    swing = np.quantile(ratio[gaps], _CEILING_QUANTILE, axis=0).clip(2) if gaps.any() else 2.0
    return 10 * np.log10((ratio / swing).mean(axis=1) + 1e-9)


def active_runs(excess: np.ndarray, threshold_db: float) -> list[tuple[int, int]]:
    """Start and stop frames of the runs that reach `threshold_db`, joined over short pauses."""
    edges = np.flatnonzero(
        np.diff(excess > min(_EDGE_DB, threshold_db), prepend=False, append=False)
    )
    runs: list[tuple[int, int]] = []
    for start, stop in edges.reshape(-1, 2).tolist():
        if runs and start - runs[-1][1] <= _MAX_PAUSE:
            start = runs.pop()[0]
        runs.append((start, stop))
    return [(a, b) for a, b in runs if b - a >= _MIN_LENGTH and excess[a:b].max() >= threshold_db]


def _background(power: np.ndarray) -> np.ndarray:
    """Each band's quiet level just before or just after each frame, whichever is higher.

    One-sided windows follow a step in the background at once, in either direction.
    """
    steps = power[::_STEP]
    padded = np.pad(steps, ((_STEPS_PER_SIDE, _STEPS_PER_SIDE), (0, 0)), mode="symmetric")
    windows = np.lib.stride_tricks.sliding_window_view(padded, _STEPS_PER_SIDE + 1, axis=0)
    quiet = np.sort(windows, axis=2)[..., int(_BACKGROUND_QUANTILE * _STEPS_PER_SIDE)]
    level = np.maximum(quiet[:-_STEPS_PER_SIDE], quiet[_STEPS_PER_SIDE:])
    loudest = maximum_filter1d(steps.max(axis=1), 2 * _STEPS_PER_SIDE + 1)
    level = np.maximum(level, loudest[:, None] * 10 ** (-_RANGE_DB / 10) + 1e-18)
    return np.repeat(level, _STEP, axis=0)[: len(power)]
