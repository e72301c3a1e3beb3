"""Comparing found events with true ones, by event and by second."""

import math
import numbers
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, cast

import numpy as np

from skser.protocols import Label
from skser.text import printable

EventLike = tuple[float, float, Label] | tuple[float, float, Label, float]
"""An `Event`, or a plain `(onset, offset, label)`."""
EventLists = Sequence[EventLike] | Sequence[Sequence[EventLike]] | np.ndarray
"""The events of one recording, or a list of events for each of several."""


class Tally(NamedTuple):
    """How many events, or seconds, were right, found and true. A ratio of none to none is 0."""

    n_right: int = 0
    n_found: int = 0
    n_true: int = 0

    @classmethod
    def total(cls, tallies: Iterable["Tally"]) -> "Tally":
        return cls(*map(sum, zip(*tallies, strict=True)))

    @property
    def precision(self) -> float:
        return self.n_right / max(self.n_found, 1)

    @property
    def recall(self) -> float:
        return self.n_right / max(self.n_true, 1)

    @property
    def f1(self) -> float:
        return 2 * self.n_right / max(self.n_found + self.n_true, 1)

    def __repr__(self) -> str:
        return (
            f"Tally(precision={self.precision:.3f}, recall={self.recall:.3f}, f1={self.f1:.3f}, "
            f"n_right={self.n_right}, n_found={self.n_found}, n_true={self.n_true})"
        )


@dataclass(frozen=True, repr=False)
class EventScores:
    """What `score_events` gives. It prints as a table.

    Attributes
    ----------
    precision, recall, f1 : float
        By event, from 0 to 1.
    by_event, by_second : Tally
        Each has `precision`, `recall`, `f1`, `n_right`, `n_found` and `n_true`.
    by_class : dict
        The `EventScores` of each label.
    """

    by_event: Tally
    by_second: Tally
    by_class: dict[Label, "EventScores"] = field(default_factory=dict)

    @property
    def precision(self) -> float:
        return self.by_event.precision

    @property
    def recall(self) -> float:
        return self.by_event.recall

    @property
    def f1(self) -> float:
        return self.by_event.f1

    def rows(self) -> list[tuple[Label, int, int, float, float, float, float, float, float]]:
        """For each class and `(all)`: true and found events, then the three ratios of each kind."""
        return [
            (
                name,
                s.by_event.n_true,
                s.by_event.n_found,
                *_ratios(s.by_event),
                *_ratios(s.by_second),
            )
            for name, s in [*self.by_class.items(), ("(all)", self)]
        ]

    def __repr__(self) -> str:
        rows = self.rows()
        names = [printable(row[0]) for row in rows]
        width = max(map(len, names))
        lines = [
            f"{'':{width + 16}}{'by event':>27}{'by second':>27}",
            f"{'class':{width}}    true   found" + "  precision  recall      F1" * 2,
        ]
        layout = "{:8}{:8}" + "{:11.3f}{:8.3f}{:8.3f}" * 2
        lines += [n.ljust(width) + layout.format(*r[1:]) for n, r in zip(names, rows, strict=True)]
        return "\n".join(lines)


def score_events(found: EventLists, truth: EventLists, *, collar: float = 0.2) -> EventScores:
    """Precision, recall and F1 of detections, by event and by second, overall and by class.

    By event, a found event is right if it is paired with a true one of its label that starts
    within `collar`. Pairs are one to one, and as many as possible. By second, a class is present in
    each whole second that one of its events touches.

    Parameters
    ----------
    found, truth : list of events, or a list of such lists
        `Event`s or `(onset, offset, label)`, in any order. The counts of several recordings are
        pooled.
    collar : float
        In seconds.

    Returns
    -------
    EventScores
    """
    check_collar(collar)
    by_event, by_second = defaultdict(list), defaultdict(list)
    for ours, theirs in paired_recordings(found, truth):
        for label, found_at, true_at in _by_label(ours, theirs):
            n_right = len(_pairs(ours, theirs, found_at, true_at, collar))
            by_event[label].append(Tally(n_right, len(found_at), len(true_at)))
            by_second[label].append(
                _tally_seconds([ours[i] for i in found_at], [theirs[i] for i in true_at])
            )
    by_class = {
        label: EventScores(Tally.total(by_event[label]), Tally.total(by_second[label]))
        for label in sorted(by_event, key=lambda label: (isinstance(label, str), label))
    }
    return EventScores(
        Tally.total(scores.by_event for scores in by_class.values()),
        Tally.total(scores.by_second for scores in by_class.values()),
        by_class,
    )


def match_events(
    found: Sequence[EventLike], truth: Sequence[EventLike], collar: float = 0.2
) -> dict[int, int]:
    """For each found event of one recording that is right, its index and that of its true event."""
    return {
        ours: theirs
        for _, found_at, true_at in _by_label(found, truth)
        for ours, theirs in _pairs(found, truth, found_at, true_at, collar)
    }


def check_collar(collar: float) -> None:
    if not collar >= 0:
        raise ValueError(f"collar must be 0 or more seconds, not {collar}.")


def paired_recordings(
    found: EventLists, truth: EventLists
) -> list[tuple[list[EventLike], list[EventLike]]]:
    """The checked found and true events of each recording."""
    ours, theirs = as_recordings(found, "found"), as_recordings(truth, "truth")
    if len(ours) != len(theirs):
        raise ValueError(
            f"found has the events of {len(ours)} recordings, and truth of {len(theirs)}. Give "
            "both a list for each recording."
        )
    return list(zip(ours, theirs, strict=True))


def as_recordings(events: EventLists, name: str) -> list[list[EventLike]]:
    """A checked list of events for each recording, whether one was given or several."""
    items = list(events)
    is_nested = bool(items) and isinstance(items[0], Iterable) and not _starts_with_time(items[0])
    recordings = cast(list[Iterable[EventLike]], items if is_nested else [items])
    return [[_checked(event, name) for event in recording] for recording in recordings]


def _starts_with_time(item: Iterable[object]) -> bool:
    return isinstance(next(iter(item), None), numbers.Real | str)


def _checked(event: EventLike, name: str) -> EventLike:
    try:
        if len(event) >= 3 and 0 <= event[0] <= event[1] < math.inf:
            return event
    except (TypeError, KeyError):
        pass
    raise ValueError(
        f"{name} holds {event!r}, which is not an event. Give (onset, offset, label), in seconds, "
        "with 0 <= onset <= offset."
    )


def _by_label(
    found: Sequence[EventLike], truth: Sequence[EventLike]
) -> Iterator[tuple[Label, list[int], list[int]]]:
    """Each label, and the indices of its found and its true events in order of onset."""
    indices: dict[Label, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
    for side, events in enumerate((found, truth)):
        for index in np.argsort([event[0] for event in events], kind="stable").tolist():
            indices[events[index][2]][side].append(index)
    for label, (found_at, true_at) in indices.items():
        yield label.item() if isinstance(label, np.generic) else label, found_at, true_at


def _pairs(
    found: Sequence[EventLike],
    truth: Sequence[EventLike],
    found_at: list[int],
    true_at: list[int],
    collar: float,
) -> list[tuple[int, int]]:
    """All collars are equal, so taking the earliest free partner gives the most pairs."""
    pairs: list[tuple[int, int]] = []
    free = 0
    for index in found_at:
        onset = found[index][0]
        while free < len(true_at) and onset - truth[true_at[free]][0] > collar:
            free += 1
        if free < len(true_at) and truth[true_at[free]][0] - onset <= collar:
            pairs.append((index, true_at[free]))
            free += 1
        elif pairs and onset - truth[pairs[-1][1]][0] <= collar:
            rival, partner = pairs[-1]
            if tuple(found[index][3:4]) > tuple(found[rival][3:4]):  # The surer of two is right.
                pairs[-1] = index, partner
    return pairs


def _tally_seconds(found: list[EventLike], truth: list[EventLike]) -> Tally:
    n_found, n_true = _n_seconds(found), _n_seconds(truth)
    return Tally(n_found + n_true - _n_seconds(found + truth), n_found, n_true)


def _n_seconds(events: list[EventLike]) -> int:
    """How many whole seconds any of the events touches."""
    count = reached = 0
    for start, stop in sorted((math.floor(event[0]), math.ceil(event[1])) for event in events):
        if stop > reached:
            count, reached = count + stop - max(start, reached), stop
    return count


def _ratios(tally: Tally) -> tuple[float, float, float]:
    return tally.precision, tally.recall, tally.f1
