"""The models that `skser evaluate` and the benchmarks compare, by name."""

from typing import TypedDict

from sklearn.base import BaseEstimator
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from skser.audio.clip import DEFAULT_SAMPLE_RATE
from skser.classifiers.sparse_representation import SparseRepresentationClassifier
from skser.features.image_features import SpectrogramImageFeature
from skser.features.mfcc import MFCC
from skser.pipelines import NoisePipeline, make_maps_pipeline, make_spd_pipeline
from skser.sound_event_classifier import SoundEventClassifier


class _Options(TypedDict):
    sample_rate: float
    n_jobs: int | None


def make_method(name: str, sample_rate: float | None, n_jobs: int | None) -> BaseEstimator:
    """An unfitted model. `skser evaluate --help` describes the names."""
    options = _Options(sample_rate=sample_rate or DEFAULT_SAMPLE_RATE, n_jobs=n_jobs)
    match name:
        case "skser":
            return SoundEventClassifier(sample_rate=sample_rate, n_jobs=n_jobs)
        case "spd":
            return make_spd_pipeline(**options)
        case "sif-svm":
            return NoisePipeline(
                [("features", SpectrogramImageFeature(**options)), ("svm", SVC(C=10))]
            )
        case "mfcc-svm":
            steps = [
                ("features", MFCC(**options)),
                ("scaler", StandardScaler()),
                ("svm", SVC(C=10)),
            ]
            return NoisePipeline(steps)
        case "maps" | "maps-only":
            return make_maps_pipeline(name == "maps", **options)
        case "maps-src" | "maps-only-src":
            pipeline = make_maps_pipeline(name == "maps-src", **options)
            return pipeline.set_params(classifier=SparseRepresentationClassifier(n_jobs=n_jobs))
    raise ValueError(f"There is no method called {name!r}.")
