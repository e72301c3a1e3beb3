"""The one detector: from running audio through curves, proposals and selection to events."""

from typing import NamedTuple

import numpy as np

from skser.audio.resampling import Resampler
from skser.detection.lasting import BLUR, LOOK_BACK, Run, RunTracker, window_spans
from skser.detection.listener import LEAST_MIN_SCORE, Heard, Listener
from skser.numerics.events.conditioning import Conditioner
from skser.numerics.events.proposals import REACH, propose
from skser.numerics.events.selection import CANDIDATE, PENDING, TICK, agreed_starts, select


class Found(NamedTuple):
    """An event in frames. Events are given in this order, however the audio was split."""

    known_at: float
    start: int
    stop: int
    label: int
    probability: float


def untold_part(run: Run, given: list[Found]) -> Found | None:
    """A closed run, less what short events have told of it. Those cannot be taken back."""
    start = run.start
    for event in given:
        is_sure = event.probability >= min(run.probability, LEAST_MIN_SCORE)
        if (
            is_sure
            and event.known_at < run.confirmed_at
            and run.holds(event.label, event.start, event.stop)
        ):
            start = max(start, event.stop)
    if start > run.start and run.stop - start <= BLUR:
        return None
    return Found(run.closed_at, start, run.stop, run.label, run.probability)


class Search:
    """One recording's state. Each stage takes what the one before has finished, on fixed grids."""

    def __init__(self, listener: Listener, sample_rate: float):
        self._listener, self._timing, bands = listener, listener.timing, listener.bands
        self._conditioner = Conditioner(sample_rate)
        self._resampler = Resampler(sample_rate, bands.sample_rate)
        self._filterbank = bands.stream()
        self._heard = Heard(0, np.zeros((0, bands.n_bands), np.float32), np.zeros(0, np.float32))
        self._curves = np.zeros((0, 3), np.float32)  # From the same frame as `_heard`.
        self._candidates = np.zeros(0, CANDIDATE)
        # Windows need no curves, so they run ahead of the proposals by this many frames.
        self._lead = (listener.context[1] + REACH + 1) * self._timing.step
        self._n_windowed = 0
        self._tracker = RunTracker(self._timing.lasting, self._lead)
        self._given: list[Found] = []  # Short events of lasting classes, which a run can hold.
        self._now = 0  # The frame up to which everything is decided.
        self._n_proposed = 0  # Steps at which proposals have ended.

    def advance(self, samples: np.ndarray, last: bool = False) -> list[Found]:
        """The events that these mono samples finish."""
        self._hear(samples, last)
        self._extend_curves(last)
        step, first = self._timing.step, self._heard.first
        n_ready = first // step + len(self._curves) - (0 if last else REACH)
        if n_ready <= self._n_proposed and not last:
            return []
        self._propose(n_ready)
        end = first + len(self._heard.power)
        now = end + self._timing.horizon + TICK if last else (n_ready - 1) * step
        runs = self._follow_runs(min(now + self._lead, end), last) if self._timing.lasting else []
        found = self._select(now)
        self._given += [event for event in found if event.label in self._timing.lasting]
        found += filter(None, (untold_part(run, self._given) for run in runs))
        self._now = now
        self._forget()
        return sorted(found)

    def _hear(self, samples: np.ndarray, last: bool) -> None:
        samples = self._resampler.push(self._conditioner.push(samples, last))
        if last:
            samples = np.concatenate([samples, self._resampler.close()])
        power = self._filterbank.close(samples) if last else self._filterbank.push(samples)
        first, old_power, old_samples = self._heard
        self._heard = Heard(
            first, np.concatenate([old_power, power]), np.concatenate([old_samples, samples])
        )

    def _extend_curves(self, last: bool) -> None:
        listener, first = self._listener, len(self._curves)
        n_steps = len(self._heard.power) // self._timing.step
        n_new = (n_steps - listener.context[1] - first) // listener.chunk * listener.chunk
        stop = n_steps + 1 if last else first + n_new  # A sound can stop at the very end.
        if stop > first:
            self._curves = np.concatenate([self._curves, listener.curves(self._heard, first, stop)])

    def _propose(self, n_ready: int) -> None:
        step, origin = self._timing.step, self._heard.first
        ends = self._n_proposed - origin // step, n_ready - origin // step
        proposals = propose(self._curves, *ends, step, self._timing.longest, self._listener.pairing)
        self._n_proposed = n_ready
        if len(proposals.spans):
            new = self._listener.candidates(self._heard, proposals)
            new["start"] += origin
            new["stop"] += origin
            self._candidates = np.concatenate([self._candidates, new], dtype=CANDIDATE)

    def _follow_runs(self, now: int, last: bool) -> list[Run]:
        spans, closed = window_spans(self._n_windowed, now), []
        self._n_windowed = now
        if len(spans):
            rows = self._listener.window_probabilities(self._heard, spans - self._heard.first)
            for row, stop in zip(rows, spans[:, 1].tolist(), strict=True):
                closed += self._tracker.add(row, stop, self._peak)
        return closed + (self._tracker.close_all(now, self._peak) if last else [])

    def _peak(self, column: int, first: int, stop: int) -> int:
        step, origin = self._timing.step, self._heard.first
        low = max(first - origin, 0) // step
        return origin + step * (
            low + int(self._curves[low : (stop - origin) // step + 1, column].argmax())
        )

    def _select(self, now: int) -> list[Found]:
        timing, candidates = self._timing, self._candidates
        select(candidates, self._now, now, timing.horizon, timing.longest, timing.step)
        chosen = candidates[candidates["chosen_at"] > max(self._now, PENDING)]
        if not len(chosen):
            return []
        chosen["start"] = agreed_starts(chosen, candidates, self._listener.pairing.reach)
        columns = (chosen[name].tolist() for name in ("chosen_at", "start", "stop", "label"))
        found = map(Found, *columns, self._listener.probabilities(chosen).tolist())
        runs = self._tracker.runs
        return [
            f
            for f in found
            if not any(run.explains(f.label, f.start, f.stop, f.known_at) for run in runs)
        ]

    def _forget(self) -> None:
        timing, (first, power, samples) = self._timing, self._heard
        oldest = self._now - timing.horizon - TICK - timing.longest
        self._candidates = self._candidates[self._candidates["stop"] >= oldest]
        self._tracker.forget(oldest)
        self._given = [
            event
            for event in self._given
            if event.stop >= oldest - LOOK_BACK
            or any(run.holds(event.label, event.start, event.stop) for run in self._tracker.runs)
        ]
        needed = max(timing.longest, LOOK_BACK) + (self._listener.context[0] + REACH) * timing.step
        n_steps = max(self._now - needed - first, 0) // timing.step
        n_frames = n_steps * timing.step
        self._heard = Heard(
            first + n_frames, power[n_frames:], samples[n_frames * self._listener.bands.hop :]
        )
        self._curves = self._curves[n_steps:]
