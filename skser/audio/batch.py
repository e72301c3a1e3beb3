"""Splitting `X` into clips, and pairing clips with noise-only segments."""

import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.sparse import issparse

from skser.audio.clip import Audio, Entry, Noise, Segment, Source, knows_its_rate
from skser.audio.gate import MAX_CHANNELS

_TOO_MANY_TINY_ROWS = 2000


def as_entries(X: Audio) -> list[Entry]:
    """The rows of audio `X`, whichever form it has. No file is read."""
    if issparse(X):
        raise TypeError("Sparse input is not supported: give the audio as a dense array.")
    if knows_its_rate(X) or isinstance(X, Entry):
        raise ValueError("X is a single clip, not a list of clips. Pass [clip].")
    rows = _as_rows(X)
    if len(rows) == 0:
        raise ValueError("X has no clips. Give at least one.")
    if _holds_samples(rows):
        raise ValueError(
            "X is a bare 1-D array, so clip 0 would be a single sample. Reshape your data: pass "
            "[samples] for one clip, or a list of arrays for several."
        )
    check_not_channels(rows, _TOO_MANY_TINY_ROWS)
    return [row if isinstance(row, Entry) else Entry(row) for row in rows]


def check_not_channels(rows: Any, max_rows: int) -> None:
    if len(rows) > max_rows and _holds_channels(rows):
        raise ValueError(
            f"X has shape {rows.shape}, which looks like one clip with its channels last. "
            "Pass [samples] for one clip, or transpose X to (n_clips, n_samples)."
        )


def is_table(X: object) -> bool:
    """Whether `X` is a 2-D (n_clips, n_samples) array or data frame, not a list of clips."""
    if isinstance(X, list) and X and all(isinstance(r, list) and len(r) == len(X[0]) for r in X):
        return np.ndim(X) == 2
    if not hasattr(X, "__array__"):
        return False
    array = np.asarray(X)
    return array.ndim == 2 and not _is_column_of_clips(array)


def as_segments(noise: Noise) -> tuple[list[Source], bool]:
    """The segments in `noise`, and whether it was a single one rather than a list of them."""
    if knows_its_rate(noise):
        return [noise], True
    rows = _as_rows(noise)
    if len(rows) == 0:
        raise ValueError("The noise is empty. Give a noise-only segment, or noise=None.")
    if _holds_samples(rows) or (len(rows) > MAX_CHANNELS and _holds_channels(rows)):
        return [rows], True
    return list(rows), False


def pair_with_noise(entries: list[Entry], noise: Noise) -> list[Entry]:
    """Give the entries `noise`, shared or one segment each, in place of their own."""
    sources, single = as_segments(noise)
    if single:
        check_not_sliced(sources[0], len(entries))
    if len(sources) == 1:
        sources = sources * len(entries)
    if len(sources) != len(entries):
        raise ValueError(
            f"Got {len(sources)} noise segments for {len(entries)} clips. Give one segment for "
            "all clips or one for each clip; wrap a stereo segment in Clip."
        )
    segments = {id(source): Segment(source) for source in sources if source is not None}
    return [
        Entry(entry.source, segments.get(id(source)))
        for entry, source in zip(entries, sources, strict=True)
    ]


def check_not_sliced(segment: Source, n_clips: int) -> None:
    if not knows_its_rate(segment) and len(np.asarray(segment)) == n_clips:
        raise ValueError(
            f"The noise has as many samples as there are clips ({n_clips}), so cross-validation "
            "would slice it with the folds. Wrap it as Clip(noise, sample_rate), or use "
            "with_noise(X, Clip(noise, sample_rate))."
        )


def with_noise(X: Audio, noise: Noise) -> np.ndarray:
    """Attach noise-only segments to clips, so that they follow them through any splitter.

    Nothing is mixed into the clips; `add_noise` does that.

    Parameters
    ----------
    X : audio
        Paths, `Clip`s or arrays.
    noise : audio
        One segment for all clips, or one for each. `None` in a list means no noise.

    Returns
    -------
    ndarray of shape (n_clips,) and dtype object
        Audio that every skser estimator takes as `X`.
    """
    entries = as_entries(X)
    return object_array(entries if noise is None else pair_with_noise(entries, noise))


def object_array(items: Sequence[object]) -> np.ndarray:
    return np.fromiter(items, object, len(items))


def _as_rows(X: Any) -> Any:
    if not hasattr(X, "__array__"):
        return list(X)
    array = np.atleast_1d(np.asarray(X))
    if _is_column_of_clips(array):
        return array[:, 0]
    if array.ndim == 2 and array.dtype == object:
        if any(knows_its_rate(cell) or isinstance(cell, Entry) for cell in array[:1].ravel()):
            raise ValueError(
                "X has audio among several columns. Pass the audio column alone; to give it noise "
                "inside a data frame, replace it with with_noise(column, noise)."
            )
        return array.astype(float)
    return array


def _is_column_of_clips(array: np.ndarray) -> bool:
    return array.shape[1:] == (1,) and len(array) > 0 and not _holds_samples(array[:, 0])


def _holds_samples(rows: Any) -> bool:
    return isinstance(rows[0], numbers.Number | np.bool_)


def _holds_channels(rows: Any) -> bool:
    return isinstance(rows, np.ndarray) and rows.ndim == 2 and rows.shape[1] <= 8
