"""What `fit` and `predict` may do to any exported estimator."""

import pickle

import numpy as np
import pytest
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils.validation import check_is_fitted

import skser
from skser.protocols import Model

CLASSES = [getattr(skser, name) for name in skser.__all__ if name != "NoisePipeline"]
ESTIMATORS = [c() for c in CLASSES if isinstance(c, type) and issubclass(c, BaseEstimator)]
ESTIMATORS = [e.set_params(n_scenes=1) if hasattr(e, "n_scenes") else e for e in ESTIMATORS]
ESTIMATORS += [skser.make_spd_pipeline(), skser.make_maps_pipeline()]
ESTIMATORS += [skser.NoisePipeline([("mfcc", skser.MFCC()), ("svm", SVC())])]
USES = ["predict", "predict_proba", "decision_function", "transform", "sparse_codes", "kneighbors"]
X, Y = np.random.default_rng(0).random((6, 600)) / 4, np.array(list("aabbcc"))

every_estimator = pytest.mark.parametrize("estimator", ESTIMATORS, ids=lambda e: type(e).__name__)


def uses(estimator):
    return [getattr(estimator, name) for name in USES if hasattr(estimator, name)]


def assert_unfitted(estimator):
    for use in [check_is_fitted, *uses(estimator)]:
        with pytest.raises(NotFittedError):
            use(estimator if use is check_is_fitted else X)


@every_estimator
@pytest.mark.filterwarnings("ignore:This Pipeline instance is not fitted")
def test_a_failed_refit_leaves_it_unfitted(estimator):
    failures = [("fit", np.full((6, 500), np.inf), Y)]
    if hasattr(estimator, "fit_transform"):
        failures.append(("fit_transform", np.full((6, 500), np.inf), Y))
    if hasattr(estimator, "predict"):
        failures.append(("fit", X, np.linspace(0, 1, 6)))
    fitted = clone(estimator)
    for method, *arguments in failures:
        fitted.fit(X, Y)
        with pytest.raises(ValueError):
            getattr(fitted, method)(*arguments)
        assert_unfitted(fitted)
    fresh = clone(estimator).fit(X, Y)
    np.testing.assert_array_equal(uses(fitted.fit(X, Y))[0](X), uses(fresh)[0](X))


@pytest.mark.parametrize(
    "name",
    ["HKWDA", "CalibratedKernelRidge", "KernelWeightedFisherSRC", "SparseRepresentationClassifier"],
)
def test_new_classes_are_never_paired_with_the_old_model(name):
    fitted = getattr(skser, name)().fit(X, Y)
    with pytest.raises(ValueError, match="1 class"):
        fitted.fit(X, ["z"] * 6)
    assert_unfitted(fitted)


def test_a_failed_fit_keeps_the_output_setting_and_frozen_steps():
    frozen = FrozenEstimator(StandardScaler().fit(skser.MFCC().fit_transform(X)))
    mfcc = skser.MFCC().set_output(transform="pandas")
    pipeline = skser.NoisePipeline([("mfcc", mfcc), ("scaler", frozen), ("svm", SVC())])
    with pytest.raises(ValueError, match="no clips"):
        pipeline.fit([], [])
    check_is_fitted(pipeline["scaler"].estimator)
    assert pipeline["mfcc"].fit_transform(X).columns[0] == "mfcc0"


@every_estimator
def test_using_a_model_changes_nothing_in_it(estimator, babble):
    takes_noise = isinstance(estimator, skser.NoisePipeline | skser.SoundEventClassifier)
    fitted = clone(estimator).fit(X, Y, **({"noise": babble} if takes_noise else {}))
    if "n_jobs" in fitted.get_params():
        fitted.set_params(n_jobs=2)
    before = pickle.dumps(fitted)
    for use in uses(fitted):
        list(use(X))
        assert pickle.dumps(fitted) == before


def test_the_models_of_clips_follow_the_protocol(model):
    assert isinstance(model, Model)
    assert isinstance(skser.make_spd_pipeline().fit(X, Y), Model)
    assert not isinstance(skser.MFCC().fit(X), Model)
