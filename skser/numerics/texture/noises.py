"""Spectrograms of made-up noises, and random colours to give them."""

from functools import lru_cache

import numpy as np

from skser.numerics.spectra.filterbank import Bands
from skser.parallel import single_threaded_blas

Random = np.random.Generator

SETTLING_FRAMES = 20
"""The filterbank's rise from rest, which is no part of a noise."""

_FRAMES = 1024  # Of each noise. Longer clips loop it.
_KINDS = ("steady", "modulated", "babble", "impulsive")
_TEXTURES_PER_KIND = 6
_TALKERS, _CROWDS = 12, 8


def octaves_of(bands: Bands) -> np.ndarray:
    """Each band's octaves above an eighth of the top, which is 1 kHz at the usual rate."""
    return np.log2(bands.centres / (bands.fmax / 8))


def random_colours(bands: Bands, count: int, random: Random) -> np.ndarray:
    """Band powers of noises from blue to brown, with bumps, and often with either end cut."""
    octaves = octaves_of(bands)
    slope, roughness, low_edge, high_edge, low_cut, high_cut = random.uniform(
        [-1, 0, -3.5, -1, -18, -18], [7, 6, -1, 2.5, 18, 18], (count, 6)
    ).T[..., None]
    broad, narrow = (random.standard_normal((count, n)) @ bumps(len(octaves), n).T for n in (8, 22))
    angle = random.uniform(0, np.pi / 2, (count, 1))
    db = roughness * (np.cos(angle) * broad + np.sin(angle) * narrow)
    db -= slope * octaves
    db -= np.maximum(low_cut, 0) * np.maximum(low_edge - octaves, 0)
    db -= np.maximum(high_cut, 0) * np.maximum(octaves - high_edge, 0)
    return power_gains(db) * bands.bandwidths.astype(np.float32)


@lru_cache(maxsize=4)
@single_threaded_blas()  # What is cached must not depend on who asks first.
def synthetic_noises(bands: Bands) -> tuple[np.ndarray, list[np.ndarray]]:
    """The cosines between two white noises, and spectrograms of flat noises, white first."""
    random = np.random.default_rng(0)
    a, b = random.standard_normal((2, (SETTLING_FRAMES + _FRAMES) * bands.hop), np.float32)
    first, second, both = (bands.power(x)[SETTLING_FRAMES:] for x in (a, b, a + b))
    cosines = np.clip((both - first - second) / (2 * np.sqrt(first * second)), -1, 1)
    white = first / first.mean(axis=0)
    textures = [
        _envelope(kind, bands.n_bands, random) * np.roll(white, random.integers(_FRAMES), axis=0)
        for kind in _KINDS * _TEXTURES_PER_KIND
    ]
    return cosines, textures + _crowds(bands, white, random)


def _crowds(bands: Bands, white: np.ndarray, random: Random) -> list[np.ndarray]:
    """A few voices over a hiss. Their harmonics stand out as no smooth envelope's bumps do."""
    talkers, crowds = [_talker(bands, random) for _ in range(_TALKERS)], []
    for _ in range(_CROWDS):
        voices = sum(
            np.roll(talkers[index], random.integers(_FRAMES), 0) * 10 ** random.uniform(-0.6, 0)
            for index in random.permutation(_TALKERS)[: random.integers(2, 9)]
        )
        hiss = np.roll(white, random.integers(_FRAMES), 0) * 10 ** random.uniform(-1.2, 0)
        crowds.append(voices / np.mean(voices) + hiss)
    return crowds


def _talker(bands: Bands, random: Random) -> np.ndarray:
    """A sawtooth of wandering pitch, made flat, and then given syllables and formants."""
    n_frames = SETTLING_FRAMES + _FRAMES
    octaves = random.uniform(-6.5, -4.7) + 0.17 * wander(n_frames, 17, 52, random)
    phase = np.cumsum(np.repeat(2**octaves / 2, bands.hop))
    power = bands.power((phase - np.rint(phase)).astype(np.float32))[SETTLING_FRAMES:]
    power *= (bands.centres**2 / bands.bandwidths).astype(np.float32)
    n_syllables = random.choice([32, 48, 64])
    formants = 5 * random.standard_normal((n_syllables, 12)) @ bumps(bands.n_bands, 12).T
    levels = 6 * random.standard_normal((n_syllables, 1))
    power *= power_gains(bumps(_FRAMES, n_syllables) @ (levels + formants))
    return power / power.mean()


def _envelope(kind: str, n_bands: int, random: Random) -> np.ndarray:
    """Power gains of shape (_FRAMES, n_bands)."""
    if kind == "steady":
        return np.ones((_FRAMES, n_bands), np.float32)
    slow = kind == "modulated"
    n_times = random.choice([6, 24, 96] if slow else [24, 96, 192])
    n_places = random.choice([2, 4] if slow else [6, 12, 32])
    knots = random.standard_normal((n_times, n_places), np.float32)
    db = bumps(_FRAMES, n_times) @ (knots @ bumps(n_bands, n_places).T)
    envelope = power_gains(random.uniform(1, 6) * db)
    envelope /= envelope.mean(axis=0)
    if kind == "impulsive":
        count = random.integers(3, 20)
        start, decay, height, centre, width = random.uniform(
            [0, 0, 0, 0.1 * n_bands, 2], [_FRAMES, 3, 20, 1.15 * n_bands, 7], (count, 5)
        ).T[..., None]
        ages = (np.arange(_FRAMES) - start) / np.exp(decay)
        ring = 5 * random.standard_normal((count, 24)) @ bumps(n_bands, 24).T
        spectra = power_gains(height + ring - 0.5 * ((np.arange(n_bands) - centre) / width) ** 2)
        envelope += (np.exp(-np.clip(ages, 0, 30)) * (ages >= 0)).T @ spectra
    return envelope


def wander(n_frames: int, quickest: int, slowest: int, random: Random) -> np.ndarray:
    """Straight lines between standard normal values."""
    n_knots = max(2, n_frames // int(random.integers(quickest, slowest)))
    knots = np.linspace(0, n_frames, n_knots)
    return np.interp(np.arange(n_frames), knots, random.standard_normal(n_knots))


@lru_cache(maxsize=64)
def bumps(size: int, count: int) -> np.ndarray:
    """A (size, count) matrix that turns standard normal values into a smooth curve of them."""
    distances = np.linspace(0, count - 1, size)[:, None] - np.arange(count)
    bumps = np.exp(-np.minimum(0.5 * distances**2, 30))
    return (bumps / np.linalg.norm(bumps, axis=1, keepdims=True)).astype(np.float32)


def power_gains(db: np.ndarray) -> np.ndarray:
    return np.exp(np.maximum(db, -100).astype(np.float32) * np.float32(np.log(10) / 10))
