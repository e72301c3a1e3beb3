"""SoundEventDetector's accuracy: `python -m benchmarks.detection [PART ...]`."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

import numpy as np

from benchmarks.common import (
    BACKGROUNDS,
    RATE,
    calibration_error,
    data_folder,
    header,
    real_set,
    row,
    run_parts,
)
from benchmarks.conditions import SCENES, site
from benchmarks.field import models
from skser import SoundEventClassifier, SoundEventDetector, detect_events, score_events
from skser.datasets import load_recordings
from skser.detection.scoring import match_events

STEADY = ("chainsaw", "fire_crackling", "helicopter", "rain", "sea_waves")


@cache
def test_scenes(name: str, fold: int) -> dict[str, list[tuple[np.ndarray, Any]]]:
    """Scenes of one fold's clips: three of each kind for a small set, so that they vary less."""
    data, random = real_set(name), np.random.default_rng(fold)
    test = data.folds == np.unique(data.folds)[fold]
    make = partial(site().scene, clips=data.data[test], labels=data.target[test], random=random)
    count = 3 if test.sum() < 100 else 1
    return {
        kind: [(x.astype("f4"), t) for x, t in (make(kind) for _ in range(count))]
        for kind in SCENES
    }


def scene_row(label: str, name: str, detectors: Sequence[Callable[[np.ndarray], Any]]) -> None:
    """Pooled over the first folds, one for each detector."""
    scores, confidence, right = [], [], []
    for kind in SCENES:
        cases = [(d, *s) for fold, d in enumerate(detectors) for s in test_scenes(name, fold)[kind]]
        found, truth = [detect(x) for detect, x, _ in cases], [t for *_, t in cases]
        scores.append(score_events(found, truth).f1)
        for events, own in zip(found, truth, strict=True):
            matched = match_events(events, own)
            confidence += [event[3] for event in events]
            right += [index in matched for index in range(len(events))]
    error = calibration_error(np.array(confidence), np.array(right))
    row(label, *(f"{f1:.2f}" for f1 in scores), f"{np.mean(scores):.3f}", error)


def scenes(kind: type = SoundEventDetector) -> None:
    header("F1", *SCENES, "Mean", "Calibration error")
    for name in ("office", "percussion"):
        detectors = [partial(detect_events, model) for model, _ in models(name, kind)]
        scene_row(f"`{name}`, `{kind.__name__}`", name, detectors)
        test_scenes.cache_clear()


def plain_scenes() -> None:
    scenes(SoundEventClassifier)


def figure(label: str, value: str) -> None:
    header("Test", "Result")
    row(label, value)


def steady() -> None:
    data, random, found, truth = real_set("esc10"), np.random.default_rng(0), [], []
    for model, test in models("esc10", SoundEventDetector):
        chosen = test & np.isin(data.target, STEADY)
        samples, events = site().steady_scene(data.data[chosen], data.target[chosen], random)
        found.append(detect_events(model, samples))
        truth.append(events)
    figure("Steady sounds, F1 by second", f"{score_events(found, truth).by_second.f1:.3f}")


def edit_distance(ours: Sequence[Any], theirs: Sequence[Any]) -> int:
    costs = list(range(len(theirs) + 1))
    for count, item in enumerate(ours, 1):
        before, costs = costs, [count]
        for index, other in enumerate(theirs):
            costs.append(min(before[index] + (item != other), before[index + 1] + 1, costs[-1] + 1))
    return costs[-1]


def birdsong() -> None:
    train, test = (load_recordings(data_folder() / "finch" / part) for part in ("train", "test"))
    header("Birdsong, trained on", "F1", "Syllable errors (%)")
    for label, count in (("96 s", None), ("The first three songs", 3)):
        model = SoundEventDetector().fit(train.data[:count], train.target[:count])
        found, truth = [detect_events(model, path) for path in test.data], list(test.target)
        labels = [[[event[2] for event in events] for events in side] for side in (found, truth)]
        errors = sum(map(edit_distance, *labels)) / sum(map(len, truth))
        row(label, f"{score_events(found, truth, collar=0.02).f1:.3f}", f"{100 * errors:.2f}")


def false_alarms() -> None:
    data = real_set("office")
    header("False events a minute", "With its first third", "With no noise")
    unaware = SoundEventDetector().fit(data.data, data.target)
    for name in BACKGROUNDS:
        aware, noise = (
            SoundEventDetector().fit(data.data, data.target, site(name).heard),
            site(name).noise,
        )
        row(
            f"`{name}`",
            *(len(detect_events(m, noise)) * 60 * RATE / len(noise) for m in (aware, unaware)),
        )


def one_class() -> None:
    data, random, found, truth = real_set("office"), np.random.default_rng(0), [], []
    train = data.folds <= 3
    for label in np.unique(data.target):
        own = train & (data.target == label)
        model = SoundEventDetector().fit(data.data[own], data.target[own], site().heard)
        labels = [label if each == label else None for each in data.target[~train]]
        for _ in range(2):
            samples, events = site().scene("10 dB", data.data[~train], labels, random)
            found.append(detect_events(model, samples))
            truth.append(events)
    figure("One `office` class alone, F1", f"{score_events(found, truth).f1:.3f}")


def loose() -> None:
    data, random = real_set("office"), np.random.default_rng(0)
    train = data.folds != data.folds.min()
    clips = [site().in_field("loose", clip, random) for clip in data.data[train]]
    model = SoundEventDetector().fit(clips, data.target[train], site().heard)
    header("F1, first fold", *SCENES, "Mean", "Calibration error")
    scene_row("`office`, trained on loose clips", "office", [partial(detect_events, model)])


if __name__ == "__main__":
    run_parts(scenes, plain_scenes, steady, birdsong, false_alarms, one_class, loose)
