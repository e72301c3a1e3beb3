"""Mixing noise into clips at a signal-to-noise ratio."""

import math
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from skser.audio.batch import as_entries, is_table, pair_with_noise
from skser.audio.clip import (
    DEFAULT_SAMPLE_RATE,
    Audio,
    Clip,
    Noise,
    Segment,
    describe,
    is_on_disk,
    knows_its_rate,
)
from skser.audio.gate import OpenSource, load
from skser.audio.reading import MAX_CLIP_SECONDS
from skser.audio.resampling import resample
from skser.parameters import Seed


def add_noise(
    X: Audio,
    noise: Noise,
    snr_db: float,
    random_state: Seed = None,
    *,
    sample_rate: float = DEFAULT_SAMPLE_RATE,
) -> Any:
    """Mix a random excerpt of noise into each clip.

    The ratio is of power over the whole clip, DC offset aside. Noise shorter than a clip is
    looped. A silent clip stays silent.

    Parameters
    ----------
    X : audio
        Paths, `Clip`s or arrays.
    noise : audio
        One recording for all clips, or one for each.
    snr_db : float
        Signal-to-noise ratio in dB.
    random_state : int, RandomState or None
        Chooses the excerpts.
    sample_rate : float
        The rate of bare arrays in `X` and `noise`.

    Returns
    -------
    list or ndarray
        New mono float32 audio: a `Clip` for each path or `Clip`, an array for each array, and a
        2-D array for a 2-D array.
    """
    if not snr_db > -math.inf:
        raise ValueError(f"snr_db must be a number of decibels, not {snr_db}.")
    random = check_random_state(random_state)
    noises: dict[Segment, _NoiseExcerpts] = {}
    mixtures: list[Clip | np.ndarray] = []
    for index, entry in enumerate(pair_with_noise(as_entries(X), noise)):
        role = f"Clip {index}"
        samples, rate = load(entry.source, sample_rate, role)
        if entry.noise is None:
            raise ValueError(f"{describe(entry.source, role)} has no noise. Give it a segment.")
        if entry.noise not in noises:
            noises[entry.noise] = _NoiseExcerpts(entry.noise, sample_rate)
        excerpt = noises[entry.noise].draw(len(samples), rate, random)
        if not excerpt.any() or (len(excerpt) > 1 and np.ptp(excerpt) == 0):
            raise ValueError(
                f"The noise for {describe(entry.source, role.lower())} is silent, so no gain "
                "gives it an SNR. Use a recording that has sound throughout."
            )
        ratio = samples.var(dtype=float) / (excerpt.var(dtype=float) or 1.0)
        mixture = samples + np.float32(math.sqrt(ratio) * 10 ** (-snr_db / 20)) * excerpt
        mixtures.append(Clip(mixture, rate) if knows_its_rate(entry.source) else mixture)
    return np.array(mixtures) if is_table(X) else mixtures


class _NoiseExcerpts:
    """Draws excerpts of a noise. A short one is held in memory, and a long file is not."""

    def __init__(self, noise: Segment, bare_rate: float):
        self._audio = OpenSource(noise.source, bare_rate, "The noise")
        self._stays_on_disk = is_on_disk(noise.source) and self._audio.seconds > MAX_CLIP_SECONDS
        self._by_rate: dict[float, np.ndarray] = {}

    def draw(self, length: int, rate: float, random: np.random.RandomState) -> np.ndarray:
        if self._stays_on_disk:
            own_length = math.ceil(length * self._audio.rate / rate)
            start = random.randint(max(1, self._audio.length - own_length), dtype=np.int64)
            return np.resize(self._read(rate, int(start), own_length), length)
        if rate not in self._by_rate:
            self._by_rate[rate] = self._read(rate, 0, None)
        return _excerpt(self._by_rate[rate], length, random)

    def _read(self, rate: float, start: int, length: int | None) -> np.ndarray:
        samples = np.concatenate(list(self._audio.read(start, length)))
        return resample(samples, self._audio.rate, rate)


def _excerpt(noise: np.ndarray, length: int, random: np.random.RandomState) -> np.ndarray:
    if length > len(noise):
        return np.resize(np.roll(noise, random.randint(len(noise))), length)
    start = random.randint(len(noise) - length + 1)
    return noise[start : start + length]
