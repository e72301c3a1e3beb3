"""Framing, short-time spectra and mel cepstra."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import as_strided
from scipy import fft

from skser.parallel import in_batches

_MEL_KNEE_HZ, _MEL_KNEE, _MEL_LOG_STEP = 1000.0, 15.0, np.log(6.4) / 27  # Slaney's mel scale
_RANGE_DB = 80
_VALUES_PER_PART = 1 << 18  # Smaller parts would make threads queue for the GIL.


def frames(samples: np.ndarray, length: int, hop: int, margin: int = 0) -> np.ndarray:
    """Overlapping frames after `margin` zeros at each end. A short clip is padded to one frame."""
    signal = np.zeros(max(length, len(samples) + 2 * margin), np.float32)
    signal[margin : margin + len(samples)] = samples
    shape = (1 + (len(signal) - length) // hop, length)
    return as_strided(signal, shape, (hop * signal.itemsize, signal.itemsize), writeable=False)


def magnitude_spectrogram(samples: np.ndarray, length: int, hop: int) -> np.ndarray:
    """Magnitudes (n_frames, length // 2 + 1) of centred, Hann-windowed frames."""
    return np.concatenate(list(_magnitudes(samples, length, hop)))


def mean_mfcc(
    samples: np.ndarray, sample_rate: float, n_mfcc: int, n_mels: int, length: int, hop: int
) -> np.ndarray:
    """The mean over frames of the mel cepstrum, with librosa's conventions."""
    filters = _mel_filters(sample_rate, length, n_mels)
    mel = np.concatenate([np.square(part) @ filters for part in _magnitudes(samples, length, hop)])
    floor = max(1e-10, float(mel.max()) * 10 ** (-_RANGE_DB / 10))
    levels = np.log(np.maximum(mel, np.float32(floor))).mean(axis=0) * np.float32(10 / np.log(10))
    return levels @ dct_basis(n_mels, n_mfcc)


@lru_cache(maxsize=32)
def dct_basis(size: int, n_terms: int) -> np.ndarray:
    """A (size, n_terms) matrix that gives the first terms of the orthonormal DCT-II."""
    return np.ascontiguousarray(fft.dct(np.eye(size), norm="ortho")[:, :n_terms], np.float32)


def _magnitudes(samples: np.ndarray, length: int, hop: int) -> Iterator[np.ndarray]:
    """The spectrogram in parts, which bounds the temporary arrays of a long clip."""
    framed = frames(samples, length, hop, length // 2)
    for part in in_batches(framed, -(-_VALUES_PER_PART // length)):
        yield np.abs(fft.rfft(part * _hann(length)))


@lru_cache(maxsize=32)
def _hann(length: int) -> np.ndarray:
    return np.hanning(length + 1)[:-1].astype(np.float32)


@lru_cache(maxsize=32)
def _mel_filters(sample_rate: float, length: int, n_mels: int) -> np.ndarray:
    """Triangles of unit area, (length // 2 + 1, n_mels)."""
    ratio = sample_rate / 2 / _MEL_KNEE_HZ
    top = _MEL_KNEE + np.log(ratio) / _MEL_LOG_STEP if ratio > 1 else _MEL_KNEE * ratio
    mels = np.linspace(0, top, n_mels + 2)
    above_knee = np.exp((mels - _MEL_KNEE) * _MEL_LOG_STEP)
    edges = _MEL_KNEE_HZ * np.where(mels > _MEL_KNEE, above_knee, mels / _MEL_KNEE)
    hz = fft.rfftfreq(length, 1 / sample_rate)
    triangles = [np.interp(hz, edges[i : i + 3], [0, 1, 0]) for i in range(n_mels)]
    return (np.column_stack(triangles) * 2 / (edges[2:] - edges[:-2])).astype(np.float32)
