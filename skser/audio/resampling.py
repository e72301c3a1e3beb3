"""Changing the sample rate of a whole clip, or of audio that arrives in blocks."""

import math
from collections.abc import Iterable, Iterator

import numpy as np
import soxr

_FILTER_SAMPLES = 512  # More than soxr's filter spans, at the lower of the two rates.


class Resampler:
    """Resamples mono audio block by block, with the same result however it is split.

    The audio is taken to hold its first value before it and its last after it, so a DC offset
    passes through with no click at either end.
    """

    def __init__(self, rate: float, new_rate: float):
        self._ratio = new_rate / rate
        self._stream = None if rate == new_rate else soxr.ResampleStream(rate, new_rate, 1)
        self._first = self._last = np.float32(0)
        self._n_in = self._n_out = 0

    def push(self, samples: np.ndarray) -> np.ndarray:
        """The float32 samples that are now ready. They lag a little behind those pushed."""
        samples = np.asarray(samples, np.float32)
        if self._stream is None or not len(samples):
            return samples
        if not self._n_in:
            self._first = samples[0]
        ready = self._stream.resample_chunk(samples - self._first)
        self._last = samples[-1]
        self._n_in += len(samples)
        self._n_out += len(ready)
        return ready + self._first

    def close(self) -> np.ndarray:
        """The rest of the samples."""
        if self._stream is None or not self._n_in:
            return np.zeros(0, np.float32)
        n_held = math.ceil(_FILTER_SAMPLES / min(self._ratio, 1))
        held = np.full(n_held, self._last - self._first, np.float32)
        rest = self._stream.resample_chunk(held, last=True)
        return rest[: int(self._n_in * self._ratio + 0.5) - self._n_out] + self._first


def resampled_blocks(
    blocks: Iterable[np.ndarray], rate: float, new_rate: float
) -> Iterator[np.ndarray]:
    """The blocks at `new_rate`. None is empty."""
    resampler = Resampler(rate, new_rate)
    yield from filter(len, map(resampler.push, blocks))
    if len(rest := resampler.close()):
        yield rest


def resample(samples: np.ndarray, rate: float, new_rate: float) -> np.ndarray:
    """A whole clip at `new_rate`. It may lose its DC offset."""
    if rate == new_rate:
        return samples
    if samples[0] and samples[-1]:  # An offset would ring at the ends; digital silence has none.
        # A constant's mean can be off by rounding, which `normalise` would then make loud.
        constant = samples[0] == samples[-1] and (samples == samples[0]).all()
        samples = samples - (samples[0] if constant else np.float32(dc_offset(samples)))
    resampled = soxr.resample(samples, rate, new_rate)
    return resampled if len(resampled) else np.zeros(1, np.float32)


def dc_offset(samples: np.ndarray) -> float:
    return float(np.einsum("i->", samples)) / len(samples)  # Several times as fast as `mean`.
