"""The recommended model of clips."""

from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state

from skser.audio.batch import pair_with_noise
from skser.audio.clip import Audio, Noise
from skser.classifiers.base import encode_labels
from skser.classifiers.kernel_ridge import CalibratedKernelRidge
from skser.clip_model import Assessment, ClipModel, checked_labels, site_recordings
from skser.features.base import model_sample_rate, validate_audio
from skser.features.hearing import Hearing, choose_sample_rate
from skser.features.texture import GammatoneTexture
from skser.features.versions import plain_features, training_features, view_features
from skser.fitting import unfitted_on_failure
from skser.numerics.learning.calibration import softmax
from skser.numerics.learning.open_set import OpenSet, doubted, presence_of
from skser.numerics.texture.features import texture_names
from skser.numerics.texture.sums import N_BANDS
from skser.parameters import Seed, check_counts, check_positive, check_values
from skser.persistence.state import SavedModel, class_settings, parameter_settings, plain
from skser.protocols import Label
from skser.validation import check_fitted

_RELEVANCE, _N_COMPONENTS = 0.4, 320
_LANDMARKS_PER_CLIP, _FEW_LANDMARKS = 5, 500  # More would slow a small set, and gain it little.
_OUTLIERS_PER_CLIP, _FEWEST_OUTLIERS = 3, 90
_CLIP_WEIGHT = 8  # In copies. Only the clip itself is real, and most new clips are like it.
_TWO_VIEWS = 1.2  # The mean of two views is surer than the single ones that set the sharpness.


class SoundEventClassifier(ClipModel):
    """Classifies sound clips. It holds up in noise, rooms and loose cuts with no tuning.

    `fit` computes `GammatoneTexture` features of each clip, of copies of it from made-up rooms,
    microphones and noises, and of made-up sounds of no class. It fits a `CalibratedKernelRidge` to
    them. A new clip gets the mean score of itself and of its sound cut free of its margins.

    Parameters
    ----------
    sample_rate : float, optional
        The rate of bare arrays, to which files and `Clip`s are resampled. By default bare arrays
        are at 16 kHz, and `fit` chooses the rate of analysis from the training files.
    outlier_label : optional
        If set, `predict` gives it for a clip of no trained class. It can be set after `fit`.
    n_copies : int
        Altered copies of each training clip.
    snr_range_db : (float, float)
        The lowest and highest SNR of the noisy copies.
    alpha, gamma, n_landmarks
        As in `CalibratedKernelRidge`. A small set gets fewer landmarks.
    random_state : int, RandomState or None
    n_jobs : int, optional
        Threads; by default one for each core.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    sample_rate_ : float
        The rate of analysis.
    features_ : GammatoneTexture
    classifier_ : CalibratedKernelRidge
    """

    KIND: ClassVar = "classifier"
    FEATURE_VERSIONS: ClassVar = (1, 2)  # The first sees a clip only whole, and refuses none.

    def __init__(
        self,
        *,
        sample_rate: float | None = None,
        outlier_label: Label | None = None,
        n_copies: int = 20,
        snr_range_db: tuple[float, float] = (-4.0, 22.0),
        alpha: float = 0.03,
        gamma: float = 1.3,
        n_landmarks: int = 1600,
        random_state: Seed = 0,
        n_jobs: int | None = -1,
    ):
        self.sample_rate = sample_rate
        self.outlier_label = outlier_label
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
        labels = encode_labels(self, checked_labels(self, entries, y), min_classes=1)
        rate = choose_sample_rate([entry.source for entry in entries], labels, self.sample_rate)
        self.hearing_ = Hearing(model_sample_rate(self), rate)
        self.feature_version_ = self.FEATURE_VERSIONS[-1]
        seed, ridge_seed = check_random_state(self.random_state).randint(2**31 - 1, size=2).tolist()
        versions, outliers, self.floor_ = training_features(
            self.hearing_,
            entries,
            site_recordings(entries, noise),
            self.n_copies,
            self.snr_range_db,
            max(_OUTLIERS_PER_CLIP, _FEWEST_OUTLIERS // len(entries)),
            seed,
            self.n_jobs,
        )
        clip_of_row = np.repeat(np.arange(len(labels)), versions.shape[1])
        self.classifier_ = CalibratedKernelRidge(
            self.alpha,
            gamma=self.gamma,
            relevance=_RELEVANCE,
            n_components=_N_COMPONENTS,
            n_landmarks=min(
                self.n_landmarks, max(_LANDMARKS_PER_CLIP * len(labels), _FEW_LANDMARKS)
            ),
            random_state=ridge_seed,
            n_jobs=self.n_jobs,
        )
        rows = versions.reshape(len(clip_of_row), -1)
        emphasis = np.tile([_CLIP_WEIGHT] + [1] * self.n_copies, len(labels))
        self.classifier_.fit(rows, labels[clip_of_row], clip_of_row, outliers, emphasis)
        self.open_set_ = OpenSet.of(self.classifier_.usual_scores_, np.bincount(labels))
        return self

    def assess(self, X: Audio, noise: Noise = None) -> Assessment:
        """`predict_proba`, `score_samples` and whether each clip has a class, in one pass."""
        check_fitted(self, "classifier_")
        entries = validate_audio(self, X, reset=False)
        entries = entries if noise is None else pair_with_noise(entries, noise)
        ridge = self.classifier_
        if self.feature_version_ == 1:
            if self.outlier_label is not None:
                raise ValueError(
                    "This model was trained by skser 0.1, and cannot tell sounds of no class. "
                    "Train it again, or set outlier_label=None."
                )
            scores = ridge.class_scores(plain_features(self.hearing_, entries, self.n_jobs))
            presence = scores.max(axis=1).clip(0, 1)
            return Assessment(softmax(ridge.sharpness_ * scores), presence, presence >= 0)
        features, excess_db = view_features(self.hearing_, entries, self.floor_, self.n_jobs)
        views = ridge.class_scores(features.reshape(2 * len(entries), -1))
        views = views.reshape(len(entries), 2, -1)
        lead = self.open_set_.lead(views, excess_db)
        shares = doubted(softmax(_TWO_VIEWS * ridge.sharpness_ * views.mean(axis=1)), lead)
        return Assessment(shares, presence_of(lead), lead >= 0)

    def export_state(self) -> SavedModel:
        """Everything that `from_state` needs to predict as this model does."""
        check_fitted(self, "classifier_")
        settings = {
            **parameter_settings(self.get_params()),
            **class_settings(self.classes_),
            "sample_rate": plain(self.hearing_.bare_rate),
            "analysis_rate": plain(self.sample_rate_),
        }
        arrays = {"floor": self.floor_, **self.open_set_._asdict()}
        saved = SavedModel(settings, arrays, self.KIND, self.feature_version_)
        return saved.with_part("ridge", self.classifier_.export_state())

    @classmethod
    def from_state(cls, state: SavedModel) -> "SoundEventClassifier":
        """A fitted model. A state whose parts do not fit together raises `ValueError`."""
        model = cls._unfitted_from(state)
        rates = state.positive_number("sample_rate"), state.positive_number("analysis_rate")
        model.hearing_, model.feature_version_ = Hearing(*rates), state.feature_version
        model.floor_ = state.array("floor", N_BANDS).clip(0)
        model.open_set_ = OpenSet.from_state(state, len(model.classes_))
        ridge = model.classifier_ = CalibratedKernelRidge.from_state(state.part("ridge"))
        if (ridge.n_features_in_, len(ridge.classes_)) != (
            len(texture_names()),
            len(model.classes_),
        ):
            raise ValueError("its ridge has the wrong shape for its features and classes")
        return model

    @property
    def sample_rate_(self) -> float:
        return self.hearing_.rate

    @property
    def features_(self) -> GammatoneTexture:
        texture = GammatoneTexture(sample_rate=self.sample_rate_, n_jobs=self.n_jobs)
        return texture.fit([np.zeros(1)])  # It learns nothing from clips.

    def _check_parameters(self) -> None:
        model_sample_rate(self)
        check_counts(self, "n_copies", minimum=0)
        check_counts(self, "n_landmarks")
        check_positive(self, "alpha", "gamma")
        check_values(self, "snr_range_db", -100, 100)
        if len(self.snr_range_db) != 2:
            raise ValueError(f"snr_range_db must be (lowest, highest), not {self.snr_range_db}.")
