"""Plain NumPy versions and peer libraries, which the speed benchmark times beside skser."""

from collections.abc import Callable
from typing import Any

import librosa
import numpy as np
import spams
from gammatone.filters import centre_freqs, erb_filterbank, make_erb_filters

from benchmarks.peer import RATE, read
from benchmarks.timing import Rival

_CLIPS_TIMED = 10
_ERB_FILTERS = make_erb_filters(RATE, centre_freqs(RATE, 50, 100))


def clip_by_clip(name: str, function: Callable[[np.ndarray], Any], X: list[Any]) -> Rival:
    """A peer that takes clips one by one, timed on a few of them and scaled up."""
    some = X[:: -(-len(X) // _CLIPS_TIMED)]
    return Rival(name, lambda: [function(read(clip)) for clip in some], len(X) / len(some))


def gammatone(samples: np.ndarray) -> np.ndarray:
    return erb_filterbank(samples, _ERB_FILTERS)


def mean_mfcc(samples: np.ndarray) -> np.ndarray:
    mfcc = librosa.feature.mfcc(y=samples, sr=RATE, n_mfcc=13, n_mels=40, n_fft=256, hop_length=128)
    return mfcc.mean(axis=1)


def spectrogram_image(samples: np.ndarray) -> np.ndarray:
    image = np.abs(librosa.stft(samples, n_fft=256, hop_length=128))[:120]
    image = image[:, : image.shape[1] // 10 * 10] / image.max()
    planes = np.clip(
        1.5 - np.abs(4 * image - np.arange(1, 4, dtype=np.float32)[:, None, None]), 0, 1
    )
    blocks = planes.reshape(3, 10, 12, 10, -1)
    return np.stack([blocks.mean(axis=(2, 4)), blocks.var(axis=(2, 4))])


class BatchedPursuit:
    """60 steps of matching pursuit, each over all of a clip's frames at once."""

    def __init__(self, atoms: np.ndarray):
        atoms = np.where(np.abs(atoms) < 1e-12, 0, atoms)  # Denormals would slow it unfairly.
        gram = atoms @ atoms.T
        self.atoms = atoms.astype(np.float32)
        self.gram = np.where(np.abs(gram) < 1e-12, 0, gram).astype(np.float32)

    def __call__(self, samples: np.ndarray) -> np.ndarray:
        frames = librosa.util.frame(samples, frame_length=256, hop_length=128, axis=0)
        correlations = np.ascontiguousarray(frames) @ self.atoms.T
        rows, energies = np.arange(len(frames)), np.zeros(len(self.atoms) // 4)
        for _ in range(60):
            best = np.abs(correlations).argmax(axis=1)
            coefficients = correlations[rows, best]
            correlations -= coefficients[:, None] * self.gram[best]
            energies += np.bincount(best // 4, coefficients**2, len(energies))
        return energies


def nearest_by_equation_17(templates: np.ndarray, queries: np.ndarray) -> list[int]:
    means, variances = templates[:, ::2].copy(), templates[:, 1::2] + np.float32(1e-3)
    deviations, nearest = np.sqrt(variances), []
    for query in queries:
        own = query[1::2] + np.float32(1e-3)
        total = own + variances
        overlap = np.sqrt(2 * np.sqrt(own) * deviations / total)
        overlap *= np.exp(-0.25 * (query[::2] - means) ** 2 / total)
        nearest.append(int(np.sqrt(np.maximum(1 - overlap, 0)).sum(axis=1).argmin()))
    return nearest


def spams_codes(atoms: np.ndarray, queries: np.ndarray, alpha: float, n_threads: int) -> np.ndarray:
    columns = np.asfortranarray(queries.T), np.asfortranarray(atoms.T)
    return spams.lasso(*columns, lambda1=alpha, mode=2, numThreads=n_threads).T
