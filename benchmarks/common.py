"""The real recordings, and Markdown tables."""

import os
import sys
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.utils import Bunch

from skser import evaluate
from skser.audio.batch import object_array
from skser.audio.gate import load_at_rate
from skser.datasets import load_clips
from skser.datasets.files import find_audio

RATE = 16_000
SETS = ("office", "percussion", "esc10")
NOISES = ("cafe", "city", "wind", "boat")
BACKGROUNDS = ("birds", "rain")


def data_folder() -> Path:
    if not os.environ.get("SKSER_DATA"):
        raise SystemExit("Set SKSER_DATA to the folder of recordings: see docs/benchmarks.md.")
    return Path(os.environ["SKSER_DATA"])


@cache
def real_set(name: str) -> Bunch:
    """A set of clips, as 16 kHz arrays."""
    clips = load_clips(data_folder() / name)
    clips.data = object_array([_read(path) for path in clips.data])
    return clips


@cache
def real_noise(name: str) -> np.ndarray:
    folder = "backgrounds" if name in BACKGROUNDS else "noise"
    return _read(data_folder() / folder / f"{name}.ogg")


def recordings_in(folder: str) -> list[np.ndarray]:
    return [_read(path) for path in find_audio(data_folder() / folder)]


def evaluation(
    model: Any, name: str, noise: str = "cafe", known: bool = True, **options: Any
) -> Any:
    """The benchmark protocol on one set."""
    clips = real_set(name)
    return evaluate(
        model,
        clips.data,
        clips.target,
        real_noise(noise),
        folds=clips.folds,
        known=known,
        **options,
    )


def accuracy(model: Any, name: str, noise: str = "cafe", known: bool = True, **options: Any) -> Any:
    return evaluation(model, name, noise, known, **options).accuracy()


def calibration_error(confidence: np.ndarray, right: np.ndarray) -> str:
    """Expected calibration error in ten bins."""
    bins = np.minimum(confidence * 10, 9).astype(int)
    return f"{np.abs(np.bincount(bins, confidence - right)).sum() / len(right):.3f}"


def run_parts(*parts: Callable[[], None]) -> None:
    """Run the parts named on the command line, or all."""
    for part in parts:
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            print(f"\n## {part.__name__}")
            part()


def header(*columns: str) -> None:
    print()
    row(*columns)
    row(*["---"] * len(columns))


def row(*cells: Any) -> None:
    texts = (f"{cell:.1f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print("| " + " | ".join(texts) + " |", flush=True)


def pair(values: Sequence[float]) -> str:
    return " / ".join(f"{value:.1f}" for value in values)


def _read(path: Any) -> np.ndarray:
    return load_at_rate(path, RATE, "The file")
