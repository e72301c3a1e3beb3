"""Made-up everyday sounds, which teach a detector what is none of its classes."""

from functools import lru_cache

import numpy as np

from skser.numerics.spectra.filterbank import Bands
from skser.numerics.texture.noises import (
    Random,
    bumps,
    power_gains,
    random_colours,
    synthetic_noises,
    wander,
)
from skser.parallel import single_threaded_blas

_COUNT = 2000
_SHORTEST, _LONGEST = 10, 600  # Frames.
_PITCHED, _RINGING = 0.45, 0.15  # The rest are noises.


@lru_cache(maxsize=2)
@single_threaded_blas()
def made_up_sounds(bands: Bands) -> list[np.ndarray]:
    """Amplitude spectrograms of hits, rattles, swells and bursts: noisy, pitched or ringing."""
    random, white, sounds = np.random.default_rng(2), synthetic_noises(bands)[1][0], []
    centres, widths = bands.centres.astype(np.float32), bands.bandwidths.astype(np.float32)

    def response(hz: np.ndarray) -> np.ndarray:
        return np.square(np.square(1 / (1 + np.square((hz.astype(np.float32) - centres) / widths))))

    for colour in random_colours(bands, _COUNT, random):
        n_frames = int(np.exp(random.uniform(np.log(_SHORTEST), np.log(_LONGEST))))
        power = white[random.integers(len(white) - n_frames) :][:n_frames]
        kind, t = random.random(), np.arange(n_frames, dtype=np.float32)[:, None]
        if kind < _PITCHED:
            glide = random.uniform(0, 0.4) * wander(n_frames, 5, 80, random)
            pitch = (bands.fmax * 2 ** (random.uniform(-6.5, -0.5) + glide[:, None])).astype("f4")
            harmonic = np.maximum(np.rint(centres / pitch), 1)
            tone = response(harmonic * pitch) * harmonic ** -random.uniform(0, 3)
            power = tone + power * 10 ** random.uniform(-5, -1)
        elif kind < _PITCHED + _RINGING:
            octaves, decays, levels = random.uniform(
                [-6, 0, -5], [0, 8, 0], (random.integers(1, 9), 3)
            ).T
            modes = np.exp(levels - decays * t / n_frames) @ response(
                bands.fmax * 2 ** octaves[:, None]
            )
            strike = np.exp(random.uniform(-7, 0) - np.minimum(t / random.uniform(1, 10), 10))
            power = modes + power * strike
        power = power * colour * _drift(n_frames, bands.n_bands, random)
        power *= _envelope(n_frames, random)[:, None]
        sounds.append(np.sqrt(power / power.max() + 1e-12).astype(np.float32))
    return sounds


def look_alike(made_up: np.ndarray, model: np.ndarray, in_colour: bool) -> np.ndarray:
    """A made-up amplitude with the model's mean spectrum, or else with its loudness over time."""
    model, axis = model[:_LONGEST], 0 if in_colour else 1
    sound = made_up if in_colour else np.resize(made_up, model.shape)
    own, wanted = (np.square(each).mean(axis=axis, keepdims=True) for each in (sound, model))
    floor = 1e-4 * own.mean() if in_colour else 1e-3 * own.max()
    sound = sound * np.sqrt(wanted / (own + floor))
    return sound / max(sound.max(), np.float32(1e-20))


def _drift(n_frames: int, n_bands: int, random: Random) -> np.ndarray:
    """Gains that change a sound's colour as it goes."""
    n_places = (3, 6, 12)[random.integers(3)]
    knots = np.column_stack([wander(n_frames, 15, 120, random) for _ in range(2)])
    curves = random.standard_normal((2, n_places)) @ bumps(n_bands, n_places).T
    return power_gains(random.uniform(0, 5) * knots @ curves)


def _envelope(n_frames: int, random: Random) -> np.ndarray:
    t = np.arange(n_frames)
    match random.integers(5):
        case 0:
            return np.exp(-t / n_frames * random.uniform(4, 8))
        case 1:
            ages = t % random.uniform(8, 100)
            return np.exp(-ages / random.uniform(2, 20) + wander(n_frames, 30, 200, random))
        case 2:
            swell = np.sin(np.pi * (t + 0.5) / n_frames) ** random.uniform(0, 2)
            return swell * np.exp(random.uniform(0.3, 2) * wander(n_frames, 8, 60, random))
        case 3:
            pulses = np.sin(np.pi * (t + 0.5) / random.uniform(8, 80)) ** 2
            return pulses ** random.uniform(1, 4) * np.exp(wander(n_frames, 30, 200, random))
    return np.ones(n_frames)
