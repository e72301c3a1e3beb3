"""What surrounds a moment, as the input of the networks that find boundaries.

Time runs in steps of several frames. Levels are relative to each band's quiet level nearby, so no
background has to be followed, and its colour and loudness hardly matter.
"""

import numpy as np

from skser.numerics.compiled import fast_log2, kernel
from skser.numerics.texture.sums import N_BANDS

_EDGES = (-55, -34, -21, -13, -8, -5, -3, -2, -1, 0, 1, 2, 3, 5, 8, 13, 21, 34)
_N_CELLS = len(_EDGES) - 1
_WIDE = 16  # Bands, each of three of the filterbank's.
_QUIET_STEPS = 8
_RANGE = 1e-4

PAST, FUTURE = -_EDGES[0], _EDGES[-1]
"""The steps that a context takes in."""
N_INPUTS = (_N_CELLS + 1) * _WIDE


@kernel
def step_levels(power: np.ndarray, step: int) -> np.ndarray:
    """The power of each whole `step` frames in each wide band."""
    levels, total = np.empty((len(power) // step, _WIDE), np.float32), np.empty(N_BANDS, np.float32)
    for t in range(len(levels)):
        total[:] = 0
        for frame in range(t * step, (t + 1) * step):
            for band in range(N_BANDS):
                total[band] += power[np.uint64(frame), band]
        for band in range(_WIDE):
            levels[t, band] = total[3 * band] + total[3 * band + 1] + total[3 * band + 2]
    return levels


@kernel
def contexts(levels: np.ndarray, moments: np.ndarray, limits: np.ndarray) -> np.ndarray:
    """A row for each moment: log levels in cells that widen with distance, then the quiet level.

    `limits` holds the first and stop step of each moment's recording. Beyond them all is quiet.
    """
    rows = np.zeros((len(moments), N_INPUTS), np.float32)
    quiet, recent = np.empty(_WIDE, np.float32), np.empty(_WIDE, np.float32)
    missing = np.empty(_N_CELLS, np.float32)
    for i in range(len(moments)):
        row, n_seen, top = rows[i], 0, np.float32(0)
        for band in range(_WIDE):
            quiet[band], recent[band] = 1e30, 0
        for cell in range(_N_CELLS):
            weight = np.float32(1 / (_EDGES[cell + 1] - _EDGES[cell]))
            first = max(moments[i] + _EDGES[cell], limits[i, 0])
            stop = max(min(moments[i] + _EDGES[cell + 1], limits[i, 1]), first)
            missing[cell] = np.float32(1) - weight * np.float32(stop - first)
            for t in range(first, stop):
                for band in range(_WIDE):
                    row[np.uint64(cell * _WIDE + band)] += weight * levels[np.uint64(t), band]
                    recent[band] += levels[np.uint64(t), band]
                n_seen += 1
                if n_seen % _QUIET_STEPS == 0:
                    for band in range(_WIDE):
                        quiet[band] = min(quiet[band], recent[band] / np.float32(_QUIET_STEPS))
                        recent[band] = 0
        bits, top_bits = row.view(np.int32), np.int32(0)  # Integer maxima vectorise.
        for j in range(_N_CELLS * _WIDE):
            top_bits = max(top_bits, bits[j])
        top, mean = np.int32(top_bits).view(np.float32), np.float32(0)
        for band in range(_WIDE):
            quiet[band] = min(quiet[band], top) + np.float32(_RANGE) * top
            mean += quiet[band] / np.float32(_WIDE)
        for cell in range(_N_CELLS):
            for band in range(_WIDE):
                at = np.uint64(cell * _WIDE + band)
                row[at] = row[at] / quiet[band] + missing[cell] + np.float32(0.5)
        for band in range(_WIDE):
            row[_N_CELLS * _WIDE + band] = np.float32(4) * np.sqrt(quiet[band] / mean)
        for j in range(N_INPUTS):
            row[j] = np.float32(0.35) * fast_log2(row[j]) - np.float32(0.6)
    return rows
