"""Sound event recognition in noise, as scikit-learn estimators."""

from importlib import import_module

__version__ = "0.2.0"

# Names are imported on first use, so that `skser --help` does not wait for scikit-learn.
# `__init__.pyi` lists them again for type checkers and editors.
_MODULES = {
    "audio.batch": ["with_noise"],
    "audio.clip": ["Clip", "Excerpt"],
    "audio.mixing": ["add_noise"],
    "classifiers.fisher_sparse": ["KernelWeightedFisherSRC"],
    "classifiers.hkwda": ["HKWDA"],
    "classifiers.kernel_ridge": ["CalibratedKernelRidge"],
    "classifiers.missing_feature_knn": ["MissingFeatureKNN"],
    "classifiers.sparse_representation": ["SparseRepresentationClassifier"],
    "detection.detector": ["SoundEventDetector"],
    "detection.events": ["detect_events"],
    "detection.scoring": ["score_events"],
    "detection.stream": ["Event"],
    "evaluation.clips": ["NoisyScorer", "evaluate"],
    "evaluation.recordings": ["evaluate_recordings"],
    "features.balanced_maps": ["BalancedMaps"],
    "features.gammatone": ["GammatoneSpectrogram"],
    "features.image_features": ["SPDImageFeature", "SpectrogramImageFeature"],
    "features.maps": ["DampingFrequencyMap", "ScaleFrequencyMap"],
    "features.mfcc": ["MFCC"],
    "features.spd": ["SPDImage"],
    "features.texture": ["GammatoneTexture"],
    "loading": ["load_model"],
    "pipelines": ["NoisePipeline", "make_maps_pipeline", "make_spd_pipeline"],
    "report.page": ["write_report"],
    "sound_event_classifier": ["SoundEventClassifier"],
    "survey.scanning": ["scan_recordings"],
}
_HOME = {name: module for module, names in _MODULES.items() for name in names}
__all__ = sorted(_HOME)


def __getattr__(name: str) -> object:
    if name in ("datasets", "plot"):
        return import_module(f"skser.{name}")
    if name not in _HOME:
        raise AttributeError(f"module 'skser' has no attribute {name!r}")
    return getattr(import_module(f"skser.{_HOME[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__", "datasets"]
