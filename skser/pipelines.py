"""The two papers' systems as ready-made pipelines."""

from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
from joblib import Memory
from numpy.typing import ArrayLike
from sklearn import get_config
from sklearn.pipeline import Pipeline
from sklearn.utils.metaestimators import available_if

from skser.audio.batch import with_noise
from skser.audio.clip import DEFAULT_SAMPLE_RATE, Audio, Noise
from skser.classifiers.fisher_sparse import KernelWeightedFisherSRC
from skser.classifiers.missing_feature_knn import MissingFeatureKNN
from skser.features.balanced_maps import BalancedMaps
from skser.features.gammatone import GammatoneSpectrogram
from skser.features.image_features import SPDImageFeature
from skser.features.maps import DampingFrequencyMap, ScaleFrequencyMap
from skser.features.mfcc import MFCC
from skser.features.spd import SPDImage
from skser.fitting import unfitted_on_failure


def _taking_noise(name: str) -> Callable[..., Any]:
    """`Pipeline`'s method of that name, with `noise=` attached to the clips."""

    def method(
        self: Pipeline, X: Audio, *args: object, noise: Noise = None, **params: object
    ) -> object:
        X = X if noise is None else with_noise(X, noise)
        return getattr(super(NoisePipeline, self), name)(X, *args, **params)

    method.__name__ = name
    method.__doc__ = f"`Pipeline.{name}`, with `noise`: one segment, or one for each clip."
    return available_if(lambda self: hasattr(super(NoisePipeline, self), name))(method)


class NoisePipeline(Pipeline):
    """A `Pipeline` whose methods take `noise=` whether metadata routing is on or off."""

    __metadata_request__score: ClassVar = {"noise": True}

    @unfitted_on_failure
    def fit(
        self, X: Audio, y: ArrayLike | None = None, *, noise: Noise = None, **params: object
    ) -> "NoisePipeline":
        """Fit on the clips as they are. A shared `noise` segment is remembered for prediction."""
        return super().fit(X, y, **self._for_first_step(noise), **params)

    @available_if(lambda self: hasattr(super(), "fit_transform"))
    @unfitted_on_failure
    def fit_transform(
        self, X: Audio, y: ArrayLike | None = None, *, noise: Noise = None, **params: object
    ) -> np.ndarray:
        """As `fit`, and return the features, which are never masked."""
        return super().fit_transform(X, y, **self._for_first_step(noise), **params)

    @available_if(lambda self: hasattr(super(), "fit_predict"))
    @unfitted_on_failure
    def fit_predict(
        self, X: Audio, y: ArrayLike | None = None, *, noise: Noise = None, **params: object
    ) -> np.ndarray:
        """As `fit`, and return the labels that the last step, such as a clusterer, gives."""
        return super().fit_predict(X, y, **self._for_first_step(noise), **params)

    predict = _taking_noise("predict")
    predict_proba = _taking_noise("predict_proba")
    decision_function = _taking_noise("decision_function")
    score = _taking_noise("score")
    transform = _taking_noise("transform")

    def _for_first_step(self, noise: Noise) -> dict[str, Noise]:
        prefix = "" if get_config()["enable_metadata_routing"] else f"{self.steps[0][0]}__"
        return {} if noise is None else {f"{prefix}noise": noise}


def make_spd_pipeline(
    *,
    sample_rate: float = DEFAULT_SAMPLE_RATE,
    n_jobs: int | None = None,
    memory: Memory | str | None = None,
) -> NoisePipeline:
    """SPD image features with a missing-feature kNN.

    The steps are `spectrogram`, `image`, `feature` and `knn`.
    """
    steps = [
        ("spectrogram", GammatoneSpectrogram(sample_rate=sample_rate)),
        ("image", SPDImage(n_jobs=n_jobs)),
        ("feature", SPDImageFeature(n_jobs=n_jobs)),
        ("knn", MissingFeatureKNN(metric="hellinger", n_jobs=n_jobs)),
    ]
    return NoisePipeline(steps, memory=memory)


def make_maps_pipeline(
    mfcc: bool = True,
    *,
    sample_rate: float = DEFAULT_SAMPLE_RATE,
    n_jobs: int | None = None,
    memory: Memory | str | None = None,
) -> NoisePipeline:
    """Both pursuit maps, and MFCCs if `mfcc`, with kernel weighted Fisher sparse classification.

    The steps are `features` and `classifier`. It takes `noise=` and makes no use of it.
    """
    features = BalancedMaps(
        scale_map=ScaleFrequencyMap(),
        damping_map=DampingFrequencyMap(),
        mfcc=MFCC(n_mfcc=20, frame_length=512, hop_length=256) if mfcc else None,
        sample_rate=sample_rate,
        n_jobs=n_jobs,
    )
    steps = [("features", features), ("classifier", KernelWeightedFisherSRC(n_jobs=n_jobs))]
    return NoisePipeline(steps, memory=memory)
