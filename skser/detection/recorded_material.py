"""A detector's material from annotated recordings."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from skser.audio.clip import Source
from skser.audio.damage import warning_of_damage
from skser.audio.gate import OpenSource, normalise
from skser.audio.resampling import resample
from skser.classifiers.base import choose_evenly
from skser.detection.material import (
    MOST_SOUNDS,
    N_FOLDS,
    Material,
    Scene,
    Sound,
    cleaned,
    joined,
)
from skser.features.hearing import Hearing
from skser.numerics.learning.folds import dealt_folds
from skser.numerics.texture.margins import active_part
from skser.parallel import parallel_map

_MOST_PIECES, _MOST_EMPTY_PIECES = 200, 24
_PIECE_SECONDS = 20.0
_POINT_FRAMES = 40, 300  # Around a point label, in which its sound is sought.

_Piece = tuple[int, Source, float, float, np.ndarray]  # A recording, start, stop and events.


def from_recordings(
    hearing: Hearing,
    sources: Sequence[Source],
    events: Sequence[np.ndarray],
    random: np.random.RandomState,
    n_jobs: int | None,
) -> Material:
    """Pieces of the recordings. `events` has rows of onset and offset in seconds, and class."""
    seconds = [
        OpenSource(s, hearing.bare_rate, f"Recording {i}").seconds for i, s in enumerate(sources)
    ]
    lengths = np.concatenate([own[:, 1] - own[:, 0] for own in events])
    # A little audio is cut finer, so that each fold gets several pieces.
    size = float(
        np.clip(
            sum(seconds) / (4 * N_FOLDS),
            min(10 * np.median(lengths) + 2, _PIECE_SECONDS),
            _PIECE_SECONDS,
        )
    )
    busy: list[_Piece] = []
    empty: list[_Piece] = []
    rarest = []  # Of each busy piece's classes.
    counts = np.bincount(np.concatenate([own[:, 2] for own in events]).astype(int))
    for index, (source, own) in enumerate(zip(sources, events, strict=True)):
        for start, stop, inside in _pieces(own, seconds[index], size):
            (busy if len(inside) else empty).append((index, source, start, stop, inside))
            if len(inside):
                rarest.append(min(inside[:, 2].astype(int), key=counts.__getitem__))
    chosen = choose_evenly(np.array(rarest), max(_MOST_PIECES, len(counts)), random)
    folds = dealt_folds(np.array(rarest)[chosen], N_FOLDS, random)
    jobs = [busy[i] for i in chosen] + [
        empty[i] for i in random.permutation(len(empty))[:_MOST_EMPTY_PIECES]
    ]
    heard = parallel_map(partial(_hear_piece, hearing), jobs, n_jobs, "piece")
    folds = np.r_[folds, np.arange(len(jobs) - len(folds)) % N_FOLDS]
    pieces = [Scene(*piece, int(fold)) for piece, fold in zip(heard, folds, strict=True)]
    sounds, gaps = [], []
    for power, inside, fold, _ in pieces:
        is_gap = np.ones(len(power), bool)
        for start, stop, _ in inside:
            is_gap[max(start - 2, 0) : stop + (stop - start) // 2] = False
        if is_gap.sum() > 20:
            gaps.append(power[is_gap])
        background = np.median(power[is_gap], axis=0) if is_gap.sum() > 20 else None
        sounds += [Sound(cleaned(power[a:b], background), int(c), fold) for a, b, c in inside]
    kept = choose_evenly(np.array([sound.label for sound in sounds]), MOST_SOUNDS, random)
    return Material(len(counts), [sounds[i] for i in kept], joined(gaps), pieces)


def hear_stretch(
    hearing: Hearing, source: Source, role: str, start: float, stop: float
) -> np.ndarray:
    """The spectrogram between two times in seconds. Only that much is decoded."""
    audio = OpenSource(source, hearing.bare_rate, role)
    first = round(max(start, 0) * audio.rate)
    blocks = list(warning_of_damage(audio.read(first, max(round(stop * audio.rate) - first, 1))))
    samples = np.concatenate(blocks) if blocks else np.zeros(1, np.float32)
    return hearing.bands.power(normalise(resample(samples, audio.rate, hearing.rate)))


def _pieces(
    events: np.ndarray, seconds: float, size: float
) -> list[tuple[float, float, np.ndarray]]:
    """Start, stop and events of pieces about `size` long, which end in a gap if one is near."""
    events = events[np.argsort(events[:, 0], kind="stable")]
    reached = np.maximum.accumulate(events[:, 1])
    pieces, start = [], 0.0
    while start < seconds:
        stop = start + size if start + 1.5 * size < seconds else seconds
        n_begun = int(np.searchsorted(events[:, 0], stop))
        if n_begun and stop < reached[n_begun - 1] + 0.1 < stop + size / 2:
            following = events[n_begun, 0] if n_begun < len(events) else seconds
            stop = min(
                reached[n_begun - 1] + 0.5, max((reached[n_begun - 1] + following) / 2, stop)
            )
        near = events[np.searchsorted(reached, start) : np.searchsorted(events[:, 0], stop)]
        pieces.append((start, stop, near[(near[:, 1] > start) | (near[:, 0] >= start)]))
        start = stop
    return pieces


def _hear_piece(hearing: Hearing, job: _Piece) -> tuple[np.ndarray, np.ndarray]:
    index, source, start, stop, events = job
    power = hear_stretch(hearing, source, f"Recording {index}", start, stop)
    spans = np.rint((events[:, :2] - start) / hearing.bands.frame_seconds).astype(int)
    spans = spans.clip(0, len(power) - 1)
    for point in np.flatnonzero(events[:, 0] == events[:, 1]):
        first = max(spans[point, 0] - _POINT_FRAMES[0], 0)
        following = spans[spans[:, 0] > spans[point, 0], 0].min(initial=first + _POINT_FRAMES[1])
        spans[point] = first + np.array(active_part(power[first:following]))
    spans[:, 1] = np.maximum(spans[:, 1], spans[:, 0] + 1)
    return power, np.column_stack([spans, events[:, 2].astype(int)])
