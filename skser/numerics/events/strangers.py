"""Made-up everyday sounds, which teach a detector what is none of its classes."""

from functools import lru_cache

import numpy as np

from skser.numerics.spectra.filterbank import Bands
from skser.numerics.texture.noises import Random, random_colours, synthetic_noises
from skser.parallel import single_threaded_blas

_COUNT = 600
_SHORTEST, _LONGEST = 10, 600  # Frames.


@lru_cache(maxsize=2)
@single_threaded_blas()
def made_up_sounds(bands: Bands) -> list[np.ndarray]:
    """Amplitude spectrograms of hits, rattles, swells and bursts, noisy or with a gliding pitch."""
    random, white = np.random.default_rng(2), synthetic_noises(bands)[1][0]
    centres, widths, sounds = bands.centres, bands.bandwidths, []
    for colour in random_colours(bands, _COUNT, random):
        n_frames = int(np.exp(random.uniform(np.log(_SHORTEST), np.log(_LONGEST))))
        power = white[random.integers(len(white) - n_frames) :][:n_frames]
        if random.random() < 0.5:
            octaves = random.uniform(-6.5, -0.5) + random.uniform(0, 0.4) * _wander(
                n_frames, 5, 80, random
            )
            pitch = bands.fmax * 2 ** octaves[:, None]
            harmonic = np.maximum(np.rint(centres / pitch), 1)
            response = 1 / (1 + ((harmonic * pitch - centres) / widths) ** 2)
            tone = np.square(np.square(response)) * harmonic ** -random.uniform(0, 3)
            power = tone + power * 10 ** random.uniform(-5, -1)
        power = power * colour * _envelope(n_frames, random)[:, None]
        sounds.append(np.sqrt(power / power.max() + 1e-12).astype(np.float32))
    return sounds


def _envelope(n_frames: int, random: Random) -> np.ndarray:
    t = np.arange(n_frames)
    match random.integers(5):
        case 0:
            return np.exp(-t / n_frames * random.uniform(4, 8))
        case 1:
            ages = t % random.uniform(8, 100)
            return np.exp(-ages / random.uniform(2, 20) + _wander(n_frames, 30, 200, random))
        case 2:
            swell = np.sin(np.pi * (t + 0.5) / n_frames) ** random.uniform(0, 2)
            return swell * np.exp(random.uniform(0.3, 2) * _wander(n_frames, 8, 60, random))
        case 3:
            pulses = np.sin(np.pi * (t + 0.5) / random.uniform(8, 80)) ** 2
            return pulses ** random.uniform(1, 4) * np.exp(_wander(n_frames, 30, 200, random))
    return np.ones(n_frames)


def _wander(n_frames: int, quickest: int, slowest: int, random: Random) -> np.ndarray:
    """Straight lines between standard normal values."""
    n_knots = max(2, n_frames // int(random.integers(quickest, slowest)))
    knots = np.linspace(0, n_frames, n_knots)
    return np.interp(np.arange(n_frames), knots, random.standard_normal(n_knots))
