"""The speed benchmark's audio: synthetic, from seeds that no default was chosen on."""

import tempfile
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import soundfile
import soxr

from benchmarks.common import RATE
from skser.datasets import make_noise, make_sound_events

SCRATCH = tempfile.TemporaryDirectory()
NOISE = make_noise("babble", 5, random_state=77).samples


@cache
def clips(count: int, duration: float) -> tuple[list[np.ndarray], np.ndarray]:
    events, labels = make_sound_events(min(count, 10), -(-count // 10), random_state=77)
    return [np.resize(event.samples, int(duration * RATE)) for event in events], labels


@cache
def files(count: int, duration: float) -> tuple[list[str], np.ndarray]:
    """The same clips as 44.1 kHz WAV files in class folders."""
    paths = []
    for index, (samples, label) in enumerate(zip(*clips(count, duration), strict=True)):
        paths.append(Path(SCRATCH.name, f"{count}x{duration}", label, f"{index}.wav"))
        paths[-1].parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(paths[-1], soxr.resample(samples, RATE, 44100), 44100)
    return [str(path) for path in paths], clips(count, duration)[1]


def fit_and_predict(model: Any, X: Any, y: np.ndarray, test: np.ndarray, noise: np.ndarray) -> None:
    model.fit([X[i] for i in np.flatnonzero(~test)], y[~test], noise=noise)
    model.predict([X[i] for i in np.flatnonzero(test)], noise=noise)


def class_folders() -> Path:
    """The folder of 200 files of 5 s."""
    return Path(files(200, 5)[0][0]).parents[1]
