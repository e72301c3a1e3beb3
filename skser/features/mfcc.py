"""Frame-averaged mel cepstra."""

import numpy as np

from skser.audio.clip import DEFAULT_SAMPLE_RATE
from skser.features.base import ClipFeatures
from skser.numerics.spectra.short_time import mean_mfcc
from skser.parameters import check_counts


class MFCC(ClipFeatures):
    """The mean over frames of each mel-frequency cepstral coefficient: (n_clips, n_mfcc).

    The values are those of `librosa.feature.mfcc` on the clip with its mean removed and its peak
    scaled to 1.

    Parameters
    ----------
    sample_rate : float
        The rate of bare arrays. Files and `Clip`s are resampled to it.
    n_mfcc, n_mels : int
        Coefficients kept, and mel bands.
    frame_length, hop_length : int
        In samples; librosa calls the first `n_fft`.
    n_jobs : int, optional
    """

    def __init__(
        self,
        *,
        sample_rate: float = DEFAULT_SAMPLE_RATE,
        n_mfcc: int = 13,
        n_mels: int = 40,
        frame_length: int = 256,
        hop_length: int = 128,
        n_jobs: int | None = None,
    ):
        self.sample_rate = sample_rate
        self.n_mfcc = n_mfcc
        self.n_mels = n_mels
        self.frame_length = frame_length
        self.hop_length = hop_length
        self.n_jobs = n_jobs

    def _prepare(self) -> None:
        check_counts(self, "n_mfcc", "frame_length", "hop_length")
        check_counts(self, "n_mels", minimum=self.n_mfcc)

    def _features(self, samples: np.ndarray) -> np.ndarray:
        return mean_mfcc(
            samples, self.sample_rate, self.n_mfcc, self.n_mels, self.frame_length, self.hop_length
        )

    def _feature_names(self) -> list[str]:
        return [f"mfcc{i}" for i in range(self.n_mfcc)]
