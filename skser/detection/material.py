"""What a detector learns from: single sounds, annotated pieces of recordings, and noise."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import compress
from typing import NamedTuple

import numpy as np
from scipy.ndimage import uniform_filter

from skser.audio.clip import Source
from skser.audio.damage import warning_of_damage
from skser.audio.gate import OpenSource, normalise
from skser.audio.resampling import resample
from skser.classifiers.base import choose_evenly
from skser.features.hearing import Hearing
from skser.numerics.texture.margins import active_part, margins_of, zone_levels
from skser.parallel import parallel_map

N_FOLDS = 4
LONGEST_EVENT = 800
"""Frames. A longer sound is found window by window."""

_MOST_SOUNDS, _LONGEST_SOUND = 2000, 1200
_TRIM_DB, _TRIM_STEP = 25, 2
_LOOSE_SHARE, _LOOSE_CLASS_SHARE = 0.6, 0.8  # Of the clips with margins, in all and in a class.
_SURE_MARGIN = 100
_MOST_MARGIN_FRAMES = 24_000
_MOST_PIECES, _MOST_EMPTY_PIECES = 200, 24
_PIECE_SECONDS = 20.0
_POINT_FRAMES = 40, 300  # Around a point label, in which its sound is sought.

_Piece = tuple[int, Source, float, float, np.ndarray]  # A recording, start, stop and events.


class Sound(NamedTuple):
    amplitude: np.ndarray  # (n_frames, n_bands), from its onset to its offset.
    label: int
    fold: int


class Scene(NamedTuple):
    power: np.ndarray
    events: np.ndarray  # (n_events, 3): start frame, stop frame and class.
    fold: int


@dataclass(frozen=True)
class Material:
    """Sounds of different folds never meet in a scene, so scores can be held out."""

    n_classes: int
    sounds: list[Sound]
    site: list[np.ndarray]
    pieces: list[Scene] = field(default_factory=list)
    alarms: list[np.ndarray] = field(default_factory=list)  # Stretches of noise that fooled it.


def from_clips(
    hearing: Hearing,
    sources: Sequence[Source],
    labels: np.ndarray,
    random: np.random.RandomState,
    n_jobs: int | None,
) -> Material:
    """Each clip cut to its sound. The background in any margins becomes noise of the site."""
    chosen = choose_evenly(labels, _MOST_SOUNDS, random)
    cuts = parallel_map(partial(_cut, hearing), [(i, sources[i]) for i in chosen], n_jobs)
    has_margins = np.array([cut.margins is not None for cut in cuts])
    shares = (np.bincount(labels[chosen], has_margins) / np.bincount(labels[chosen]))[
        labels[chosen]
    ]
    # One clip cannot show whether a quiet part is background or its own, but its class can.
    loose = shares >= (
        _LOOSE_SHARE / 2 if has_margins.mean() >= _LOOSE_SHARE else _LOOSE_CLASS_SHARE
    )
    loose |= np.array([cut.is_surrounded for cut in cuts])
    folds = np.argsort(np.lexsort((random.rand(len(chosen)), labels[chosen]))) % N_FOLDS
    sounds = [
        Sound(cut.cleaned if is_loose else cut.trimmed, int(label), int(fold))
        for cut, is_loose, label, fold in zip(cuts, loose, labels[chosen], folds, strict=True)
    ]
    margins = [cut.margins for cut in compress(cuts, loose) if cut.margins is not None]
    return Material(int(labels.max()) + 1, sounds, _joined(margins) if loose.mean() > 0.5 else [])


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
    folds = np.argsort(np.lexsort((random.rand(len(chosen)), np.array(rarest)[chosen]))) % N_FOLDS
    jobs = [busy[i] for i in chosen] + [
        empty[i] for i in random.permutation(len(empty))[:_MOST_EMPTY_PIECES]
    ]
    heard = parallel_map(partial(_hear_piece, hearing), jobs, n_jobs, "piece")
    folds = np.r_[folds, np.arange(len(jobs) - len(folds)) % N_FOLDS]
    pieces = [Scene(*piece, int(fold)) for piece, fold in zip(heard, folds, strict=True)]
    sounds, gaps = [], []
    for power, inside, fold in pieces:
        is_gap = np.ones(len(power), bool)
        for start, stop, _ in inside:
            is_gap[max(start - 2, 0) : stop + (stop - start) // 2] = False
        if is_gap.sum() > 20:
            gaps.append(power[is_gap])
        background = np.median(power[is_gap], axis=0) if is_gap.sum() > 20 else None
        sounds += [Sound(_cleaned(power[a:b], background), int(c), fold) for a, b, c in inside]
    kept = choose_evenly(np.array([sound.label for sound in sounds]), _MOST_SOUNDS, random)
    return Material(len(counts), [sounds[i] for i in kept], _joined(gaps), pieces)


def hear_stretch(
    hearing: Hearing, source: Source, role: str, start: float, stop: float
) -> np.ndarray:
    """The spectrogram between two times in seconds. Only that much is decoded."""
    audio = OpenSource(source, hearing.bare_rate, role)
    first = round(max(start, 0) * audio.rate)
    blocks = list(warning_of_damage(audio.read(first, max(round(stop * audio.rate) - first, 1))))
    samples = np.concatenate(blocks) if blocks else np.zeros(1, np.float32)
    return hearing.bands.power(normalise(resample(samples, audio.rate, hearing.rate)))


class _Cut(NamedTuple):
    trimmed: np.ndarray
    cleaned: np.ndarray  # Also cut to its active part, and rid of any background.
    margins: np.ndarray | None
    is_surrounded: bool  # By long margins, on both sides.


def _cut(hearing: Hearing, job: tuple[int, Source]) -> _Cut:
    power = hearing.clip(job[1], f"Clip {job[0]}")
    (start, stop), margins = active_part(power), margins_of(power)
    trimmed, sound = _cleaned(_trimmed(power), None), _trimmed(power[start : stop + 4])
    if margins is None:
        return _Cut(trimmed, _cleaned(sound, None), None, False)
    is_surrounded = min(start, len(power) - stop) >= _SURE_MARGIN
    cleaned = _cleaned(sound, margins.mean(axis=0))
    return _Cut(trimmed, cleaned, margins[:LONGEST_EVENT].copy(), is_surrounded)


def _trimmed(power: np.ndarray) -> np.ndarray:
    levels = zone_levels(power, _TRIM_STEP).sum(axis=1)
    loud = np.flatnonzero(levels >= levels.max() * 10 ** (-_TRIM_DB / 10))
    return power[_TRIM_STEP * loud[0] : _TRIM_STEP * (loud[-1] + 1)]


def _cleaned(power: np.ndarray, background: np.ndarray | None) -> np.ndarray:
    """The amplitude, turned down wherever the sound does not stand clear of its background."""
    amplitude = np.sqrt(power[:_LONGEST_SOUND])
    if background is not None:
        rise = uniform_filter(np.minimum(power[:_LONGEST_SOUND] / background, 1e6), (5, 3))
        amplitude *= np.clip(1 - 1.5 / np.maximum(rise, 1), 0.05, 1)
    return amplitude


def _joined(stretches: list[np.ndarray]) -> list[np.ndarray]:
    """Stretches of background as one noise at one level, or none if they are silent."""
    levels = [np.median(stretch.sum(axis=1)) for stretch in stretches]
    share = max(_MOST_MARGIN_FRAMES // max(len(stretches), 1), 100)
    parts = [
        part[:share] / level for part, level in zip(stretches, levels, strict=True) if level > 1e-14
    ]
    return [np.concatenate(parts)] if parts else []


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
