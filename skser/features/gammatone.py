"""Audio to gammatone spectrograms."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import overload

import numpy as np
from numpy.typing import DTypeLike
from sklearn.utils.validation import check_is_fitted

from skser.audio.batch import pair_with_noise
from skser.audio.clip import DEFAULT_SAMPLE_RATE, Audio, Clip, Entry, Noise, Segment
from skser.audio.gate import load_clip, load_noise
from skser.features.base import (
    AudioTransformer,
    CarriedIndex,
    NotTabularMixin,
    as_names,
    check_arrays,
    index_to_carry,
)
from skser.numerics.spectra.filterbank import STRIDE, Bands
from skser.parameters import check_counts, check_positive


class RememberedSegment(Segment):
    """The noise given to `fit`. It owns its samples, so an analysis of them stays true."""


@dataclass(frozen=True, eq=False)
class Spectrograms:
    """A sequence of (n_bands, n_frames) power spectrograms, each computed when it is asked for.

    Stored whole, they would take 0.8 MB for each second of audio. `numpy.asarray` stacks them if
    the clips are equally long.
    """

    bands: Bands
    numbered_entries: list[tuple[int, Entry]]
    pandas_index: CarriedIndex | None = None
    dtype = np.dtype(np.float32)

    @property
    def shape(self) -> tuple[int, int, None]:
        return len(self), self.bands.n_bands, None

    def __len__(self) -> int:
        return len(self.numbered_entries)

    def __iter__(self) -> Iterator[np.ndarray]:
        return (self.spectrogram(position) for position in range(len(self)))

    @overload
    def __getitem__(self, key: int | np.integer) -> np.ndarray: ...
    @overload
    def __getitem__(self, key: slice | list[int] | np.ndarray) -> "Spectrograms": ...
    def __getitem__(
        self, key: int | np.integer | slice | list[int] | np.ndarray
    ) -> "np.ndarray | Spectrograms":
        if isinstance(key, int | np.integer):
            return self.spectrogram(int(key))
        if isinstance(key, slice):
            return Spectrograms(self.bands, self.numbered_entries[key])
        chosen = [self.numbered_entries[i] for i in np.arange(len(self))[key]]
        return Spectrograms(self.bands, chosen)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> np.ndarray:
        spectrograms = list(self)
        if len({spectrogram.shape for spectrogram in spectrograms}) > 1:
            raise ValueError("The clips differ in length: use list(spectrograms), not an array.")
        return np.array(spectrograms, dtype)

    def spectrogram(self, position: int) -> np.ndarray:
        index, entry = self.numbered_entries[position]
        return self.bands.power(load_clip(entry.source, self.bands.sample_rate, index)).T

    def noise_spectrogram(self, segment: Segment) -> np.ndarray | None:
        """The spectrogram of a clip's noise, or None if that is silent."""
        samples = load_noise(segment.source, self.bands.sample_rate)
        return self.bands.power(samples).T if samples.any() else None


class GammatoneSpectrogram(NotTabularMixin, AudioTransformer, auto_wrap_output_keys=None):
    """Power envelopes of a fourth-order gammatone filterbank on the ERB scale.

    `transform` returns a lazy sequence of (n_bands, n_frames) arrays, lowest band first, that also
    carries the noise to `SPDImage`. Each clip is first scaled to a peak of 1; a sine of that
    amplitude at a band's centre has power 1.

    The noise of a clip is the `noise` given to `transform`, else its own from `with_noise`, else
    the shared segment given to `fit`.

    Parameters
    ----------
    sample_rate : float
        The rate of bare arrays. Files and `Clip`s are resampled to it.
    n_bands : int
    fmin, fmax : float
        Centres rise from `fmin` to one step below `fmax`, by default half the sample rate.
    hop_length : int
        Samples in each frame, a multiple of 4.

    Attributes
    ----------
    centre_frequencies_ : ndarray of shape (n_bands,)
    noise_ : Clip or None
        The shared segment given to `fit`.

    References
    ----------
    Slaney, "An efficient implementation of the Patterson-Holdsworth auditory filter bank", 1993.
    """

    def __init__(
        self,
        *,
        sample_rate: float = DEFAULT_SAMPLE_RATE,
        n_bands: int = 50,
        fmin: float = 100.0,
        fmax: float | None = None,
        hop_length: int = 4,
    ):
        self.sample_rate = sample_rate
        self.n_bands = n_bands
        self.fmin = fmin
        self.fmax = fmax
        self.hop_length = hop_length

    def fit_transform(self, X: Audio, y: object = None, noise: Noise = None) -> Spectrograms:
        """Fit, and return spectrograms without noise, so that training images are never masked."""
        return replace(super().fit_transform(X, y, noise), pandas_index=index_to_carry(X))

    def transform(self, X: Audio, noise: Noise = None) -> Spectrograms:
        """Spectrograms. `noise` is one noise-only segment for all clips, or one for each."""
        return replace(super().transform(X, noise), pandas_index=index_to_carry(X))

    def get_feature_names_out(self, input_features: object = None) -> np.ndarray:
        """The name of each band."""
        check_is_fitted(self)
        return as_names([f"{centre:.1f}Hz" for centre in self.centre_frequencies_])

    def _prepare(self) -> None:
        check_counts(self, "n_bands", "hop_length")
        check_positive(self, "sample_rate", "fmin")
        if self.hop_length % STRIDE:
            raise ValueError(f"hop_length must be a multiple of {STRIDE}, not {self.hop_length}.")
        fmax = self.sample_rate / 2 if self.fmax is None else self.fmax
        self.bands_ = Bands(self.sample_rate, self.n_bands, self.fmin, fmax, self.hop_length)
        self.centre_frequencies_ = self.bands_.centres

    def _remember_noise(self, entries: list[Entry] | None) -> None:
        segments = {entry.noise for entry in entries or []}
        self._fitted_with_noise_per_clip = len(segments) > 1
        shared = segments.pop() if len(segments) == 1 else None
        self.noise_ = shared and Clip(load_noise(shared.source, self.sample_rate), self.sample_rate)
        self._remembered = RememberedSegment(self.noise_) if self.noise_ else None

    def _with_known_noise(self, entries: list[Entry], noise: Noise) -> list[Entry]:
        if noise is not None:
            return pair_with_noise(entries, noise)
        if self._fitted_with_noise_per_clip and not any(entry.noise for entry in entries):
            raise ValueError(
                "fit got one noise segment for each clip, and transform got none, as happens to "
                "held-out folds. Pass with_noise(X, noise) as X, so that the noise follows its "
                "clips."
            )
        return [Entry(entry.source, entry.noise or self._remembered) for entry in entries]

    def _transform(self, entries: list[Entry]) -> Spectrograms:
        check_arrays(entries, self.sample_rate)
        return Spectrograms(self.bands_, list(enumerate(entries)))
