"""Splitting annotated recordings into folds."""

import warnings
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from skser.audio.clip import Clip, Excerpt, Source, is_path
from skser.audio.gate import OpenSource
from skser.detection.scoring import EventLike
from skser.evaluation.clips import check_folds
from skser.protocols import Label


class Piece(NamedTuple):
    """A recording, or the stretch of it from `start` seconds, and the events in its own time."""

    recording: int
    source: Source
    events: list[EventLike]
    start: float = 0.0


def make_folds(
    pieces: list[Piece],
    folds: ArrayLike | None,
    groups: ArrayLike | None,
    n_folds: int,
    bare_rate: float,
    random: np.random.RandomState,
) -> list[list[Piece]]:
    """The pieces to test in each fold. Some other fold always has events to learn from."""
    if folds is not None:
        check_folds(np.asarray(folds), groups, "recordings")
        fold_of = np.asarray(folds).tolist()
    else:
        if n_folds < 2:
            raise ValueError("Cross-validation needs at least two folds.")
        group_of = list(range(len(pieces))) if groups is None else np.asarray(groups).tolist()
        if len({group for group, piece in zip(group_of, pieces, strict=True) if piece.events}) == 1:
            warnings.warn(
                "All the events are in one recording or group, so stretches of it are held out in "
                "turn. Other days and places may score lower.",
                stacklevel=3,
            )
            pieces = [part for piece in pieces for part in _stretches(piece, n_folds, bare_rate)]
            group_of = list(range(len(pieces)))
        fold_of = _spread_classes(pieces, group_of, n_folds, random)
    by_fold = defaultdict(list)
    for fold, piece in zip(fold_of, pieces, strict=True):
        by_fold[fold].append(piece)
    _check_classes([{e[2] for piece in fold for e in piece.events} for fold in by_fold.values()])
    return list(by_fold.values())


def _spread_classes(
    pieces: list[Piece], group_of: Sequence[object], n_folds: int, random: np.random.RandomState
) -> list[int]:
    """Rare classes choose first: each group goes to the fold that has least of its classes."""
    counts: dict[object, Counter[Label]] = {group: Counter() for group in group_of}
    for group, piece in zip(group_of, pieces, strict=True):
        counts[group].update(event[2] for event in piece.events)
    n_groups_with = Counter(label for own in counts.values() for label in own)
    totals = Counter(event[2] for piece in pieces for event in piece.events)
    draws = dict(zip(counts, random.random_sample(len(counts)), strict=True))

    def turn(group: object) -> tuple[float, float]:
        return min((n_groups_with[label] for label in counts[group]), default=np.inf), draws[group]

    held: list[Counter[Label]] = [Counter() for _ in range(n_folds)]
    sizes, fold_of = [0] * n_folds, {}
    for group in sorted(counts, key=turn):
        own = counts[group]
        crowding = [sum(n * fold[c] / totals[c] ** 2 for c, n in own.items()) for fold in held]
        fold_of[group] = best = min(range(n_folds), key=lambda fold: (crowding[fold], sizes[fold]))
        held[best].update(own)
        sizes[best] += 1
    return [fold_of[group] for group in group_of]


def _stretches(piece: Piece, count: int, bare_rate: float) -> list[Piece]:
    """Up to `count` stretches with about as many events each, cut in the middle of pauses."""
    events = sorted(piece.events, key=lambda event: event[0])
    reached = np.maximum.accumulate([event[1] for event in events])
    after_pause = np.flatnonzero([event[0] for event in events[1:]] >= reached[:-1]) + 1
    after_pause = after_pause[[events[i][0] > events[i - 1][0] for i in after_pause]]
    if not len(after_pause):
        return [piece]
    wanted = np.arange(1, count) * len(events) / count
    firsts = sorted({int(after_pause[np.abs(after_pause - at).argmin()]) for at in wanted})
    audio = OpenSource(piece.source, bare_rate, f"Recording {piece.recording}")
    times = [0.0, *(float(reached[i - 1] + events[i][0]) / 2 for i in firsts), audio.seconds]
    return [
        Piece(
            piece.recording,
            _cut(piece.source, audio, start, stop),
            [(e[0] - start, e[1] - start, e[2]) for e in events[first:last]],
            start,
        )
        for (start, stop), (first, last) in zip(
            pairwise(times), pairwise([0, *firsts, len(events)]), strict=True
        )
    ]


def _cut(source: Source, audio: OpenSource, start: float, stop: float) -> Source:
    if isinstance(source, Excerpt):
        return Excerpt(source.file, source.onset + start, source.onset + stop)
    if is_path(source):
        return Excerpt(source, start, stop)
    first, last = round(start * audio.rate), round(stop * audio.rate)
    samples = np.concatenate(list(audio.read(first, last - first)))
    return Clip(samples, audio.rate, source.name) if isinstance(source, Clip) else samples


def _check_classes(labels_by_fold: list[set[Label]]) -> None:
    if sum(map(bool, labels_by_fold)) < 2:
        raise ValueError(
            "Cross-validation needs events in at least two folds. Annotate more events or "
            "recordings, or score a saved model."
        )
    n_folds_with = Counter(label for labels in labels_by_fold for label in labels)
    if rare := sorted(str(label) for label, count in n_folds_with.items() if count == 1):
        warnings.warn(
            f"Only one fold has {', '.join(rare)}, so the model that is tested on these events has "
            "learnt none, and they count as missed. Annotate them in more recordings.",
            stacklevel=4,
        )
