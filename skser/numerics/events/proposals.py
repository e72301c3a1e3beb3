"""Intervals that may be events, from curves of how likely a start, a stop and a sound are."""

from typing import NamedTuple

import numpy as np

from skser.numerics.compiled import kernel, subroutine

ONSET, OFFSET, ACTIVE = range(3)
"""The columns of the curves, which have a row for each step."""

N_CUES = 7
REACH = 8
"""Steps before a proposal and after it that `propose` looks at."""

_PEAK_RADIUS, _LEAST_PEAK = 2, 0.06
_CUT_BY_ONSET = 0.5  # A louder sound can hide the end of the one before it.


class Pairing(NamedTuple):
    """How starts are found for an end."""

    n_onsets: int
    least_score: float  # Of the onset, times the offset, times the squared activity between.
    reach: int  # Frames within which a chosen event's start is averaged with its rivals'.


class Proposals(NamedTuple):
    """Intervals in order of their stops, and what the curves say in and around each."""

    spans: np.ndarray  # (n, 2): the first frame, and the one after the last.
    cues: np.ndarray  # (n, N_CUES)


def propose(
    curves: np.ndarray, first: int, stop: int, step: int, longest: int, pairing: Pairing
) -> Proposals:
    """Pair each likely end in steps `first` to `stop` with its likeliest starts.

    Going by their ends, a stream knows its proposals soon after they are over.
    """
    spans, cues = _pairs(
        curves, first, stop, longest // step, pairing.n_onsets, pairing.least_score
    )
    return Proposals(spans * step, cues)


@subroutine
def _highest(curves: np.ndarray, column: int, first: int, stop: int) -> float:
    top = 0.0
    for t in range(max(first, 0), min(stop, len(curves))):
        top = max(top, curves[t, column])
    return top


@subroutine
def _activity(curves: np.ndarray, first: int, stop: int) -> float:
    total = 0.0
    for t in range(max(first, 0), min(stop, len(curves))):
        total += curves[t, ACTIVE]
    return total / (stop - first)


@kernel
def _pairs(
    curves: np.ndarray, first: int, stop: int, longest: int, n_onsets: int, least: float
) -> tuple[np.ndarray, np.ndarray]:
    peaks = np.zeros((len(curves), 2))
    for t in range(max(first - longest, 0), stop):
        for column in range(2):
            height = curves[t, column]
            if height > _LEAST_PEAK and height >= _highest(
                curves, column, t - _PEAK_RADIUS, t + _PEAK_RADIUS + 1
            ):
                peaks[t, column] = height
    spans = np.empty(((stop - first) * n_onsets, 2), np.int64)
    cues, count = np.empty((len(spans), N_CUES), np.float32), 0
    best, starts = np.empty(n_onsets), np.empty(n_onsets, np.int64)
    for end in range(first, stop):
        ending, active = max(peaks[end, OFFSET], _CUT_BY_ONSET * peaks[end, ONSET]), 0.0
        best[:] = least
        for start in range(end - 1, max(end - longest, 0) - 1 if ending else end, -1):
            active += curves[start, ACTIVE]
            score, worst = ending * peaks[start, ONSET] * (active / (end - start)) ** 2, 0
            if score > least:
                for place in range(n_onsets):
                    worst = place if best[place] < best[worst] else worst
                if score > best[worst]:
                    best[worst], starts[worst] = score, start
        for place in range(n_onsets):
            if best[place] > least:
                start, row = starts[place], cues[count]
                spans[count, 0], spans[count, 1] = start, end
                row[0], row[1] = curves[start, ONSET], curves[end, OFFSET]
                row[2] = _activity(curves, start, end)
                row[3] = _highest(curves, ONSET, start + 3, end - 2)
                row[4] = _highest(curves, OFFSET, start + 2, end - 3)
                row[5] = _activity(curves, start - REACH, start - 1)
                row[6] = _activity(curves, end + 2, end + REACH)
                count += 1
    return spans[:count], cues[:count]
