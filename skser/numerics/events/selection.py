"""Choosing events among overlapping candidates, each a fixed time after its end."""

import numpy as np

from skser.numerics.compiled import kernel

TICK = 50
"""Frames between decisions. The grid is fixed, so they do not depend on how the audio arrives."""

PENDING, DROPPED = 0, -1
N_CROWDING = 3
CANDIDATE = np.dtype(
    [
        ("start", np.int64),
        ("stop", np.int64),
        ("label", np.int64),
        ("rank", np.float64),  # From 0 to 1. Higher ones are chosen first.
        ("chosen_at", np.int64),  # A tick's frame, PENDING or DROPPED.
        # The rank of other classes' events that cover it, that it covers, and that start with it.
        ("crowding", np.float64, N_CROWDING),
    ]
)
_SAME_CLASS_OVERLAP = 0.2  # Of the shorter one.


def as_candidates(spans: np.ndarray, labels: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    candidates = np.zeros(len(spans), CANDIDATE)
    candidates["start"], candidates["stop"] = spans.T
    candidates["label"], candidates["rank"] = labels, ranks
    return candidates


@kernel
def select(
    candidates: np.ndarray, after: int, until: int, horizon: int, longest: int, step: int
) -> None:
    """Decide, at each tick in (`after`, `until`], the candidates that stopped `horizon` before it.

    They are in order of their stops. Greedily by rank, a candidate is chosen unless one of its own
    class overlaps it. Rivals are all those that have stopped by the tick.
    """
    low = high = 0
    rivals, waiting = np.empty(len(candidates), np.int64), np.empty(len(candidates), np.int64)
    for tick in range(after - after % TICK + TICK, until + 1, TICK):
        due = tick - horizon
        while high < len(candidates) and candidates[high].stop <= tick:
            high += 1
        while low < high and candidates[low].stop < due - TICK - longest:
            low += 1
        n_rivals = n_waiting = 0
        for i in range(low, high):
            if candidates[i].chosen_at > PENDING:
                rivals[n_rivals], n_rivals = i, n_rivals + 1
            elif candidates[i].chosen_at == PENDING:
                place, n_waiting = n_waiting, n_waiting + 1
                while place and candidates[waiting[place - 1]].rank < candidates[i].rank:
                    waiting[place], place = waiting[place - 1], place - 1
                waiting[place] = i
        n_earlier, last_start = n_rivals, -1
        for i in waiting[:n_waiting]:
            own, clashes = candidates[i], False
            covered = covers = together = 0.0
            for j in rivals[:n_rivals]:
                other = candidates[j]
                overlap = min(own.stop, other.stop) - max(own.start, other.start)
                if overlap > 0:
                    share, others = (
                        overlap / (own.stop - own.start),
                        overlap / (other.stop - other.start),
                    )
                    clashes |= own.label == other.label and max(share, others) > _SAME_CLASS_OVERLAP
                    covered, covers = (
                        max(covered, share * other.rank),
                        max(covers, others * other.rank),
                    )
                    together = max(together, other.rank * (abs(own.start - other.start) <= step))
            own.crowding[0], own.crowding[1], own.crowding[2] = covered, covers, together
            if not clashes:
                rivals[n_rivals], n_rivals = i, n_rivals + 1
                last_start = max(last_start, own.start) if own.stop <= due else last_start
            elif own.stop <= due:
                own.chosen_at = DROPPED
        # One that began before a due one goes with it, so that events come in order of onset.
        for i in rivals[n_earlier:n_rivals]:
            if candidates[i].start <= last_start:
                candidates[i].chosen_at = tick


def agreed_starts(chosen: np.ndarray, candidates: np.ndarray, reach: int) -> np.ndarray:
    """Each chosen one's start, averaged with those within `reach` of its rivals of the same class.

    Where noise hides an onset, the mean of the likely ones is nearer than the likeliest.
    """
    starts = chosen["start"].copy()
    for index, (start, stop, label, _, chosen_at, _) in enumerate(chosen.tolist()):
        first, last = np.searchsorted(candidates["stop"], [start, chosen_at], "right")
        rivals = candidates[first:last]
        offsets = rivals["start"] - start
        near = (rivals["label"] == label) & (np.abs(offsets) <= min(reach, (stop - start) // 2))
        weights = rivals["rank"][near] ** 2
        starts[index] += round(weights @ offsets[near] / (weights.sum() + 1e-12))
    return starts
