"""Mixing noise into clips at a signal-to-noise ratio."""

import math
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from skser.audio.batch import as_entries, is_table, pair_with_noise
from skser.audio.clip import DEFAULT_SAMPLE_RATE, Clip, Segment, describe, is_path
from skser.audio.gate import load, resample
from skser.audio.reading import MAX_NOISE_SECONDS


def add_noise(
    X: Any,
    noise: Any,
    snr_db: float,
    random_state: Any = None,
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
    resampled: dict[tuple[Segment, float], np.ndarray] = {}
    mixtures: list[Any] = []
    for index, entry in enumerate(pair_with_noise(as_entries(X), noise)):
        role = f"Clip {index}"
        samples, rate = load(entry.source, sample_rate, role)
        if entry.noise is None:
            raise ValueError(f"{describe(entry.source, role)} has no noise. Give it a segment.")
        if (entry.noise, rate) not in resampled:
            own = load(entry.noise.source, sample_rate, "The noise", MAX_NOISE_SECONDS)
            resampled[entry.noise, rate] = resample(*own, rate)
        excerpt = _excerpt(resampled[entry.noise, rate], len(samples), random)
        if not excerpt.any() or (len(excerpt) > 1 and np.ptp(excerpt) == 0):
            raise ValueError(
                f"The noise for {describe(entry.source, role.lower())} is silent, so no gain "
                "gives it an SNR. Use a recording that has sound throughout."
            )
        ratio = samples.var(dtype=float) / (excerpt.var(dtype=float) or 1.0)
        mixture = samples + np.float32(math.sqrt(ratio) * 10 ** (-snr_db / 20)) * excerpt
        knows_rate = is_path(entry.source) or isinstance(entry.source, Clip)
        mixtures.append(Clip(mixture, rate) if knows_rate else mixture)
    return np.array(mixtures) if is_table(X) else mixtures


def _excerpt(noise: np.ndarray, length: int, random: np.random.RandomState) -> np.ndarray:
    if length > len(noise):
        return np.resize(np.roll(noise, random.randint(len(noise))), length)
    start = random.randint(len(noise) - length + 1)
    return noise[start : start + length]
