"""Noisy copies of a clip, made on its spectrogram.

The filterbank is linear, so a band's power in a mixture is `S + N + 2 sqrt(S N) c`, where `c` is
the cosine between the two parts. Taking `c` from two white noises, one filterbank pass over a clip
and one over each noise serve every excerpt and SNR.
"""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from skser.numerics.compiled import kernel
from skser.numerics.spectra.filterbank import POWER_FLOOR, Bands

Random = np.random.Generator

_FRAMES = 1024  # Of each synthetic noise. Longer clips loop it.
_SETTLING_FRAMES = 20
_KINDS = ("steady", "modulated", "babble", "impulsive")
_TEXTURES_PER_KIND = 6
_SITE_SHARE = 0.75
_SHIFT_BANDS, _TILT_DB = 0.4, 2.0  # How much a copy's pitch and tone colour vary.
_MAX_MARGIN_FRAMES, _OWN_SILENCE = 40, -1


class NoisyCopies:
    """Mixes spectrograms with synthetic noises and, if there are any, with those of a site."""

    def __init__(self, bands: Bands, site: list[np.ndarray]):
        self.bands = bands
        self.site = [power[min(_SETTLING_FRAMES, len(power) // 4) :] for power in site]

    def plan(
        self, n_clips: int, count: int, snr_range_db: tuple[float, float], random: Random
    ) -> np.ndarray:
        """The random choices behind each copy of each clip, as (n_clips, count) records.

        They are drawn all at once, because many small draws would hold the GIL in the workers.
        """
        shape, n_bands, (low, high) = (n_clips, count), self.bands.n_bands, snr_range_db
        fields = [("snr_db", "f8", ()), ("shift", "f8", ()), ("from_site", "i8", ())]
        arrays = [("picks", "i8", (3,)), ("margins", "i8", (2,)), ("gains", "f4", (2, n_bands))]
        plans = np.zeros(shape, [*fields, *arrays])
        # A clip's copies take their SNRs from equal parts of the range.
        plans["snr_db"] = low + (high - low) * (np.arange(count) + random.random(shape)) / count
        plans["shift"] = random.normal(0, _SHIFT_BANDS, shape)
        from_site = random.random(shape).argsort(axis=1) < _SITE_SHARE * count * bool(self.site)
        plans["from_site"] = from_site
        plans["picks"] = random.integers(2**31, size=(*shape, 3))
        plans["margins"] = _MAX_MARGIN_FRAMES * random.random((*shape, 2)) ** 2
        plans["margins"][random.random(shape) < 0.5] = _OWN_SILENCE
        tilts, colours = plans["gains"][:, :, 0], plans["gains"][:, :, 1]
        tilts[:] = _gains(_TILT_DB * random.standard_normal((*shape, 8)) @ _bumps(n_bands, 8).T)
        colours[from_site] = 1
        colours[~from_site] = random_colours(self.bands, int((~from_site).sum()), random)
        return plans

    def of(
        self, power: np.ndarray, silence: tuple[int, int], plans: np.ndarray
    ) -> Iterator[np.ndarray]:
        """Copies of `power`, which had `silence` frames of digital silence at its two ends."""
        cosines, textures = _synthetic_noises(self.bands)
        amplitudes = np.zeros(power.size + 2, np.float32)
        np.sqrt(power.ravel(), out=amplitudes[1:-1])
        for snr_db, shift, from_site, picks, margins, gains in plans.tolist():
            lead, tail = silence if margins[0] == _OWN_SILENCE else margins
            noises = self.site if from_site else textures
            noise = noises[picks[0] % len(noises)]
            mixture = np.zeros((lead + len(power) + tail, power.shape[1]), np.float32)
            _vary(amplitudes, shift, gains[0], mixture[lead : lead + len(power)])
            _add_noise(mixture, noise, picks[1], gains[1], cosines, picks[2], snr_db)
            yield mixture


def random_colours(bands: Bands, count: int, random: Random) -> np.ndarray:
    """Band powers of noises from blue to brown, with bumps, and often with either end cut."""
    octaves = np.log2(bands.centres / (bands.fmax / 8))
    slope, roughness, low_edge, high_edge, low_cut, high_cut = random.uniform(
        [-1, 0, -3.5, -1, -18, -18], [7, 6, -1, 2.5, 18, 18], (count, 6)
    ).T[..., None]
    broad, narrow = (
        random.standard_normal((count, n)) @ _bumps(len(octaves), n).T for n in (8, 22)
    )
    angle = random.uniform(0, np.pi / 2, (count, 1))
    db = roughness * (np.cos(angle) * broad + np.sin(angle) * narrow)
    db -= slope * octaves
    db -= np.maximum(low_cut, 0) * np.maximum(low_edge - octaves, 0)
    db -= np.maximum(high_cut, 0) * np.maximum(octaves - high_edge, 0)
    return _gains(db) * bands.bandwidths.astype(np.float32)


@lru_cache(maxsize=4)
def _synthetic_noises(bands: Bands) -> tuple[np.ndarray, list[np.ndarray]]:
    """The cosines between two white noises, and spectrograms of flat noises of each kind."""
    random = np.random.default_rng(0)
    a, b = random.standard_normal((2, (_SETTLING_FRAMES + _FRAMES) * bands.hop), np.float32)
    first, second, both = (bands.power(x)[_SETTLING_FRAMES:] for x in (a, b, a + b))
    cosines = np.clip((both - first - second) / (2 * np.sqrt(first * second)), -1, 1)
    white = first / first.mean(axis=0)
    textures = [
        _envelope(kind, bands.n_bands, random) * np.roll(white, random.integers(_FRAMES), axis=0)
        for kind in _KINDS * _TEXTURES_PER_KIND
    ]
    return cosines, textures


def _envelope(kind: str, n_bands: int, random: Random) -> np.ndarray:
    """Power gains of shape (_FRAMES, n_bands)."""
    if kind == "steady":
        return np.ones((_FRAMES, n_bands), np.float32)
    slow = kind == "modulated"
    n_times = random.choice([6, 24, 96] if slow else [24, 96, 192])
    n_places = random.choice([2, 4] if slow else [6, 12, 32])
    knots = random.standard_normal((n_times, n_places), np.float32)
    db = _bumps(_FRAMES, n_times) @ (knots @ _bumps(n_bands, n_places).T)
    envelope = _gains(random.uniform(1, 6) * db)
    envelope /= envelope.mean(axis=0)
    if kind == "impulsive":
        count = random.integers(3, 20)
        start, decay, height, centre, width = random.uniform(
            [0, 0, 0, 0.1 * n_bands, 2], [_FRAMES, 3, 20, 1.15 * n_bands, 7], (count, 5)
        ).T[..., None]
        ages = (np.arange(_FRAMES) - start) / np.exp(decay)
        ring = 5 * random.standard_normal((count, 24)) @ _bumps(n_bands, 24).T
        spectra = _gains(height + ring - 0.5 * ((np.arange(n_bands) - centre) / width) ** 2)
        envelope += (np.exp(-np.clip(ages, 0, 30)) * (ages >= 0)).T @ spectra
    return envelope


@lru_cache(maxsize=64)
def _bumps(size: int, count: int) -> np.ndarray:
    """A (size, count) matrix that turns standard normal values into a smooth curve of them."""
    distances = np.linspace(0, count - 1, size)[:, None] - np.arange(count)
    bumps = np.exp(-np.minimum(0.5 * distances**2, 30))
    return (bumps / np.linalg.norm(bumps, axis=1, keepdims=True)).astype(np.float32)


def _gains(db: np.ndarray) -> np.ndarray:
    return np.exp(np.maximum(db, -100).astype(np.float32) * np.float32(np.log(10) / 10))


@kernel
def _vary(amplitudes: np.ndarray, shift: float, gains: np.ndarray, varied: np.ndarray) -> None:
    """Move the spectrum by up to one band, and scale the bands. The two end bands do not move.

    `amplitudes` is flat, with a zero at each end. Blending powers would widen spectral peaks more.
    """
    n_bands, side = len(gains), 2 if shift > 0 else 0
    shares = np.empty(n_bands, np.float32)
    for band in range(n_bands):
        shares[band] = min(abs(shift), 1.0) * (0 < band < n_bands - 1)
    for t in range(len(varied)):
        for band in range(n_bands):
            own = amplitudes[np.uint64(t * n_bands + band + 1)]
            beside = amplitudes[np.uint64(t * n_bands + band + side)]
            blend = (np.float32(1) - shares[band]) * own + shares[band] * beside
            varied[t, band] = gains[band] * blend * blend


@kernel
def _add_noise(
    power: np.ndarray,
    noise: np.ndarray,
    noise_start: int,
    colour: np.ndarray,
    cosines: np.ndarray,
    cosine_start: int,
    snr_db: float,
) -> None:
    signal_total = noise_total = np.float32(0)
    for t in range(len(power)):
        row = noise[(noise_start + t) % len(noise)]
        for band in range(len(colour)):
            signal_total += power[t, band]
            noise_total += row[band] * colour[band]
    gain = np.float32(np.float64(signal_total) / noise_total * 10 ** (-snr_db / 10))
    for t in range(len(power)):
        row, cosine = (
            noise[(noise_start + t) % len(noise)],
            cosines[(cosine_start + t) % len(cosines)],
        )
        for band in range(len(colour)):
            own, added = power[t, band], row[band] * colour[band] * gain
            cross = np.float32(2) * np.sqrt(own * added) * cosine[band]
            power[t, band] = max(own + added + cross, np.float32(POWER_FLOOR))
