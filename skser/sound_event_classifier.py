"""The recommended model, and how it is saved."""

import os
from copy import copy
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils import Tags, check_consistent_length, check_random_state, column_or_1d

from skser.audio.batch import as_segments, check_not_sliced, pair_with_noise
from skser.audio.clip import DEFAULT_SAMPLE_RATE, Audio, Entry, Noise
from skser.classifiers.base import best_labels, encode_labels
from skser.classifiers.kernel_ridge import CalibratedKernelRidge
from skser.features.base import validate_audio
from skser.features.texture import GammatoneTexture
from skser.fitting import unfitted_on_failure
from skser.numerics.texture.features import FEATURE_VERSION, texture_names
from skser.parameters import Seed, check_counts, check_positive, check_values
from skser.persistence.container import reporting_damage
from skser.persistence.formats import read_saved_model, write_saved_model
from skser.persistence.state import SavedModel, class_settings, parameter_settings, plain
from skser.validation import check_fitted


class SoundEventClassifier(ClassifierMixin, BaseEstimator):
    """Classifies sound clips, and holds up in noise with no tuning.

    `fit` computes `GammatoneTexture` features of each clip and of noisy copies of it, and fits a
    `CalibratedKernelRidge` to them.

    Parameters
    ----------
    sample_rate : float
        The rate of bare arrays. Files and `Clip`s are resampled to it.
    n_copies : int
        Noisy copies of each training clip.
    snr_range_db : (float, float)
        The lowest and highest SNR of the copies.
    alpha, gamma, n_landmarks
        As in `CalibratedKernelRidge`.
    random_state : int, RandomState or None
    n_jobs : int, optional
        Threads; by default one for each core.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    features_ : GammatoneTexture
    classifier_ : CalibratedKernelRidge
    """

    KIND: ClassVar = "classifier"
    FEATURE_VERSIONS: ClassVar = (FEATURE_VERSION,)  # Those that `from_state` takes.

    __metadata_request__fit: ClassVar = {"noise": True}
    __metadata_request__predict: ClassVar = {"noise": True}
    __metadata_request__predict_proba: ClassVar = {"noise": True}
    __metadata_request__score: ClassVar = {"noise": True}

    def __init__(
        self,
        *,
        sample_rate: float = DEFAULT_SAMPLE_RATE,
        n_copies: int = 8,
        snr_range_db: tuple[float, float] = (-5.0, 25.0),
        alpha: float = 0.01,
        gamma: float = 1.0,
        n_landmarks: int = 1000,
        random_state: Seed = 0,
        n_jobs: int | None = -1,
    ):
        self.sample_rate = sample_rate
        self.n_copies = n_copies
        self.snr_range_db = snr_range_db
        self.alpha = alpha
        self.gamma = gamma
        self.n_landmarks = n_landmarks
        self.random_state = random_state
        self.n_jobs = n_jobs

    @unfitted_on_failure
    def fit(self, X: Audio, y: ArrayLike, noise: Noise = None) -> "SoundEventClassifier":
        """Learn from labelled clips.

        `noise` is one or several noise-only recordings of the site. Without it, any segments
        attached by `with_noise` serve.
        """
        self._check_parameters()
        entries = validate_audio(self, X, reset=True)
        if y is None:
            raise ValueError(
                "SoundEventClassifier requires y to be passed, but the target y is None."
            )
        y = np.asarray(column_or_1d(y, warn=True))
        check_consistent_length(entries, y)
        labels = encode_labels(self, y)
        random = check_random_state(self.random_state)
        self.features_ = _texture(self.sample_rate, self.n_jobs)
        features = self.features_.transform_with_copies(
            entries,
            _site_recordings(entries, noise),
            n_copies=self.n_copies,
            snr_range_db=self.snr_range_db,
            random_state=random,
        )
        clip_of_row = np.repeat(np.arange(len(y)), features.shape[1])
        self.classifier_ = CalibratedKernelRidge(
            self.alpha,
            gamma=self.gamma,
            n_landmarks=self.n_landmarks,
            random_state=random.randint(2**31 - 1),
            n_jobs=self.n_jobs,
        )
        self.classifier_.fit(
            features.reshape(len(clip_of_row), -1), labels[clip_of_row], clip_of_row
        )
        return self

    def predict_proba(self, X: Audio, noise: Noise = None) -> np.ndarray:
        """Calibrated probabilities, (n_clips, n_classes).

        `noise`, one segment or one for each clip, does not change them: no use of it that was
        measured helped. Give the site's noise to `fit`.
        """
        features = self._features(X, noise)
        return self.classifier_.predict_proba(features)

    def predict(self, X: Audio, noise: Noise = None) -> np.ndarray:
        """The most probable class of each clip."""
        return best_labels(self.predict_proba(X, noise), self.classes_)

    def score(
        self, X: Audio, y: ArrayLike, sample_weight: ArrayLike | None = None, noise: Noise = None
    ) -> float:
        """Accuracy."""
        return float(accuracy_score(y, self.predict(X, noise), sample_weight=sample_weight))

    def save(self, path: str | os.PathLike) -> None:
        """Write the model to one file, which `load_model` reads. A failure leaves any old file."""
        write_saved_model(path, self.export_state())

    def export_state(self) -> SavedModel:
        """Everything that `from_state` needs to predict as this model does."""
        check_fitted(self, "classifier_")
        settings = {
            **parameter_settings(self.get_params()),
            **class_settings(self.classes_),
            "sample_rate": plain(self.features_.sample_rate),
        }
        saved = SavedModel(settings, {}, self.KIND, FEATURE_VERSION)
        return saved.with_part("ridge", self.classifier_.export_state())

    @classmethod
    def from_state(cls, state: SavedModel) -> "SoundEventClassifier":
        """A fitted model. A state whose parts do not fit together raises `ValueError`."""
        if state.kind != cls.KIND or state.feature_version not in cls.FEATURE_VERSIONS:
            raise ValueError(f"it is a {state.kind!r} with feature version {state.feature_version}")
        model = cls()
        model.set_params(**state.parameters_for(model.get_params()))
        model.sample_rate = state.positive_number("sample_rate")
        model.classes_ = state.classes()
        model.features_ = _texture(model.sample_rate, model.n_jobs)
        ridge = model.classifier_ = CalibratedKernelRidge.from_state(state.part("ridge"))
        if (ridge.n_features_in_, len(ridge.classes_)) != (
            len(texture_names()),
            len(model.classes_),
        ):
            raise ValueError("its ridge has the wrong shape for its features and classes")
        return model

    def _check_parameters(self) -> None:
        check_counts(self, "n_copies", minimum=0)
        check_counts(self, "n_landmarks")
        check_positive(self, "alpha", "gamma")
        check_values(self, "snr_range_db", -100, 100)
        if len(self.snr_range_db) != 2:
            raise ValueError(f"snr_range_db must be (lowest, highest), not {self.snr_range_db}.")

    def _features(self, X: Audio, noise: Noise) -> np.ndarray:
        check_fitted(self, "classifier_")
        entries = validate_audio(self, X, reset=False)
        if noise is not None:
            pair_with_noise(entries, noise)
        texture = copy(self.features_)
        texture.n_jobs = self.n_jobs  # It can be set after `fit`.
        return texture.transform(entries)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # On the checks' "clips" of two samples.
        return tags


def load_model(path: str | os.PathLike) -> SoundEventClassifier:
    """Read a saved classifier. `skser.load_model` reads every kind of model."""
    saved = read_saved_model(path)
    with reporting_damage(path):
        return SoundEventClassifier.from_state(saved)


def _texture(sample_rate: float, n_jobs: int | None) -> GammatoneTexture:
    texture = GammatoneTexture(sample_rate=sample_rate, n_jobs=n_jobs)
    texture.set_output(transform="default")
    return texture.fit([np.zeros(1)])  # It learns nothing from clips.


def _site_recordings(entries: list[Entry], noise: Noise) -> Noise:
    if noise is None:
        return [entry.noise.source for entry in entries if entry.noise] or None
    recordings, single = as_segments(noise)
    if single:
        check_not_sliced(recordings[0], len(entries))
    return recordings
