"""The audio that the training commands' arguments name."""

from argparse import Namespace
from collections.abc import Iterable
from pathlib import Path

from sklearn.utils import Bunch

from skser.audio.clip import Source
from skser.datasets import load_clips, load_recordings
from skser.datasets.files import as_source, expand_folders, summary


def load_data(args: Namespace, as_recordings: bool) -> Bunch:
    load = load_recordings if as_recordings else load_clips
    return load(args.data, raw_sample_rate=args.raw_rate, label_column=args.label_column)


def noise_files(paths: Iterable[Path], raw_rate: float | None) -> list[Source]:
    files, problems = expand_folders(paths)
    if problems:
        raise ValueError(summary(list(problems.values())))
    return [as_source(file, raw_rate) for file in files]


def describe_data(data: Bunch, as_recordings: bool) -> str:
    if not as_recordings:
        return f"{_count(len(data.data), 'clip')} in {_count(len(set(data.target)), 'class')}"
    labels = [event[2] for events in data.target for event in events]
    return (
        f"{_count(len(labels), 'event')} of {_count(len(set(labels)), 'class')} in "
        f"{_count(len(data.data), 'recording')}"
    )


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}" + ("" if number == 1 else "es" if noun.endswith("s") else "s")
