"""What each stage of a detector should give. Events are rows of start, stop and class."""

import numpy as np

from skser.detection.learned import N_HEADS
from skser.numerics.events.proposals import ACTIVE, OFFSET, ONSET

_MOST_CLASS_CURVES = 64
_EMPTY_SHARE, _KEPT_SHARE = 0.4, 0.14


def boundaries(n_steps: int, events: np.ndarray, step: int, n_classes: int) -> np.ndarray:
    """The three curves, then each class's activity, which only helps the networks to learn."""
    n_curves = min(n_classes, _MOST_CLASS_CURVES)
    curves = np.zeros((n_steps, 3 + n_curves), np.float32)
    starts, stops = events[:, 0] / step, events[:, 1] / step
    now = np.arange(n_steps)[:, None]
    # A long sound's end is vaguer than its start.
    for column, at, width in (
        (ONSET, starts, 1.2),
        (OFFSET, stops, 1 + 0.06 * np.minimum(stops - starts, 100)),
    ):
        distances = np.abs((now - at) / width).min(axis=1, initial=8)
        curves[:, column] = np.exp(-0.5 * distances**2)
    for start, stop, label in events.tolist():
        own = [3 + label % n_curves] if n_curves and label >= 0 else []
        curves[start // step : stop // step + 1, [ACTIVE, *own]] = 1
    return curves


def proposals(spans: np.ndarray, events: np.ndarray, collar: int, n_classes: int) -> np.ndarray:
    """Each class's three heads. Fragments, background and strangers all get zero."""
    overlap, with_onset = np.zeros((2, n_classes, len(spans)), np.float32)
    for best, values in zip((overlap, with_onset), _overlaps(spans, events, collar), strict=True):
        np.maximum.at(best, events[:, 2], values.T.astype(np.float32))
    heads = overlap + with_onset - 0.4, 4 * overlap - 0.4, 6 * with_onset - 0.5
    return np.concatenate(heads).clip(0, 1).T.reshape(len(spans), N_HEADS * n_classes)


def thinned(spans: np.ndarray, events: np.ndarray, collar: int, seed: int) -> np.ndarray:
    """Which proposals to keep: each sound's best, and a random few."""
    kept = np.random.default_rng(seed).random(len(spans)) < _KEPT_SHARE
    if len(spans):
        kept[_overlaps(spans, events, collar)[1].argmax(axis=0)] = True
    return kept


def names(goals: np.ndarray, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """From the proposals' heads: the rows that the namer learns from, and each row's class.

    They are the proposals that start with an event and mostly hold it, and some that touch none.
    """
    exact, overlap, _ = np.split(goals, N_HEADS, axis=1)
    good, empty = exact.max(axis=1) > 0.5, np.flatnonzero(~overlap.any(axis=1))
    others = random.permutation(empty)[: int(_EMPTY_SHARE * good.sum()) + 1]
    wanted = (exact == exact.max(axis=1, keepdims=True)) & good[:, None]
    return np.union1d(np.flatnonzero(good), np.r_[0, others]), wanted.astype(np.float32)


def ranks(spans: np.ndarray, labels: np.ndarray, events: np.ndarray, collar: int) -> np.ndarray:
    with_onset = _overlaps(spans, events, collar)[1] * (labels[:, None] == events[:, 2])
    return (2 * with_onset.max(axis=1, initial=0) - 0.2).clip(0, 1)


def are_right(chosen: np.ndarray, events: np.ndarray, collar: int) -> np.ndarray:
    """Whether each candidate is the best one with an event's class and onset."""
    near = np.abs(chosen["start"][:, None] - events[:, 0]) <= collar
    fits = (near & (chosen["label"][:, None] == events[:, 2])) * chosen["rank"][:, None]
    return ((fits > 0) & (fits == fits.max(axis=0, initial=0))).any(axis=1)


def windows(spans: np.ndarray, events: np.ndarray, lasting: tuple[int, ...]) -> np.ndarray:
    """Whether each lasting class fills each window. Half of it is the turning point."""
    shares = _common(spans, events) / (spans[:, 1:] - spans[:, :1])
    filled = shares @ (events[:, 2:] == np.array(lasting))
    return (2.5 * filled - 0.75).clip(0, 1).astype(np.float32)


def _overlaps(spans: np.ndarray, events: np.ndarray, collar: int) -> tuple[np.ndarray, np.ndarray]:
    """Intersection over union, (n_spans, n_events), and the same where the onset is right."""
    union = np.maximum(spans[:, 1:], events[:, 1]) - np.minimum(spans[:, :1], events[:, 0])
    overlaps = _common(spans, events) / union
    return overlaps, overlaps * (np.abs(spans[:, :1] - events[:, 0]) <= collar)


def _common(spans: np.ndarray, events: np.ndarray) -> np.ndarray:
    return (np.minimum(spans[:, 1:], events[:, 1]) - np.maximum(spans[:, :1], events[:, 0])).clip(0)
