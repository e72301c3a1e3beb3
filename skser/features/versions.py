"""Texture features of each version of a clip: its copies to train on, its views to predict from."""

import warnings
from collections.abc import Callable
from functools import partial
from itertools import accumulate, chain, compress, repeat
from typing import NamedTuple, TypeVar

import numpy as np

from skser.audio.clip import Entry, Noise, Segment, Source, describe
from skser.features.base import jobs_for
from skser.features.hearing import Hearing, is_silent
from skser.numerics.texture.alterations import Alterations, over_floor
from skser.numerics.texture.copies import copies_of, outliers_like
from skser.numerics.texture.dice import Dice
from skser.numerics.texture.features import texture_features, texture_names
from skser.numerics.texture.margins import Background, cropped, margins_of
from skser.numerics.texture.sums import N_BANDS, sums_of
from skser.parallel import in_batches, parallel_batches, parallel_map

Job = TypeVar("Job")
Extra = TypeVar("Extra")

_ROWS_PER_BATCH = 128  # Whose sums, which are far larger than their features, are held at once.
_FEWEST_BATCHES, _BATCHES_PER_JOB = 8, 128
_FLOOR_SHARE = 0.5  # Of the training clips' background. Their copies have more.
_FLOOR_MARGINS = 20, 60


class TrainingFeatures(NamedTuple):
    versions: np.ndarray  # (n_clips, 1 + n_copies, n_features)
    outliers: np.ndarray  # (n_clips * n_outliers, n_features)
    floor: np.ndarray  # The background of most clips' margins over their peak, or zeros.


class Views(NamedTuple):
    features: np.ndarray  # (n_clips, 2, n_features): the whole clip, and its sound alone.
    excess_db: np.ndarray  # Over the clip's noise segment. With none inf, and for silence -inf.


def plain_features(hearing: Hearing, entries: list[Entry], n_jobs: int | None) -> np.ndarray:
    """(n_clips, n_features)."""
    jobs = [(index, entry.source) for index, entry in enumerate(entries)]
    return _features(partial(_plain, hearing), jobs, [1], jobs_for(entries, n_jobs))[0][0][:, 0]


def training_features(
    hearing: Hearing,
    entries: list[Entry],
    noise: Noise,
    n_copies: int,
    snr_range_db: tuple[float, float],
    n_outliers: int,
    seed: int,
    n_jobs: int | None,
) -> TrainingFeatures:
    """Each clip's copies and outliers come from that clip alone."""
    alterations = Alterations(hearing.bands, hearing.site(noise))
    work = partial(_versions, hearing, alterations, n_copies, snr_range_db, n_outliers, seed)
    jobs = [(index, entry.source) for index, entry in enumerate(entries)]
    (versions, outliers), extras = _features(work, jobs, [1 + n_copies, n_outliers], n_jobs)
    floors, are_silent = zip(*extras, strict=True)
    _warn_of_silence(list(compress(jobs, are_silent)))
    floor = np.median(floors, axis=0).astype(np.float32)
    return TrainingFeatures(versions, outliers.reshape(-1, versions.shape[2]), floor)


def view_features(
    hearing: Hearing, entries: list[Entry], floor: np.ndarray, n_jobs: int | None
) -> Views:
    """A model that has heard its sounds only over a `floor` of background gets them so again."""
    segments = list({entry.noise: None for entry in entries if entry.noise})
    found = parallel_map(partial(_background, hearing), segments, n_jobs) if segments else []
    backgrounds: dict[Segment | None, Background | None] = dict(zip(segments, found, strict=True))
    jobs = [(i, entry.source, backgrounds.get(entry.noise)) for i, entry in enumerate(entries)]
    (features,), excess_db = _features(
        partial(_views, hearing, floor), jobs, [2], jobs_for(entries, n_jobs)
    )
    return Views(features, np.array(excess_db))


def _features(
    work: Callable[[Job], tuple[np.ndarray, Extra]],
    jobs: list[Job],
    counts: list[int],
    n_jobs: int | None,
) -> tuple[list[np.ndarray], list[Extra]]:
    """Each job gives sums of `counts` versions of each kind. Each kind gets its own array."""
    kinds = [np.empty((len(jobs), n, len(texture_names())), np.float32) for n in counts]
    size = max(min(len(jobs) // _FEWEST_BATCHES, _ROWS_PER_BATCH // sum(counts)), 1)
    done = parallel_batches(
        partial(_batch, work), in_batches(jobs, size), n_jobs, _BATCHES_PER_JOB, "batch"
    )
    extras: list[Extra] = []
    for features, more in chain.from_iterable(done):
        for kind, count, stop in zip(kinds, counts, accumulate(counts), strict=True):
            kind[len(extras) : len(extras) + len(more)] = features[:, stop - count : stop]
        extras += more
    return kinds, extras


def _batch(
    work: Callable[[Job], tuple[np.ndarray, Extra]], jobs: list[Job]
) -> tuple[np.ndarray, list[Extra]]:
    sums, extras = zip(*map(work, jobs), strict=True)
    rows = texture_features(np.concatenate(sums))
    return rows.reshape(len(jobs), -1, rows.shape[1]), list(extras)


def _plain(hearing: Hearing, job: tuple[int, Source]) -> tuple[np.ndarray, None]:
    return sums_of([hearing.clip(job[1], f"Clip {job[0]}")], 1), None


def _versions(
    hearing: Hearing,
    alterations: Alterations,
    n_copies: int,
    snr_range_db: tuple[float, float],
    n_outliers: int,
    seed: int,
    job: tuple[int, Source],
) -> tuple[np.ndarray, tuple[np.ndarray, bool]]:
    index, source = job
    power, dice = hearing.clip(source, f"Clip {index}"), Dice(seed << 32 | index)
    silent = is_silent(power)  # Its noisy copies would teach that noise is of its class.
    copies = (
        repeat(power, n_copies)
        if silent
        else copies_of(power, n_copies, snr_range_db, alterations, dice)
    )
    outliers = outliers_like(power, n_outliers, alterations, dice)
    margins = margins_of(power)
    floor = np.zeros(N_BANDS) if margins is None else margins.mean(axis=0) / power.sum(axis=1).max()
    sums = sums_of(chain([power], copies, outliers), 1 + n_copies + n_outliers)
    return sums, (floor, silent)


def _warn_of_silence(silent: list[tuple[int, Source]]) -> None:
    if silent:
        index, source = silent[0]
        more = f" (and {len(silent) - 1} more)" if len(silent) > 1 else ""
        warnings.warn(
            f"{describe(source, f'Clip {index}')} is silent{more}. "
            "A silent clip shows nothing of its class.",
            stacklevel=2,
        )


def _background(hearing: Hearing, segment: Segment) -> Background | None:
    power = hearing.noise(segment.source)
    return None if power is None else Background.of(power)


def _views(
    hearing: Hearing, floor: np.ndarray, job: tuple[int, Source, Background | None]
) -> tuple[np.ndarray, float]:
    index, source, background = job
    whole = hearing.clip(source, f"Clip {index}")
    if is_silent(whole):
        return sums_of([whole, whole], 2), -np.inf
    ceiling, excess_db = background.fitted_to(whole) if background else (None, np.inf)
    sound = cropped(whole, ceiling)
    if floor.any():
        level = _FLOOR_SHARE * floor * sound.sum(axis=1).max()
        sound = cropped(over_floor(np.pad(sound, (_FLOOR_MARGINS, (0, 0))), level, hearing.bands))
    if len(sound) == len(whole) and not floor.any():
        return sums_of([whole], 1).repeat(2, axis=0), excess_db
    return sums_of([whole, sound], 2), excess_db
