"""SoundEventClassifier away from cut, clean clips: `python -m benchmarks.field [PART ...]`."""

from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np

from benchmarks.common import RATE, SETS, calibration_error, header, pair, real_set, row, run_parts
from benchmarks.conditions import FIELD, site
from benchmarks.peer import FieldPeer
from skser import SoundEventClassifier

NAMES = [f"`{name}`" for name in SETS]


def folds_of(name: str) -> Iterator[np.ndarray]:
    """Which clips are each fold's test clips."""
    folds = real_set(name).folds
    return (folds == fold for fold in np.unique(folds))


@cache
def models(name: str, kind: type = SoundEventClassifier) -> list[tuple[Any, np.ndarray]]:
    """Each fold's model, trained with the known noise, and its test clips."""
    X, y = real_set(name).data, real_set(name).target
    return [(kind().fit(X[~test], y[~test], noise=site().heard), test) for test in folds_of(name)]


def field_results(name: str) -> np.ndarray:
    """Whether each clip is right, its confidence, and whether it is kept: (5, 3, n_clips)."""
    X, y, random = real_set(name).data, real_set(name).target, np.random.default_rng(0)
    results = np.empty((len(FIELD), 3, len(y)))
    for model, test in models(name):
        for own, condition in zip(results, FIELD, strict=True):
            clips = [site().in_field(condition, clip, random) for clip in X[test]]
            shares, _, kept = model.assess(clips, noise=site().heard)
            own[:, test] = (
                model.classes_[shares.argmax(axis=1)] == y[test],
                shares.max(axis=1),
                kept,
            )
    return results


def rooms() -> None:
    header("Accuracy (kept)", *FIELD, "Mean", "Calibration error")
    for name in SETS:
        right, confidence, kept = field_results(name).swapaxes(0, 1)
        cells = [
            f"{100 * a.mean():.1f} ({100 * b.mean():.0f})" for a, b in zip(right, kept, strict=True)
        ]
        row(
            f"`{name}`",
            *cells,
            100 * right.mean(),
            calibration_error(confidence.ravel(), right.ravel()),
        )


def peer() -> None:
    header("Field peer", *FIELD, "Mean")
    for name in SETS:
        X, y, random = real_set(name).data, real_set(name).target, np.random.default_rng(0)
        n_right = [
            [
                np.sum(model.predict([site().in_field(c, x, random) for x in X[test]]) == y[test])
                for c in FIELD
            ]
            for model, test in models(name, FieldPeer)
        ]
        scores = 100 * np.sum(n_right, axis=0) / len(y)
        row(f"`{name}`", *scores, scores.mean())


def loose_accuracy(name: str) -> float:
    """Trained on loose clips, and tested on clean ones."""
    X, y, random, n_right = real_set(name).data, real_set(name).target, np.random.default_rng(0), 0
    for test in folds_of(name):
        clips = [site().in_field("loose", clip, random) for clip in X[~test]]
        model = SoundEventClassifier().fit(clips, y[~test], noise=site().heard)
        n_right += np.sum(model.predict(X[test]) == y[test])
    return 100 * n_right / len(y)


def few_clips(name: str, count: int) -> str:
    X, y, random, results = real_set(name).data, real_set(name).target, np.random.default_rng(0), []
    for test in folds_of(name):
        members = (np.flatnonzero(~test & (y == label)) for label in np.unique(y))
        train = np.concatenate([random.permutation(own)[:count] for own in members])
        model = SoundEventClassifier().fit(X[train], y[train])
        results.append(
            [model.predict(X[test]) == y[test], model.predict_proba(X[test]).max(axis=1)]
        )
    return "{:.1f} ({:.0f})".format(*100 * np.hstack(results).mean(axis=1))


def rare_class_accuracy() -> float:
    """Balanced accuracy of 3 clips of each `office` class against 160 of the others."""
    X, y, held_out, recalls = (
        real_set("office").data,
        real_set("office").target,
        next(folds_of("office")),
        [],
    )
    for label in np.unique(y):
        train = ~held_out & ((y != label) | (np.cumsum(~held_out & (y == label)) <= 3))
        found = SoundEventClassifier().fit(X[train], y[train] == label).predict(X[~train])
        recalls += [found[y[~train] == label].mean(), 1 - found[y[~train] != label].mean()]
    return 100 * float(np.mean(recalls))


def training_sets() -> None:
    header("Trained on", *NAMES)
    row("Loose clips", *map(loose_accuracy, SETS))
    for count in (1, 2, 5):
        row(f"{count} a class (mean confidence)", *(few_clips(name, count) for name in SETS))
    row("3 clips against 160, balanced", rare_class_accuracy(), "", "")


def stranger_shares(name: str, n_draws: int = 3) -> np.ndarray:
    """Percent kept, refused, confident though a stranger, and refused of noise and silence."""
    X, y, random, place = (
        real_set(name).data,
        real_set(name).target,
        np.random.default_rng(0),
        site(),
    )
    seconds = [*place.noise[: len(place.noise) // RATE * RATE].reshape(-1, RATE), np.zeros(RATE)]
    results, empty = [], []
    for test in list(folds_of(name)) * n_draws:
        classes = random.permutation(np.unique(y))
        known = np.isin(y, classes[: -(-len(classes) // 2)])
        model = SoundEventClassifier().fit(X[known & ~test], y[known & ~test], noise=place.heard)
        clips = [*X[test], *(place.noisy(clip, 10, random) for clip in X[test])]
        shares, _, kept = model.assess(clips, noise=place.heard)
        results.append([np.tile(known[test], 2), kept, shares.max(axis=1) > 0.5])
        empty.append(~model.assess(seconds, noise=place.heard).accepted)
    known, kept, confident = np.hstack(results)
    return 100 * np.array(
        [kept[known].mean(), 1 - kept[~known].mean(), confident[~known].mean(), np.mean(empty)]
    )


def strangers() -> None:
    header("Percent", *NAMES, "Mean")
    shares = np.array([stranger_shares(name) for name in SETS]).T
    labels = ["Trained classes kept", "Others refused", "Others with a probability over 0.5"]
    for label, values in zip([*labels, "Background and silence refused"], shares, strict=True):
        row(label, *values, values.mean())


def segment() -> None:
    """Models that know `cafe`, in other noises, with and without that noise's first third."""
    header("With / without the segment", *NAMES)
    for noise in ("birds", "boat", "city"):
        place, right, refused = site(noise), [], []
        seconds = list(place.noise[: len(place.noise) // RATE * RATE].reshape(-1, RATE))
        for name in SETS:
            X, y, random = real_set(name).data, real_set(name).target, np.random.default_rng(0)
            loose = np.fromiter((place.noisy(x, 5, random, loose=True) for x in X), object)
            both = [[(m, test, given) for m, test in models(name)] for given in (place.heard, None)]
            right.append(
                [
                    sum(np.sum(m.predict(loose[t], n) == y[t]) for m, t, n in each) / len(y)
                    for each in both
                ]
            )
            refused.append(
                [np.mean([m.score_samples(seconds, n) < 0.5 for m, _, n in each]) for each in both]
            )
        row(f"`{noise}`: loose clips at 5 dB, right", *map(pair, 100 * np.array(right)))
        row(f"`{noise}`: background, refused", *map(pair, 100 * np.array(refused)))


if __name__ == "__main__":
    run_parts(rooms, training_sets, strangers, segment, peer)
