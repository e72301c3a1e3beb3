"""The features of a proposal: its texture, its outline against its surroundings, and its length."""

import numpy as np

from skser.numerics.compiled import fast_exp2, fast_log2, kernel
from skser.numerics.texture.features import texture_features, texture_names
from skser.numerics.texture.sums import N_BANDS, N_ZONES, sums_of
from skser.parallel import in_batches

_LEAD, _TAIL = 4, 10  # Frames around a proposal in its texture.
_AROUND_START = (-12, -4, -1, 1, 2, 5, 12)  # Edges of parts, in units.
_AFTER_STOP = (0, 3, 12)
_N_INSIDE = 4
_FIRST_INSIDE = len(_AROUND_START) - 1
_N_PARTS = _FIRST_INSIDE + _N_INSIDE + len(_AFTER_STOP) - 1
_N_OUTLINE = _N_PARTS * N_ZONES + 2 * N_BANDS + 1
_SPANS_AT_ONCE = 256

N_FEATURES = len(texture_names()) + _N_OUTLINE


# A proposal's edges cut through swells and beats, and its background has its own.
_TEXTURE_EMPHASIS = [0.5 if name.startswith(("swell", "beat")) else 1 for name in texture_names()]
EMPHASIS = np.concatenate(
    [_TEXTURE_EMPHASIS, np.full(_N_PARTS * N_ZONES, 1.5), np.ones(2 * N_BANDS), [4]]
).astype(np.float32)
"""Extra weights in a kernel, for the features that tell a whole event from a piece of one."""


def reach(step: int) -> int:
    """The frames before and after a proposal that its features take in."""
    return _AFTER_STOP[-1] * _unit(step)


def describe(power: np.ndarray, spans: np.ndarray, step: int) -> np.ndarray:
    """(n_spans, N_FEATURES). The last is the logarithm of the length."""
    return np.hstack([textures(power, spans, _LEAD, _TAIL), _outlines(power, spans, _unit(step))])


def contrasts(features: np.ndarray) -> np.ndarray:
    """From `describe`: how far each proposal stands above the quieter of its two sides.

    The columns are the mean and the most over the zones, in doublings of power.
    """
    parts = features[:, -_N_OUTLINE:][:, : _N_PARTS * N_ZONES].reshape(-1, _N_PARTS, N_ZONES)
    rises = -np.minimum(parts[:, 0], parts[:, -1])
    return np.column_stack([rises.mean(axis=1), rises.max(axis=1)])


def textures(power: np.ndarray, spans: np.ndarray, lead: int = 0, tail: int = 0) -> np.ndarray:
    rows = [np.empty((0, len(texture_names())), np.float32)]
    for batch in in_batches(spans.tolist(), _SPANS_AT_ONCE):
        parts = (power[max(start - lead, 0) : stop + tail] for start, stop in batch)
        rows.append(texture_features(sums_of(parts, len(batch))))
    return np.concatenate(rows)


def _unit(step: int) -> int:
    return max(step, 2)


@kernel
def _outlines(power: np.ndarray, spans: np.ndarray, unit: int) -> np.ndarray:
    """Each part's zones against the whole's, and the spectra of what the start adds."""
    rows = np.empty((len(spans), _N_OUTLINE), np.float32)
    parts, whole = np.empty((_N_PARTS, N_BANDS), np.float32), np.empty(N_BANDS, np.float32)
    for i in range(len(spans)):
        start, stop, row = spans[i, 0], spans[i, 1], rows[i]
        parts[:], whole[:] = 0, 0
        for part in range(_N_PARTS):
            inside = part - _FIRST_INSIDE
            if inside < 0:
                first, last = (
                    start + unit * _AROUND_START[part],
                    start + unit * _AROUND_START[part + 1],
                )
            elif inside < _N_INSIDE:
                first = start + (stop - start) * inside // _N_INSIDE
                last = start + (stop - start) * (inside + 1) // _N_INSIDE
            else:
                after = inside - _N_INSIDE
                first, last = stop + unit * _AFTER_STOP[after], stop + unit * _AFTER_STOP[after + 1]
            first = min(max(first, 0), len(power) - 1)
            last = min(max(last, first + 1), len(power))
            weight = np.float32(1 / (last - first))
            for t in range(first, last):
                for band in range(N_BANDS):
                    parts[part, band] += weight * power[np.uint64(t), band]
            for band in range(N_BANDS * (0 <= inside < _N_INSIDE)):
                whole[band] += parts[part, band] / np.float32(_N_INSIDE)
        floor = np.float32(0)
        for band in range(N_BANDS):
            floor = max(floor, np.float32(1e-4) * whole[band])
        for part in range(_N_PARTS):
            for zone in range(N_ZONES):
                own = usual = floor
                for band in range(zone * N_BANDS // N_ZONES, (zone + 1) * N_BANDS // N_ZONES):
                    own, usual = own + parts[part, band], usual + whole[band]
                row[part * N_ZONES + zone] = fast_log2(own / usual)
        for rise in range(2):
            added, top = row[_N_PARTS * N_ZONES + rise * N_BANDS :], floor
            for band in range(N_BANDS):
                now = np.float32(0.5) * (parts[2 + 2 * rise, band] + parts[3 + 2 * rise, band])
                added[band] = max(now - parts[1, band], np.float32(0))
                top = max(top, added[band])
            for band in range(N_BANDS):
                level = fast_log2(added[band] / top + np.float32(1e-9))
                added[band] = fast_exp2(np.float32(0.3) * level)
        row[-1] = np.log(stop - start)
    return rows
