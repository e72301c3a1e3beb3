"""Matching pursuit of many frames over one dictionary, and the paper's two dictionaries."""

from collections.abc import Sequence

import numpy as np

from skser.numerics.compiled import LANES, aligned, aligned_empty, kernel, padded, subroutine

Values = Sequence[float]
_NEGLIGIBLE = 1e-12  # Flushing such values to zero keeps products out of the slow denormal range.
_BELOW_ROUNDING = 1e-8  # Such values of a unit-norm atom do not count in float32.
_SPAN_STEP = 4 * LANES
_GROUP = 8  # Frames that are worked on together: `_correlate` has a sum for each.
_FRAMES_PER_BATCH = 32 * _GROUP


def gabor_atoms(
    scales: Values, offsets: np.ndarray, cycles_per_sample: np.ndarray, phases: Values
) -> np.ndarray:
    """Eq. 1: `G(t) = K exp(-pi (t - u)^2 / rho^2) cos(2 pi f (t - u) + theta)`, of unit norm.

    `offsets` is `t - u`, (n_positions, length). The result is (n_atoms, length), ordered by scale
    `rho`, frequency `f`, position `u` and phase `theta`.
    """
    windows = np.exp(-np.pi * (offsets / np.asarray(scales, float)[:, None, None]) ** 2)
    return _modulated(windows, offsets, cycles_per_sample, phases)


def damped_atoms(
    dampings: Values, offsets: np.ndarray, cycles_per_sample: np.ndarray, phases: Values
) -> np.ndarray:
    """Eq. 2: `g(n) = S a^(n - tau) cos(omega (n - tau) + phi)` from `n = tau` on, of unit norm.

    `offsets` is `n - tau`. The atoms are ordered as in `gabor_atoms`, by damping `a` first.
    """
    windows = np.asarray(dampings, float)[:, None, None] ** np.abs(offsets) * (offsets >= 0)
    return _modulated(windows, offsets, cycles_per_sample, phases)


def _modulated(
    windows: np.ndarray, offsets: np.ndarray, cycles_per_sample: np.ndarray, phases: Values
) -> np.ndarray:
    angles = 2 * np.pi * cycles_per_sample[:, None, None, None] * offsets[:, None, :]
    carriers = np.cos(angles + np.asarray(phases, float)[:, None])
    atoms = (windows[:, None, :, None, :] * carriers).reshape(-1, offsets.shape[1])
    norms = np.linalg.norm(atoms, axis=1, keepdims=True)
    # A phase can cancel a very short atom. It stays zero and is never chosen.
    return np.divide(atoms, norms, out=np.zeros_like(atoms), where=norms > 1e-9)


class Pursuit:
    """Matching pursuit over unit-norm `atoms` of shape (n_atoms, length).

    A frame is correlated with each atom once, over the span where the atom is not negligible. Each
    step then updates the correlations with a row of the Gram matrix and never forms the residual.
    """

    def __init__(self, atoms: np.ndarray):
        filled = np.zeros((padded(len(atoms), 4 * LANES), atoms.shape[1]))
        filled[: len(atoms)] = atoms
        self._atoms, self._gram = _flushed(filled).T, _flushed(filled @ filled.T)
        self._spans = self._find_spans()

    def decompose(self, frames: np.ndarray, n_steps: int) -> tuple[np.ndarray, np.ndarray]:
        """The atom and coefficient of each step, (n_frames, n_steps). Ties go to the first atom."""
        chosen = np.empty((len(frames), n_steps), np.int32)
        coefficients = np.empty((len(frames), n_steps), np.float32)
        index_mask = np.int32(2 ** (len(self._gram) - 1).bit_length() - 1)
        batch_size = padded(min(len(frames), _FRAMES_PER_BATCH), _GROUP)
        batch = aligned_empty((batch_size, len(self._atoms)))
        batch[-_GROUP:] = 0  # The last group is correlated whole, even if frames do not fill it.
        rows = aligned_empty((_GROUP, len(self._gram)))
        dictionary = self._atoms.T, self._spans, self._gram, index_mask
        for start in range(0, len(frames), _FRAMES_PER_BATCH):
            part = slice(start, start + _FRAMES_PER_BATCH)
            batch[: len(frames[part])] = frames[part]
            _pursue(batch, *dictionary, rows, chosen[part], coefficients[part])
        return chosen, coefficients

    def _find_spans(self) -> np.ndarray:
        """Each atom's first sample and the one after its last, rounded out to whole vectors."""
        matters, length = np.abs(self._atoms) > _BELOW_ROUNDING, len(self._atoms)
        first, stop = matters.argmax(axis=0), length - matters[::-1].argmax(axis=0)
        stop = np.minimum(padded(stop, _SPAN_STEP), length)
        return np.column_stack([first - first % _SPAN_STEP, stop]).astype(np.uint64)


@kernel
def cell_energies(
    chosen: np.ndarray, coefficients: np.ndarray, cell_of_atom: np.ndarray
) -> np.ndarray:
    """Each frame's sum of squared coefficients in each cell of a map: (n_frames, n_cells)."""
    energies = np.zeros((len(chosen), cell_of_atom[-1] + 1), np.float32)
    for frame in range(len(chosen)):
        for step in range(chosen.shape[1]):
            cell = np.uint32(cell_of_atom[np.uint32(chosen[frame, step])])
            energies[frame, cell] += coefficients[frame, step] * coefficients[frame, step]
    return energies


def _flushed(matrix: np.ndarray) -> np.ndarray:
    return aligned(np.where(np.abs(matrix) < _NEGLIGIBLE, 0, matrix).astype(np.float32))


@subroutine
def _correlate(group: np.ndarray, atoms: np.ndarray, spans: np.ndarray, rows: np.ndarray) -> None:
    for atom in range(len(atoms)):
        a = b = c = d = e = f = g = h = np.float32(0)  # Named sums stay in registers.
        for t in range(spans[atom, 0], spans[atom, 1]):
            value = atoms[atom, t]
            a += value * group[0, t]
            b += value * group[1, t]
            c += value * group[2, t]
            d += value * group[3, t]
            e += value * group[4, t]
            f += value * group[5, t]
            g += value * group[6, t]
            h += value * group[7, t]
        rows[0, atom], rows[1, atom], rows[2, atom], rows[3, atom] = a, b, c, d
        rows[4, atom], rows[5, atom], rows[6, atom], rows[7, atom] = e, f, g, h


@kernel
def _pursue(
    frames: np.ndarray,
    atoms: np.ndarray,
    spans: np.ndarray,
    gram: np.ndarray,
    index_mask: np.int32,
    rows: np.ndarray,
    chosen: np.ndarray,
    coefficients: np.ndarray,
) -> None:
    # Positive floats order as their bits do. With the atom's index in the lowest bits of its
    # magnitude, the argmax is an integer maximum, which vectorises.
    magnitude_mask = np.int32(np.int32(0x7FFFFFFF) ^ index_mask)
    tags = np.empty(len(gram), np.int32)
    for atom in range(len(gram)):
        tags[atom] = index_mask - atom
    best = np.empty(len(chosen), np.int32)
    # Frames take turns in groups, so that one frame's argmax overlaps with the next one's update.
    for first in range(0, len(chosen), _GROUP):
        n_rows = min(_GROUP, len(chosen) - first)
        _correlate(frames[first : first + _GROUP], atoms, spans, rows)
        for step in range(-1, chosen.shape[1]):
            for row in range(n_rows):
                frame = np.uint64(first + row)
                last, coefficient = np.uint32(0), np.float32(0)
                if step >= 0:
                    last = np.uint32(index_mask - (best[frame] & index_mask))
                    coefficient = rows[row, last]
                    chosen[frame, step], coefficients[frame, step] = last, coefficient
                top = np.int32(0)
                for atom in range(len(gram)):
                    value = np.float32(rows[row, atom] - coefficient * gram[last, atom])
                    rows[row, atom] = value
                    top = max(top, np.int32(value.view(np.int32) & magnitude_mask | tags[atom]))
                best[frame] = top
