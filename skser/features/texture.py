"""Audio to texture features, for clips as they are and for altered copies of them."""

import numpy as np
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from skser.audio.clip import DEFAULT_SAMPLE_RATE, Audio, Entry, Noise
from skser.features.base import ClipFeatures, validate_audio
from skser.features.hearing import Hearing
from skser.features.versions import plain_features, training_features
from skser.numerics.texture.features import texture_names
from skser.parameters import Seed


class GammatoneTexture(ClipFeatures):
    """Statistics of a clip's spectrum, modulation, tonality and rhythm, from one gammatone pass.

    The spectrogram has 48 bands from 50 Hz and frames of 5 ms. Digital silence at either end of a
    clip is ignored. `docs/sound-event-classifier.md` lists the feature groups.

    Parameters
    ----------
    sample_rate : float
        The rate of bare arrays. Files and `Clip`s are resampled to it.
    n_jobs : int, optional
    """

    def __init__(self, *, sample_rate: float = DEFAULT_SAMPLE_RATE, n_jobs: int | None = None):
        self.sample_rate = sample_rate
        self.n_jobs = n_jobs

    def transform_with_copies(
        self,
        X: Audio,
        noise: Noise = None,
        *,
        n_copies: int = 8,
        snr_range_db: tuple[float, float] = (-5.0, 25.0),
        random_state: Seed = None,
    ) -> np.ndarray:
        """Features of each clip and then of its copies: (n_clips, 1 + n_copies, n_features).

        Copies go through made-up rooms, microphones and noises, and some are cropped to the
        sound. If `noise` gives any number of recordings, three noisy copies in
        four get excerpts of those instead.
        """
        check_is_fitted(self)
        entries = validate_audio(self, X, reset=False)
        seed = check_random_state(random_state).randint(2**31 - 1)
        return training_features(
            self._hearing, entries, noise, n_copies, snr_range_db, 0, seed, self.n_jobs
        ).versions

    def _prepare(self) -> None:
        self._hearing = Hearing(self.sample_rate, self.sample_rate)
        self.bands_ = self._hearing.bands

    def _feature_names(self) -> list[str]:
        return texture_names()

    def _transform(self, entries: list[Entry]) -> np.ndarray:
        return plain_features(self._hearing, entries, self.n_jobs)
