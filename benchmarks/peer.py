"""What a good user writes today: librosa MFCC statistics and an SVM, trained with noisy copies.

`python -m benchmarks.peer train|predict|evaluate FOLDER MODEL` is the peer of skser's commands.
"""

import sys
from pathlib import Path
from typing import Any

import joblib
import librosa
import numpy as np
from scipy.signal import fftconvolve
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

RATE = 16_000
SNRS_DB = (20, 10, 0)


def read(clip: Any) -> np.ndarray:
    if isinstance(clip, str | Path):
        return librosa.load(clip, sr=RATE)[0]
    return getattr(clip, "samples", clip)


def features(samples: np.ndarray) -> np.ndarray:
    samples = samples / (np.abs(samples).max() or 1)
    mfcc = librosa.feature.mfcc(y=samples, sr=RATE, n_mfcc=20, n_fft=512, hop_length=160, n_mels=40)
    delta = np.diff(mfcc)  # More accurate here than librosa.feature.delta, and faster.
    return np.concatenate([mfcc.mean(axis=1), mfcc.std(axis=1), delta.std(axis=1)])


def mix(samples: np.ndarray, noise: np.ndarray, snr_db: float, random: Any) -> np.ndarray:
    noise = np.resize(noise, max(len(noise), len(samples)))
    excerpt = noise[random.integers(len(noise) - len(samples) + 1) :][: len(samples)]
    return samples + excerpt * (samples.std() / excerpt.std() * 10 ** (-snr_db / 20))


def white_and_pink(random: Any) -> list[np.ndarray]:
    white = random.standard_normal(10 * RATE).astype(np.float32)
    spectrum = np.fft.rfft(white)
    return [
        white,
        np.fft.irfft(spectrum / np.sqrt(np.arange(1, len(spectrum) + 1))).astype(np.float32),
    ]


class Peer(ClassifierMixin, BaseEstimator):
    """Trained on the clean clips, and on copies in the known noise or in white and pink noise."""

    def fit(self, X: Any, y: Any, noise: Any = None) -> "Peer":
        random = np.random.default_rng(0)
        noises = white_and_pink(random) if noise is None else [read(noise)]
        rows = [
            features(version)
            for clip in map(read, X)
            for version in self.versions(clip, noises, random)
        ]
        labels = np.repeat(y, len(rows) // len(y))
        self.model_ = make_pipeline(StandardScaler(), SVC(C=10)).fit(rows, labels)
        self.classes_ = self.model_.classes_
        return self

    def predict(self, X: Any, noise: Any = None) -> np.ndarray:
        return self.model_.predict([features(read(clip)) for clip in X])

    def versions(self, clip: np.ndarray, noises: list[np.ndarray], random: Any) -> list[np.ndarray]:
        return [clip, *(mix(clip, noise, snr, random) for noise in noises for snr in SNRS_DB)]


class FieldPeer(Peer):
    """Also trained on four copies from made-up rooms, two of them noisy, and two loose ones."""

    def versions(self, clip: np.ndarray, noises: list[np.ndarray], random: Any) -> list[np.ndarray]:
        far = [fftconvolve(clip, made_up_room(random))[: len(clip) + RATE // 4] for _ in range(4)]
        far[2:] = [mix(each, noises[0], random.uniform(0, 20), random) for each in far[2:]]
        loose = [np.pad(clip, random.integers(RATE // 2, 2 * RATE, 2)) for _ in range(2)]
        loose = [mix(x, noises[0], 10 + 10 * np.log10(len(clip) / len(x)), random) for x in loose]
        return [*super().versions(clip, noises[:1], random), *far, *loose]


def made_up_room(random: Any) -> np.ndarray:
    """A direct sound and a decaying noise, through a randomly coloured microphone."""
    rt60 = random.uniform(0.15, 1.4)
    t = np.arange(RATE // 2) / RATE
    response = random.standard_normal(len(t)) * 10 ** (-3 * t / rt60)
    response *= 10 ** random.uniform(-0.5, 0.5) / np.linalg.norm(response)
    response[0] = 1
    spectrum = np.fft.rfft(response)
    colour_db = np.interp(np.log1p(np.arange(len(spectrum))), range(9), random.normal(0, 4, 9))
    return np.fft.irfft(spectrum * 10 ** (colour_db / 20)).astype(np.float32)


def main(command: str, folder: str, model_path: str) -> None:
    paths = sorted(Path(folder).glob("*/*.wav"))
    X, y = [read(path) for path in paths], np.array([path.parent.name for path in paths])
    random = np.random.default_rng(0)
    noise = white_and_pink(random)[1]
    if command == "train":
        joblib.dump(Peer().fit(X, y, noise).model_, model_path)
    elif command == "predict":
        print(joblib.load(model_path).predict([features(clip) for clip in X]))
    else:
        for train, test in StratifiedKFold(5).split(y, y):
            model = Peer().fit([X[i] for i in train], y[train], noise)
            for snr_db in (np.inf, *SNRS_DB):
                print(model.score([mix(X[i], noise, snr_db, random) for i in test], y[test]))


if __name__ == "__main__":
    main(*sys.argv[1:])
