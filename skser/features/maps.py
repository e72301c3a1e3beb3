"""Matching-pursuit maps of audio."""

import math

import numpy as np
from sklearn.utils.validation import check_is_fitted

from skser.audio.clip import DEFAULT_SAMPLE_RATE, Audio
from skser.audio.gate import load_clip
from skser.features.base import ClipFeatures, validate_audio
from skser.numerics.maps.pursuit import (
    Pursuit,
    Values,
    cell_energies,
    damped_atoms,
    gabor_atoms,
)
from skser.numerics.spectra.short_time import frames
from skser.parameters import check_counts, check_values

_CRITICAL_BANDS_HZ = (150, 450, 840, 1370, 2150, 3400, 5800)
_POSITIONS_PER_FRAME = 4
_ENERGY_FLOOR = 1e-7


class _PursuitMap(ClipFeatures):
    """The part of a map that does not depend on the atoms' window."""

    _window_name: str
    frequencies: Values | None
    positions: Values | None
    phases: Values
    n_atoms: int
    frame_length: int
    hop_length: int

    def segment_maps(self, X: Audio, n_frames: int = 16) -> list[np.ndarray]:
        """For each clip, the maps of its segments of `n_frames`: (n_segments, n_features).

        A last, shorter segment is kept. Energies are relative to the whole clip's.
        """
        check_is_fitted(self)
        entries = validate_audio(self, X, reset=False)
        maps = []
        for index, entry in enumerate(entries):
            energies = self._frame_maps(load_clip(entry.source, self.sample_rate, index))
            segments = np.split(energies, range(n_frames, len(energies), n_frames))
            maps.append(np.array([_log_mean(segment) for segment in segments]))
        return maps

    def _atoms(self, offsets: np.ndarray, cycles: np.ndarray) -> tuple[Values, np.ndarray]:
        """The window parameter's checked values, and the dictionary."""
        raise NotImplementedError

    def _prepare(self) -> None:
        check_counts(self, "n_atoms", "frame_length", "hop_length")
        check_values(self, "phases", -math.inf, math.inf)
        if self.frequencies is None:
            squeeze = min(1.0, self.sample_rate / DEFAULT_SAMPLE_RATE)
            self.frequencies_ = squeeze * np.array(_CRITICAL_BANDS_HZ)
        else:
            check_values(self, "frequencies", 0, self.sample_rate / 2)
            self.frequencies_ = np.array(self.frequencies, float)
        if self.positions is None:
            positions = np.arange(_POSITIONS_PER_FRAME) * self.frame_length // _POSITIONS_PER_FRAME
        else:
            check_values(self, "positions", -1, self.frame_length)
            positions = np.array(self.positions)
        offsets = np.arange(self.frame_length) - positions[:, None]
        cycles = self.frequencies_ / self.sample_rate
        self._window_values, self.dictionary_ = self._atoms(offsets, cycles)
        self._pursuit = Pursuit(self.dictionary_)
        atoms_per_cell = len(positions) * len(self.phases)
        self._cell_of_atom = np.arange(len(self.dictionary_)) // atoms_per_cell

    def _frame_maps(self, samples: np.ndarray) -> np.ndarray:
        """Each frame's energy in each cell, relative to the clip's mean frame energy."""
        framed = frames(samples, self.frame_length, self.hop_length)
        energies = cell_energies(*self._pursuit.decompose(framed, self.n_atoms), self._cell_of_atom)
        mean_energy = float(np.einsum("ft,ft->", framed, framed)) / len(framed)
        return energies / np.float32(mean_energy or 1)

    def _features(self, samples: np.ndarray) -> np.ndarray:
        return _log_mean(self._frame_maps(samples))

    def _feature_names(self) -> list[str]:
        return [
            f"{self._window_name}{value:g}_{frequency:g}Hz"
            for value in self._window_values
            for frequency in self.frequencies_
        ]


def _log_mean(frame_maps: np.ndarray) -> np.ndarray:
    return np.log(frame_maps.mean(axis=0) + np.float32(_ENERGY_FLOOR))


class ScaleFrequencyMap(_PursuitMap):
    """The log mean energy that matching pursuit gives Gabor atoms of each scale and frequency.

    Gives (n_clips, n_scales * n_frequencies) features, 56 by default. Energies are summed over
    positions and phases, and are relative to the clip's mean frame energy.

    Parameters
    ----------
    sample_rate : float
        The rate of bare arrays. Files and `Clip`s are resampled to it.
    scales : sequence of float
        Widths of the Gaussian window, in samples.
    frequencies : sequence of float, optional
        In Hz. By default 150, 450, 840, 1370, 2150, 3400 and 5800, scaled down below 16 kHz.
    positions : sequence of float, optional
        In samples. By default 0, 1/4, 1/2 and 3/4 of the frame.
    phases : sequence of float
        In radians.
    n_atoms : int
        Pursuit steps for each frame.
    frame_length, hop_length : int
        In samples.
    n_jobs : int, optional

    Attributes
    ----------
    dictionary_ : ndarray of shape (dictionary size, frame_length)
    frequencies_ : ndarray
    """

    _window_name = "scale"

    def __init__(
        self,
        *,
        sample_rate: float = DEFAULT_SAMPLE_RATE,
        scales: Values = (2, 4, 8, 16, 32, 64, 128, 256),
        frequencies: Values | None = None,
        positions: Values | None = None,
        phases: Values = (0.0,),
        n_atoms: int = 60,
        frame_length: int = 256,
        hop_length: int = 128,
        n_jobs: int | None = None,
    ):
        self.sample_rate = sample_rate
        self.scales = scales
        self.frequencies = frequencies
        self.positions = positions
        self.phases = phases
        self.n_atoms = n_atoms
        self.frame_length = frame_length
        self.hop_length = hop_length
        self.n_jobs = n_jobs

    def _atoms(self, offsets: np.ndarray, cycles: np.ndarray) -> tuple[Values, np.ndarray]:
        check_values(self, "scales", 0, math.inf)
        return self.scales, gabor_atoms(self.scales, offsets, cycles, self.phases)


class DampingFrequencyMap(_PursuitMap):
    """As `ScaleFrequencyMap`, with damped sinusoids for atoms and dampings for scales.

    Parameters
    ----------
    dampings : sequence of float
        The factor, between 0 and 1, by which an atom decays in each sample.
    sample_rate, frequencies, positions, phases, n_atoms, frame_length, hop_length, n_jobs
        As in `ScaleFrequencyMap`.
    """

    _window_name = "damping"

    def __init__(
        self,
        *,
        sample_rate: float = DEFAULT_SAMPLE_RATE,
        dampings: Values = (0.22, 0.33, 0.44, 0.55, 0.66, 0.77, 0.88, 0.99),
        frequencies: Values | None = None,
        positions: Values | None = None,
        phases: Values = (0.0,),
        n_atoms: int = 60,
        frame_length: int = 256,
        hop_length: int = 128,
        n_jobs: int | None = None,
    ):
        self.sample_rate = sample_rate
        self.dampings = dampings
        self.frequencies = frequencies
        self.positions = positions
        self.phases = phases
        self.n_atoms = n_atoms
        self.frame_length = frame_length
        self.hop_length = hop_length
        self.n_jobs = n_jobs

    def _atoms(self, offsets: np.ndarray, cycles: np.ndarray) -> tuple[Values, np.ndarray]:
        check_values(self, "dampings", 0, 1)
        return self.dampings, damped_atoms(self.dampings, offsets, cycles, self.phases)
