"""The gate that turns any one piece of audio into checked mono float32 samples."""

import math
import os
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager

import numpy as np

from skser.audio.blocks import Block
from skser.audio.clip import Clip, Excerpt, OnDisk, Source, describe, is_on_disk
from skser.audio.damage import warning_of_damage
from skser.audio.mono import mono_blocks
from skser.audio.reading import MAX_CLIP_SECONDS, Recording, check_duration, header_rate
from skser.audio.resampling import dc_offset, resample
from skser.parallel import in_batches

MAX_CHANNELS = 32
END_SLACK_SECONDS = 0.1  # Programs round times, and differ over an encoder's padding.
_ARRAY_BLOCK_SAMPLES = 1 << 20
_SHORTEST_SILENCE = 16
_NOISE_PIECES, _NOISE_PIECE_SECONDS = 24, 5


class OpenSource:
    """Any piece of audio, with its `rate` and `length` in samples, ready to be read in stretches.

    The length comes from a file's header, so its audio can be a little longer, or shorter.
    """

    def __init__(self, source: Source, bare_rate: float, role: str):
        self.name = describe(source, role)
        self._first, self._is_excerpt = 0, isinstance(source, Excerpt)
        self._audio: Recording | np.ndarray
        if is_on_disk(source):
            self._audio = Recording(_file_of(source), self.name)
            self.rate = self._audio.rate
            self.length = round(self._audio.seconds * self.rate)
        else:
            self.rate = source.sample_rate if isinstance(source, Clip) else bare_rate
            self._audio = _channels_last(
                source.samples if isinstance(source, Clip) else source, self.name
            )
            self.length = len(self._audio)
        if isinstance(source, Excerpt):
            if source.onset >= self.seconds or source.offset > self.seconds + END_SLACK_SECONDS:
                raise ValueError(
                    f"{self.name} runs past the end of its file, at {self.seconds:.3f} s. Correct "
                    "its times."
                )
            self._first = round(source.onset * self.rate)
            self.length = max(1, round(source.offset * self.rate) - self._first)

    @property
    def seconds(self) -> float:
        return self.length / self.rate

    def read(self, start: int = 0, length: int | None = None) -> Iterator[np.ndarray]:
        """Mono blocks of `length` samples in all, or up to the end."""
        if length is None and self._is_excerpt:
            length = self.length - start
        if isinstance(self._audio, Recording):
            seconds = math.inf if length is None else length / self.rate
            return self._audio.read((self._first + start) / self.rate, seconds)
        samples = self._audio[start:][:length]
        parts = (Block(part, self.rate) for part in in_batches(samples, _ARRAY_BLOCK_SAMPLES))
        return mono_blocks(parts, self.rate, self.name)


@contextmanager
def open_source(
    source: Source, bare_rate: float, role: str, max_seconds: float = math.inf
) -> Iterator[tuple[Iterator[np.ndarray], float, float]]:
    """Give blocks of mono float32 samples, their rate and their estimated duration in seconds.

    The blocks of a cut-off or damaged file hold all its good audio at its true time, with digital
    silence for what is lost. `DamagedRecording` is raised after the last of them.
    """
    audio = OpenSource(source, bare_rate, role)
    check_duration(audio.seconds, max_seconds, audio.name)
    with closing(_up_to(max_seconds, audio)) as samples:
        yield samples, audio.rate, audio.seconds


def own_rate(source: Source, role: str = "The clip") -> float | None:
    """The sample rate from a file's header or a `Clip`, or None for a bare array."""
    if is_on_disk(source):
        return header_rate(_file_of(source), describe(source, role))
    return source.sample_rate if isinstance(source, Clip) else None


def load(
    source: Source, bare_rate: float, role: str, max_seconds: float = MAX_CLIP_SECONDS
) -> tuple[np.ndarray, float]:
    """All the samples at their own rate, and that rate. The array may be the caller's own."""
    with open_source(source, bare_rate, role, max_seconds) as (samples, rate, _):
        parts = list(samples)
    return (parts[0] if len(parts) == 1 else np.concatenate(parts)), rate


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
    mean = dc_offset(samples)
    centred = samples - np.float32(mean)
    centred *= np.float32(1 / max(high - mean, mean - low))
    return centred


def sounding_part(samples: np.ndarray) -> tuple[int, int]:
    """Start and stop of what lies between digital silences at the two ends."""
    tolerance = 1e-6 * (float(samples.max()) - float(samples.min()))
    lead, tail = (_constant_run(part, tolerance) for part in (samples, samples[::-1]))
    return (lead, len(samples) - tail) if lead + tail < len(samples) else (0, len(samples))


def load_clip(source: Source, sample_rate: float, index: int) -> np.ndarray:
    """Clip number `index` as every feature sees it: resampled and normalised."""
    return normalise(load_at_rate(source, sample_rate, f"Clip {index}"))


def load_noise(source: Source, sample_rate: float) -> np.ndarray:
    """Noise, resampled and normalised. Of more than two minutes, evenly spaced pieces are kept."""
    noise = OpenSource(source, sample_rate, "The noise")
    size = int(_NOISE_PIECE_SECONDS * noise.rate)
    pieces = [noise.read()]
    if noise.length > _NOISE_PIECES * size:
        starts = np.linspace(0, noise.length - size, _NOISE_PIECES, dtype=int).tolist()
        pieces = [noise.read(start, size) for start in starts]
    parts = list(warning_of_damage(*pieces))
    if not parts:
        raise ValueError(f"{noise.name} has no audio that can be decoded. Copy it again.")
    return normalise(resample(np.concatenate(parts), noise.rate, sample_rate))


def _file_of(source: OnDisk) -> str | os.PathLike[str]:
    return source.file if isinstance(source, Excerpt) else source


def _up_to(max_seconds: float, audio: OpenSource) -> Generator[np.ndarray, None, None]:
    """All the blocks, with the limit checked again, because a header can give too little."""
    n_samples = 0
    for samples in audio.read():
        n_samples += len(samples)
        check_duration(n_samples / audio.rate, max_seconds, audio.name)
        yield samples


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
        return samples.reshape(-1, 1)
    if not min(samples.shape) <= MAX_CHANNELS < max(samples.shape):
        raise ValueError(
            f"{name} has shape {samples.shape}, so it is ambiguous which axis holds the channels. "
            "Mix it down to mono first, for example with samples.mean(axis=channel_axis)."
        )
    return samples if samples.shape[0] > samples.shape[1] else samples.T
