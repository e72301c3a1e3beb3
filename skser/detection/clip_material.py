"""A detector's material from labelled clips."""

from collections.abc import Sequence
from functools import partial
from itertools import compress
from typing import NamedTuple

import numpy as np

from skser.audio.clip import Source
from skser.classifiers.base import choose_evenly
from skser.detection.material import (
    LONGEST_EVENT,
    MOST_SOUNDS,
    N_FOLDS,
    Material,
    Sound,
    cleaned,
    joined,
)
from skser.features.hearing import Hearing, is_silent
from skser.numerics.learning.folds import dealt_folds
from skser.numerics.texture.margins import active_part, margins_of, zone_levels
from skser.parallel import parallel_map

_TRIM_DB, _TRIM_STEP = 25, 2
_LOOSE_SHARE, _LOOSE_CLASS_SHARE = 0.6, 0.8  # Of the clips with margins, in all and in a class.
_SURE_MARGIN = 100


def from_clips(
    hearing: Hearing,
    sources: Sequence[Source],
    labels: np.ndarray,
    random: np.random.RandomState,
    n_jobs: int | None,
) -> Material:
    """Each clip cut to its sound. The background in any margins becomes noise of the site."""
    chosen = choose_evenly(labels, MOST_SOUNDS, random)
    cuts = parallel_map(partial(_cut, hearing), [(i, sources[i]) for i in chosen], n_jobs)
    # A silent clip would label plain background as an event.
    any_sound = not all(cut.is_silent for cut in cuts)
    has_margins = np.array([cut.margins is not None for cut in cuts])
    shares = (np.bincount(labels[chosen], has_margins) / np.bincount(labels[chosen]))[
        labels[chosen]
    ]
    # One clip cannot show whether a quiet part is background or its own, but its class can.
    loose = shares >= (
        _LOOSE_SHARE / 2 if has_margins.mean() >= _LOOSE_SHARE else _LOOSE_CLASS_SHARE
    )
    loose |= np.array([cut.is_surrounded for cut in cuts])
    folds = dealt_folds(labels[chosen], N_FOLDS, random)
    sounds = [
        Sound(cut.cleaned if is_loose else cut.trimmed, int(label), int(fold))
        for cut, is_loose, label, fold in zip(cuts, loose, labels[chosen], folds, strict=True)
        if not (cut.is_silent and any_sound)
    ]
    margins = [cut.margins for cut in compress(cuts, loose) if cut.margins is not None]
    return Material(int(labels.max()) + 1, sounds, joined(margins) if loose.mean() > 0.5 else [])


class _Cut(NamedTuple):
    trimmed: np.ndarray
    cleaned: np.ndarray  # Also cut to its active part, and rid of any background.
    margins: np.ndarray | None
    is_surrounded: bool  # By long margins, on both sides.
    is_silent: bool = False


def _cut(hearing: Hearing, job: tuple[int, Source]) -> _Cut:
    power = hearing.clip(job[1], f"Clip {job[0]}")
    (start, stop), margins = active_part(power), margins_of(power)
    trimmed, sound = cleaned(_trimmed(power), None), _trimmed(power[start : stop + 4])
    if margins is None:
        return _Cut(trimmed, cleaned(sound, None), None, False, is_silent(power))
    is_surrounded = min(start, len(power) - stop) >= _SURE_MARGIN
    return _Cut(
        trimmed, cleaned(sound, margins.mean(axis=0)), margins[:LONGEST_EVENT].copy(), is_surrounded
    )


def _trimmed(power: np.ndarray) -> np.ndarray:
    levels = zone_levels(power, _TRIM_STEP).sum(axis=1)
    loud = np.flatnonzero(levels >= levels.max() * 10 ** (-_TRIM_DB / 10))
    return power[_TRIM_STEP * loud[0] : _TRIM_STEP * (loud[-1] + 1)]
