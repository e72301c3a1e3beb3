"""Turning samples of any type and channel count into checked mono float32 samples."""

import math
from collections.abc import Iterator
from itertools import groupby

import numpy as np

from skser.audio.blocks import Block
from skser.audio.resampling import resampled_blocks

_MEMORY_SECONDS = 10.0
# Correlations at which a channel is turned over, and turned back.
_OPPOSED, _NO_LONGER_OPPOSED = -0.8, -0.4


def mono_blocks(
    blocks: Iterator[Block], rate: float, name: str, look_ahead: float = _MEMORY_SECONDS
) -> Iterator[np.ndarray]:
    """Mono samples at `rate`, from blocks whose rate and channels may change.

    Polarity is judged on a fixed grid of `look_ahead` seconds, whatever the sizes of the blocks.
    """
    for (own_rate, n_channels), run in groupby(blocks, lambda b: (b.rate, b.samples.shape[1])):
        floats = (as_float(block.samples) for block in run if len(block.samples))
        if n_channels == 1:
            mono: Iterator[np.ndarray] = (samples[:, 0] for samples in floats)
        else:
            windows = _windows(floats, math.ceil(look_ahead * own_rate))
            mono = map(Downmix(n_channels, look_ahead).average, windows)
        yield from resampled_blocks(
            (checked_finite(samples, name) for samples in mono), own_rate, rate
        )


class Downmix:
    """Averages channels, after turning over any that would cancel an earlier one."""

    def __init__(self, n_channels: int, window_seconds: float):
        self._decay = math.exp(-window_seconds / _MEMORY_SECONDS)
        self._covariance = np.zeros((n_channels, n_channels))
        self._signs = np.ones(n_channels)
        self._pivots = self._last_means = np.zeros(n_channels, np.float32)

    def average(self, channels: np.ndarray) -> np.ndarray:
        """The next window, (n_channels, n_samples), as mono. The window is changed."""
        with np.errstate(over="ignore", invalid="ignore", divide="ignore"):
            means = channels.mean(axis=1)
            centred = channels - means[:, None]
            self._covariance *= self._decay
            self._covariance += np.einsum("in,jn->ij", centred, centred)
            # A channel turns about its own level, so that a DC offset does not become a step.
            self._pivots = np.where(self._signs > 0, self._last_means, self._pivots)
            self._signs, self._last_means = _polarities(self._covariance, self._signs), means
            for index in np.flatnonzero(self._signs < 0):
                channels[index] = 2 * self._pivots[index] - channels[index]
            return sum(channels[1:], channels[0]) / np.float32(len(channels))


def _polarities(covariance: np.ndarray, old_signs: np.ndarray) -> np.ndarray:
    spread = np.sqrt(covariance.diagonal())
    correlation = covariance / np.outer(spread, spread)
    signs = np.ones(len(spread))
    for index in range(1, len(signs)):
        limit = _OPPOSED if old_signs[index] > 0 else _NO_LONGER_OPPOSED
        if (correlation[index, :index] * signs[:index] < limit).any():
            signs[index] = -1
    return signs


def _windows(blocks: Iterator[np.ndarray], size: int) -> Iterator[np.ndarray]:
    """New arrays of shape (n_channels, size). The last is shorter."""
    window, n_held = None, 0
    for samples in blocks:
        while len(samples):
            if window is None:
                window = np.empty((samples.shape[1], size), np.float32)
            taken, samples = samples[: size - n_held], samples[size - n_held :]
            window[:, n_held : n_held + len(taken)] = taken.T
            n_held += len(taken)
            if n_held == size:
                yield window
                window, n_held = None, 0
    if window is not None:
        yield window[:, :n_held]


def as_float(samples: np.ndarray) -> np.ndarray:
    """Float32 samples, with integers scaled to the range -1 to 1."""
    if samples.dtype == np.float32:
        return samples
    with np.errstate(over="ignore"):
        floats = samples.astype(np.float32)
    if samples.dtype.kind in "iu":
        floats *= np.float32(2.0 ** (1 - 8 * samples.itemsize))
    if samples.dtype.kind == "u":
        floats -= 1
    return floats


def checked_finite(samples: np.ndarray, name: str) -> np.ndarray:
    if math.isfinite(np.einsum("i->", samples)):  # It never warns of an overflow.
        return np.ascontiguousarray(samples)
    raise ValueError(
        f"{name} has NaN or infinite samples. Replace them, for example with numpy.nan_to_num, or "
        "remove it."
    )
