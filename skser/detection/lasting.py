"""Sounds too long for one proposal, as runs of overlapping windows. Times are in frames."""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from skser.numerics.events.proposals import OFFSET, ONSET

WINDOW, HOP = 600, 200
LOOK_BACK = WINDOW + 3 * HOP
"""How far before a window's end a run's edge can be put."""
BLUR = WINDOW + HOP
"""How far a run can outlast its sound."""

_SMOOTHING = 3  # Windows.
_OPENS, _CLOSES = 0.45, 0.25
_FEWEST_WINDOWS = 3  # A shorter sound is left to the proposals.
_EDGE_SLACK = 250

Peak = Callable[[int, int, int], int]
"""The frame at which a column of the curves is highest between two frames."""


@dataclass
class Run:
    label: int
    start: int
    stop: int = 0
    total: float = 0.0
    n_windows: int = 0
    confirmed_at: float = math.inf
    closed_at: float = math.inf

    @property
    def probability(self) -> float:
        return self.total / self.n_windows

    def holds(self, label: int, start: int, stop: int, now: float = math.inf) -> bool:
        """Whether a short event of its class overlaps it, by what was known at frame `now`."""
        end = self.stop if self.closed_at < math.inf and self.closed_at <= now else math.inf
        return label == self.label and self.start < stop and start < end

    def explains(self, label: int, start: int, stop: int, now: float) -> bool:
        """Whether at frame `now` this run is sure to stand for a short event."""
        return self.confirmed_at <= now and self.holds(label, start, stop, now)


def window_spans(after: int, until: int) -> np.ndarray:
    """The windows that end in (`after`, `until`]. The first ones are cut short by the start."""
    stops = np.arange(max(after - after % HOP + HOP, 2 * HOP), until + 1, HOP)
    return np.column_stack([np.maximum(stops - WINDOW, 0), stops])


class RunTracker:
    """Opens and closes a run for each class as its smoothed probability rises and falls.

    It records when it knew each thing on the proposals' clock, which is `lead` frames behind.
    """

    def __init__(self, labels: tuple[int, ...], lead: int):
        self.runs: list[Run] = []
        self._labels, self._lead = labels, lead
        self._open: dict[int, Run] = {}
        self._recent: deque[np.ndarray] = deque(maxlen=_SMOOTHING)

    def add(self, probabilities: np.ndarray, now: int, peak: Peak) -> list[Run]:
        """Take the window that ends at `now`, and return the runs that it closes."""
        self._recent.append(probabilities)
        smooth = np.mean(self._recent, axis=0).tolist()
        edge = now - WINDOW // 2 - HOP - HOP // 2  # Between this smoothed window and the last.
        lately = np.max(list(self._recent)[-2:], axis=0).tolist()
        closed = []
        for label, value, latest in zip(self._labels, smooth, lately, strict=True):
            run = self._open.get(label)
            if run is None and value >= _OPENS:
                start = peak(ONSET, edge - _EDGE_SLACK, edge + _EDGE_SLACK) if edge > 0 else 0
                run = self._open[label] = Run(label, start)
                self.runs.append(run)
            if run and latest >= _CLOSES:
                run.total, run.n_windows = run.total + value, run.n_windows + 1
                if run.n_windows == _FEWEST_WINDOWS + 1:
                    run.confirmed_at = now - self._lead
            elif run:
                closed += self._close(
                    run, peak(OFFSET, edge - _EDGE_SLACK, edge + _EDGE_SLACK), now - self._lead
                )
        return closed

    def close_all(self, end: int, peak: Peak) -> list[Run]:
        """The recording has ended. A sound that filled its last window goes on to that end."""
        closed = []
        for run in list(self._open.values()):
            goes_on = self._recent[-1][self._labels.index(run.label)] >= _OPENS
            if run.n_windows >= _FEWEST_WINDOWS - 1:
                run.confirmed_at = min(run.confirmed_at, end + 1)
            closed += self._close(
                run, end if goes_on else peak(OFFSET, end - WINDOW - HOP, end), end + 1
            )
        return closed

    def forget(self, before: int) -> None:
        self.runs = [run for run in self.runs if run.closed_at >= before]

    def _close(self, run: Run, stop: int, now: int) -> list[Run]:
        del self._open[run.label]
        run.stop, run.closed_at = max(stop, run.start + 1), now
        return [run] if run.confirmed_at <= now else []
