"""The gate that turns any one piece of audio into checked mono float32 samples."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import soxr

from skser.audio.clip import Clip, Source, describe, is_path
from skser.audio.reading import (
    MAX_CLIP_SECONDS,
    MAX_NOISE_SECONDS,
    check_duration,
    open_audio,
    read_blocks,
)

MAX_CHANNELS = 32
_SHORTEST_SILENCE = 16
_NOISE_PIECES, _NOISE_PIECE_SECONDS = 24, 5


@contextmanager
def open_source(
    source: Source, bare_rate: float, role: str, max_seconds: float = math.inf
) -> Iterator[tuple[Iterator[np.ndarray], float, float]]:
    """Give blocks of mono samples, their rate and their duration in seconds."""
    if not is_path(source):
        samples, rate = load(source, bare_rate, role, max_seconds)
        yield iter([samples]), rate, len(samples) / rate
        return
    name = describe(source, role)
    with open_audio(source, name) as file:
        seconds = file.frames / file.samplerate
        check_duration(seconds, max_seconds, name)
        yield (_to_mono(block, name) for block in read_blocks(file, name)), file.samplerate, seconds


def load(
    source: Source, bare_rate: float, role: str, max_seconds: float = MAX_CLIP_SECONDS
) -> tuple[np.ndarray, float]:
    """All the samples at their own rate, and that rate. The array may be the caller's own."""
    if is_path(source):
        with open_source(source, bare_rate, role, max_seconds) as (blocks, rate, _):
            parts = list(blocks)
        return (parts[0] if len(parts) == 1 else np.concatenate(parts)), rate
    name, is_clip = describe(source, role), isinstance(source, Clip)
    rate = source.sample_rate if is_clip else bare_rate
    samples = _channels_last(source.samples if is_clip else source, name)
    check_duration(len(samples) / rate, max_seconds, name)
    return _to_mono(samples, name), rate


def resample(samples: np.ndarray, rate: float, new_rate: float) -> np.ndarray:
    if rate == new_rate:
        return samples
    if samples[0] and samples[-1]:  # An offset would ring at the ends; digital silence has none.
        # A constant's mean can be off by rounding, which `normalise` would then make loud.
        constant = samples[0] == samples[-1] and (samples == samples[0]).all()
        samples = samples - (samples[0] if constant else np.float32(_mean(samples)))
    resampled = soxr.resample(samples, rate, new_rate)
    return resampled if len(resampled) else np.zeros(1, np.float32)


def load_at_rate(
    source: Source, rate: float, role: str, max_seconds: float = MAX_CLIP_SECONDS
) -> np.ndarray:
    """The samples resampled to `rate`, which is also the rate of a bare array."""
    return resample(*load(source, rate, role, max_seconds), rate)


def normalise(samples: np.ndarray) -> np.ndarray:
    """A copy with no DC offset and a peak of 1. A constant becomes silence."""
    low, high = float(samples.min()), float(samples.max())
    if high - low < 1e-30:
        return np.zeros_like(samples)
    mean = _mean(samples)
    centred = samples - np.float32(mean)
    centred *= np.float32(1 / max(high - mean, mean - low))
    return centred


def sounding_part(samples: np.ndarray) -> tuple[int, int]:
    """Start and stop of what lies between digital silences at the two ends."""
    tolerance = 1e-6 * (float(samples.max()) - float(samples.min()))
    lead, tail = (_constant_run(part, tolerance) for part in (samples, samples[::-1]))
    return (lead, len(samples) - tail) if lead + tail < len(samples) else (0, len(samples))


def decode(rate: float, numbered_source: tuple[int, Source]) -> Source:
    """The clip in memory at the model's rate, where its SNR is measured. Arrays stay arrays."""
    index, source = numbered_source
    samples = load_at_rate(source, rate, f"Clip {index}")
    if is_path(source):
        return Clip(samples, rate, str(source))
    return Clip(samples, rate, source.name) if isinstance(source, Clip) else samples


def load_clip(source: Source, sample_rate: float, index: int) -> np.ndarray:
    """Clip number `index` as every feature sees it: resampled and normalised."""
    return normalise(load_at_rate(source, sample_rate, f"Clip {index}"))


def load_noise(source: Source, sample_rate: float) -> np.ndarray:
    """Noise, resampled and normalised. Of more than two minutes, evenly spaced pieces are kept."""
    samples, rate = load(source, sample_rate, "The noise", MAX_NOISE_SECONDS)
    size = int(_NOISE_PIECE_SECONDS * rate)
    if len(samples) > _NOISE_PIECES * size:
        starts = np.linspace(0, len(samples) - size, _NOISE_PIECES, dtype=int)
        samples = np.concatenate([samples[start : start + size] for start in starts])
    return normalise(resample(samples, rate, sample_rate))


def _mean(samples: np.ndarray) -> float:
    return float(np.einsum("i->", samples)) / len(samples)  # Several times as fast as `mean`.


def _constant_run(samples: np.ndarray, tolerance: float) -> int:
    """The length of the silence at the start. A few equal samples are only a zero crossing."""
    if np.abs(samples[:_SHORTEST_SILENCE] - samples[0]).max() > tolerance:
        return 0
    return int((np.abs(samples - samples[0]) > tolerance).argmax())


def _channels_last(source: Source, name: str) -> np.ndarray:
    samples = np.asarray(source)
    if samples.dtype.kind not in "fiub" or samples.ndim not in (1, 2):
        raise ValueError(
            f"{name} is not audio (shape {samples.shape}, type {samples.dtype}). Give a path, a "
            "Clip or a 1-D array of real samples."
        )
    if samples.size == 0:
        raise ValueError(f"{name} is empty. Remove it, or give it at least one sample.")
    if samples.ndim == 1 or 1 in samples.shape:
        return samples.reshape(-1)
    if not min(samples.shape) <= MAX_CHANNELS < max(samples.shape):
        raise ValueError(
            f"{name} has shape {samples.shape}, so it is ambiguous which axis holds the channels. "
            "Mix it down to mono first, for example with samples.mean(axis=channel_axis)."
        )
    return samples if samples.shape[0] > samples.shape[1] else samples.T


def _to_mono(samples: np.ndarray, name: str) -> np.ndarray:
    with np.errstate(over="ignore", invalid="ignore"):
        mono = np.ascontiguousarray(samples, np.float32)
        if mono.shape[1:] == (1,):
            mono = mono[:, 0]
        elif mono.ndim == 2:
            mono = sum(mono.T[1:], mono[:, 0]) / np.float32(mono.shape[1])
        if samples.dtype.kind == "f" and not math.isfinite(np.einsum("i->", mono)):
            raise ValueError(
                f"{name} has NaN or infinite samples. Replace them, for example with "
                "numpy.nan_to_num, or remove it."
            )
    if samples.dtype.kind in "iu":
        mono *= np.float32(2.0 ** (1 - 8 * samples.itemsize))
    if samples.dtype.kind == "u":
        mono -= 1
    return mono
