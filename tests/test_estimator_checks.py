import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator
from sklearn.pipeline import FeatureUnion
from sklearn.utils.estimator_checks import estimator_checks_generator, parametrize_with_checks

import skser

ESTIMATORS = [
    cls(n_scenes=1) if cls is skser.SoundEventDetector else cls()
    for cls in (getattr(skser, name) for name in skser.__all__ if name != "NoisePipeline")
    if isinstance(cls, type) and issubclass(cls, BaseEstimator)
]
OTHER_SETTINGS = [skser.MissingFeatureKNN(1, metric="euclidean"), skser.HKWDA(kernel="linear")]
TABULAR = [skser.MFCC, skser.ScaleFrequencyMap, skser.DampingFrequencyMap, skser.BalancedMaps]
TABULAR += [skser.SpectrogramImageFeature, skser.GammatoneTexture]


@parametrize_with_checks(ESTIMATORS + OTHER_SETTINGS)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=lambda e: type(e).__name__)
def test_no_tag_switches_the_checks_off(estimator):
    assert len(list(estimator_checks_generator(estimator))) >= 45


@pytest.mark.parametrize(
    "transformer", [*(cls() for cls in TABULAR), skser.make_spd_pipeline()[:-1]], ids=str
)
def test_set_output_gives_named_columns(transformer, events):
    X = pd.Series(events[0][:3], index=[7, 8, 9])
    transformer.set_output(transform="pandas")
    for frame in (transformer.fit_transform(X), transformer.transform(X)):
        assert list(frame.columns) == list(transformer.get_feature_names_out())
        assert frame.columns.is_unique
        assert np.isfinite(frame.to_numpy()).all()


@pytest.mark.parametrize("container", [pd.Series, pd.DataFrame])
def test_a_union_pairs_the_rows_of_a_shuffled_index(container, clip_folder):
    paths = sorted(clip_folder.glob("*/*0.wav"))[:3]
    union = FeatureUnion([("spd", skser.make_spd_pipeline()[:-1]), ("mfcc", skser.MFCC())])
    expected = union.fit_transform(paths)
    frame = union.set_output(transform="pandas").fit_transform(container(paths, index=[2, 9, 0]))
    np.testing.assert_array_equal(frame, expected)


@pytest.mark.parametrize(
    ("estimator", "name"),
    [
        (skser.GammatoneSpectrogram(hop_length=6), "hop_length"),
        (skser.GammatoneSpectrogram(n_bands=0), "n_bands"),
        (skser.ScaleFrequencyMap(frequencies=[9000]), "frequencies"),
        (skser.DampingFrequencyMap(dampings=[1.5]), "dampings"),
        (skser.MFCC(n_mfcc=50), "n_mels"),
        (skser.SPDImage(noise_tracking="guess"), "noise_tracking"),
        (skser.HKWDA(shrinkage=0), "shrinkage"),
        (skser.SparseRepresentationClassifier(dictionary_size=1.5), "dictionary_size"),
        (skser.SoundEventClassifier(snr_range_db=(0,)), "snr_range_db"),
    ],
)
def test_bad_parameters_are_named(estimator, name, random):
    with pytest.raises(ValueError, match=name):
        estimator.fit(random.random((4, 300)), [0, 0, 1, 1])
