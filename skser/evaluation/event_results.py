"""The results of `evaluate_recordings`."""

from bisect import bisect
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import itemgetter
from typing import NamedTuple

from skser.audio.clip import DEFAULT_SAMPLE_RATE, Source
from skser.detection.scoring import EventLike, EventScores, Tally, match_events, score_events
from skser.detection.stream import Event
from skser.evaluation.review import THRESHOLDS, Curves, Mistake, name_of, with_overall
from skser.protocols import Label
from skser.text import Output, open_output, write_csv

_ONSET = itemgetter(0)
_COLUMNS = """file outcome found_onset found_offset found_label score true_onset true_offset
true_label"""


class _Outcome(NamedTuple):
    recording: int
    found: Event | None
    true: EventLike | None

    @property
    def labels(self) -> tuple[Label | None, Label | None]:
        return self.true[2] if self.true else None, self.found.label if self.found else None

    @property
    def kind(self) -> str:
        if self.found and self.true:
            return "right" if self.found.label == self.true[2] else "wrong label"
        return "false alarm" if self.found else "missed"

    @property
    def span(self) -> tuple[float, float]:
        events = [event for event in (self.found, self.true) if event]
        return min(event[0] for event in events), max(event[1] for event in events)


@dataclass(frozen=True, repr=False)
class RecordingEvaluation:
    """Held-out detections in each recording. It prints as its `scores`.

    Attributes
    ----------
    scores : EventScores
        As `score_events` gives them.
    sources : list
        The recordings as they were given.
    truth, found : list of lists
        Each recording's annotated and detected events.
    candidates : list of lists or None
        The events found with no least score, from which `curves` are drawn.
    collar : float
    bare_rate, heard_rate : float
        The rate of bare arrays, and the rate at which the model heard the recordings.
    """

    sources: Sequence[Source]
    truth: list[list[EventLike]]
    found: list[list[Event]]
    candidates: list[list[Event]] | None = None
    collar: float = 0.2
    bare_rate: float = DEFAULT_SAMPLE_RATE
    heard_rate: float = DEFAULT_SAMPLE_RATE

    def __repr__(self) -> str:
        return repr(self.scores)

    @cached_property
    def scores(self) -> EventScores:
        return score_events(self.found, self.truth, collar=self.collar)

    def confusions(self) -> Counter[tuple[Label | None, Label | None]]:
        """How many events have each pair of a true and a found label. None stands for no event."""
        return Counter(outcome.labels for outcome in self._outcomes)

    def mistakes(self) -> list[Mistake]:
        """False alarms and wrong labels, the surest first, and then misses, each class in turn."""
        wrong: list[tuple[float, Mistake]] = []
        n_missed: Counter[Label | None] = Counter()
        truth = [sorted(events, key=_ONSET) for events in self.truth]
        detected = [sorted(events, key=_ONSET) for events in self.found]
        for outcome in self._outcomes:
            if outcome.kind != "right":
                source, (label, found) = self.sources[outcome.recording], outcome.labels
                name = name_of(source, "Recording", outcome.recording)
                score = outcome.found.score if outcome.found else None
                n_missed[label] += score is None
                rank = n_missed[label] if score is None else -score
                mistake = Mistake(source, name, outcome.span, label, found, score)
                if None in outcome.labels:
                    others = (truth if outcome.found else detected)[outcome.recording]
                    mistake = mistake._replace(nearby=_overlapping(others, *outcome.span))
                wrong.append((rank, mistake))
        return [mistake for _, mistake in sorted(wrong, key=lambda ranked: ranked[0])]

    def curves(self) -> Curves:
        """Precision against recall by event, as the least score rises."""
        curves: dict[Label, list[Tally]] = {label: [] for label in self.scores.by_class}
        n_true = Counter(event[2] for events in self.truth for event in events)
        kept = self.found if self.candidates is None else self.candidates
        curves |= {event.label: [] for events in kept for event in events}
        for least in THRESHOLDS:
            kept = [[event for event in events if event.score >= least] for events in kept]
            n_found = Counter(event.label for events in kept for event in events)
            n_right = Counter(
                events[index].label
                for events, truth in zip(kept, self.truth, strict=True)
                for index in match_events(events, truth, self.collar)
            )
            for label, curve in curves.items():
                curve.append(Tally(n_right[label], n_found[label], n_true[label]))
        return with_overall(curves)

    def columns(self) -> dict[str, Sequence[object]]:
        """A table with a row for each event, found or true, as `pandas.DataFrame` takes it."""
        names = [name_of(source, "Recording", i) for i, source in enumerate(self.sources)]
        rows = [
            (names[o.recording], o.kind, *(o.found or [None] * 4), *(o.true or [None] * 3)[:3])
            for o in self._outcomes
        ]
        return {name: [row[i] for row in rows] for i, name in enumerate(_COLUMNS.split())}

    def save_csv(self, path: Output) -> None:
        """Write `columns` to a file."""
        table = self.columns()
        with open_output(path) as file:
            write_csv(file, list(table), zip(*table.values(), strict=True))

    @cached_property
    def _outcomes(self) -> list[_Outcome]:
        return [
            outcome
            for index in range(len(self.sources))
            for outcome in sorted(self._outcomes_in(index), key=lambda outcome: outcome.span)
        ]

    def _outcomes_in(self, recording: int) -> Iterator[_Outcome]:
        found, truth = self.found[recording], self.truth[recording]
        # What is left after the right pairs is paired again, whatever its labels.
        for ignores_labels in (False, True):
            pairs = match_events(
                [event._replace(label="") for event in found] if ignores_labels else found,
                [(event[0], event[1], "") for event in truth] if ignores_labels else truth,
                self.collar,
            )
            yield from (_Outcome(recording, found[i], truth[j]) for i, j in pairs.items())
            paired = set(pairs.values())
            found = [event for i, event in enumerate(found) if i not in pairs]
            truth = [event for j, event in enumerate(truth) if j not in paired]
        yield from (_Outcome(recording, event, None) for event in found)
        yield from (_Outcome(recording, None, event) for event in truth)


def _overlapping(events: Sequence[EventLike], onset: float, offset: float) -> EventLike | None:
    """Of the two events that start next to `onset`, the nearer one that overlaps the span."""
    after = bisect(events, onset, key=_ONSET)
    near = [e for e in events[max(after - 1, 0) : after + 1] if e[0] < offset and onset < e[1]]
    return min(near, key=lambda event: abs(event[0] - onset), default=None)
