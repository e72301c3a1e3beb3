"""Each test shows that the noise changed the held-out result."""

import pickle

import numpy as np
import pytest
import sklearn
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_predict, cross_validate
from sklearn.pipeline import FeatureUnion, Pipeline

from skser import (
    MFCC,
    Clip,
    NoisyScorer,
    ScaleFrequencyMap,
    add_noise,
    make_maps_pipeline,
    make_spd_pipeline,
    with_noise,
)
from skser.datasets import make_noise

GAIN = 0.2
CV = StratifiedKFold(2)


@pytest.fixture(params=[False, True], ids=["routing off", "routing on"])
def routing(request):
    with sklearn.config_context(enable_metadata_routing=request.param):
        yield request.param


@pytest.fixture(scope="module")
def split(events, babble):
    X, y = events
    return X[::2], y[::2], add_noise(X[1::2], babble, 0, random_state=0), y[1::2]


@pytest.fixture(scope="module")
def stacked(split):
    """Clean training clips and then noisy test clips, with the one split between them."""
    X, y, noisy, truth = split
    return X + noisy, np.hstack([y, truth]), [(np.arange(24), np.arange(24, 48))]


@pytest.fixture(scope="module")
def expected(split, babble):
    X, y, noisy, truth = split
    pipeline = make_spd_pipeline().fit(X, y)
    masked = pipeline.predict(noisy, noise=babble)
    assert np.mean(masked == truth) > np.mean(pipeline.predict(noisy) == truth) + GAIN
    return masked


def test_our_pipeline(routing, split, babble, expected):
    X, y, noisy, truth = split
    pipeline = make_spd_pipeline().fit(X, y)
    for noise in (
        babble,
        Clip(babble, 16000),
        [babble.copy() for _ in noisy],
        np.tile(babble, (24, 1)),
    ):
        np.testing.assert_array_equal(pipeline.predict(noisy, noise=noise), expected)
    best = pipeline.predict_proba(noisy, noise=babble).argmax(axis=1)
    np.testing.assert_array_equal(pipeline.classes_[best], expected)
    assert pipeline.score(noisy, truth, noise=babble) == np.mean(expected == truth)
    np.testing.assert_array_equal(pipeline.fit(X, y, noise=babble).predict(noisy), expected)


def test_stock_pipeline(routing, split, babble, expected):
    X, y, noisy, _ = split
    pipeline = Pipeline(make_spd_pipeline().steps).fit(X, y)
    np.testing.assert_array_equal(pipeline.predict(with_noise(noisy, babble)), expected)
    if routing:
        np.testing.assert_array_equal(pipeline.predict(noisy, noise=babble), expected)
        np.testing.assert_array_equal(pipeline.fit(X, y, noise=babble).predict(noisy), expected)


@pytest.mark.parametrize("by_keyword", [False, True])
@pytest.mark.parametrize("n_jobs", [None, 2])
def test_model_selection(routing, by_keyword, n_jobs, stacked, babble, expected):
    X, y, cv = stacked
    X, params = (X, {"noise": babble}) if by_keyword else (with_noise(X, babble), {})
    accuracy, pipeline = np.mean(expected == y[24:]), make_spd_pipeline()
    scores = cross_validate(pipeline, X, y, cv=cv, scoring="accuracy", params=params, n_jobs=n_jobs)
    assert scores["test_score"][0] == accuracy
    search = GridSearchCV(pipeline, {"knn__n_neighbors": [5]}, cv=cv, n_jobs=n_jobs)
    assert search.fit(X, y, **params).best_score_ == accuracy
    both_ways = [cv[0], cv[0][::-1]]
    predicted = cross_val_predict(pipeline, X, y, cv=both_ways, params=params, n_jobs=n_jobs)
    np.testing.assert_array_equal(predicted[24:], expected)


def test_grid_search_predict(routing, split, babble, expected):
    X, y, noisy, _ = split
    search = GridSearchCV(make_spd_pipeline(), {"knn__n_neighbors": [5]}, cv=CV)
    np.testing.assert_array_equal(search.fit(X, y).predict(with_noise(noisy, babble)), expected)
    np.testing.assert_array_equal(search.fit(X, y, noise=babble).predict(noisy), expected)


def test_per_clip_noise_follows_its_clip(stacked, babble, expected):
    X, y, cv = stacked
    segments = [None] * 24 + [babble.copy() for _ in range(24)]
    scores = cross_validate(make_spd_pipeline(), with_noise(X, segments), y, cv=cv)
    assert scores["test_score"][0] == np.mean(expected == y[24:])


def test_feature_union(routing, split, babble):
    X, _, noisy, _ = split
    spd = make_spd_pipeline()[:-1]
    union = FeatureUnion([("spd", spd), ("map", ScaleFrequencyMap()), ("mfcc", MFCC())]).fit(X)
    alone = clone(spd).fit(X).transform(noisy, noise=babble)
    assert np.isnan(alone).any()
    np.testing.assert_array_equal(union.transform(with_noise(noisy, babble))[:, :600], alone)
    if routing:
        np.testing.assert_array_equal(union.transform(noisy, noise=babble)[:, :600], alone)
    assert np.isfinite(union.transform(noisy)).all()


def test_memory_stores_a_shared_segment_at_most_once(routing, split, babble, expected, tmp_path):
    X, y, noisy, _ = split
    for _ in range(2):
        pipeline = make_spd_pipeline(memory=str(tmp_path)).fit(X, y, noise=babble)
        np.testing.assert_array_equal(pipeline.predict(noisy), expected)
    stored = sum(file.stat().st_size for file in tmp_path.rglob("*.pkl"))
    assert stored < 3 * (sum(clip.nbytes for clip in X) + babble.nbytes)


def test_threads_clone_and_pickle(split, babble, expected):
    X, y, noisy, _ = split
    fitted = clone(make_spd_pipeline(n_jobs=2)).fit(X, y, noise=babble)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(fitted)).predict(noisy), expected)
    attached = pickle.loads(pickle.dumps(with_noise(noisy, babble)))
    np.testing.assert_array_equal(clone(fitted).fit(X, y).predict(attached), expected)
    assert (clone(fitted).fit(X, y).predict(noisy) != expected).any()


def test_precedence_and_whole_templates(split, babble):
    X, _, noisy, _ = split
    hiss = make_noise("white", 2).samples
    plain, remembering = (make_spd_pipeline()[:-1].fit(X, noise=n) for n in (None, hiss))
    wanted = plain.transform(noisy, noise=babble)
    assert not np.array_equal(remembering.transform(noisy), wanted, equal_nan=True)
    np.testing.assert_array_equal(remembering.transform(with_noise(noisy, babble)), wanted)
    np.testing.assert_array_equal(plain.transform(with_noise(noisy, hiss), noise=babble), wanted)
    assert np.isfinite(plain.fit_transform(with_noise(noisy, babble), noise=babble)).all()


def test_noise_is_never_lost_silently(split, babble):
    X, y, noisy, _ = split
    with pytest.raises(ValueError, match="slice it with the folds"):
        cross_val_predict(make_spd_pipeline(), X, y, cv=CV, params={"noise": babble[: len(X)]})
    with pytest.raises(ValueError, match="with_noise"):
        make_spd_pipeline().fit(X, y, noise=[babble.copy() for _ in X]).predict(noisy)
    with pytest.raises(ValueError, match="2 noise segments for 24 clips"):
        make_spd_pipeline().fit(X, y).predict(noisy, noise=[babble, babble])


def test_noisy_scorer_in_a_search(routing, events, babble):
    scoring = {
        "clean": "accuracy",
        "known": NoisyScorer(babble, 0),
        "unknown": NoisyScorer(babble, 0, known=False),
    }
    search = GridSearchCV(
        make_spd_pipeline(), {"knn__n_neighbors": [1]}, scoring=scoring, refit="known", cv=CV
    )
    results = search.fit(*events).cv_results_
    clean, known, unknown = (results[f"mean_test_{name}"][0] for name in scoring)
    assert clean >= known > unknown + GAIN


def test_maps_pipeline_takes_noise_and_keeps_its_methods(routing, split, babble):
    X, y, noisy, _ = split
    pipeline = make_maps_pipeline().fit(X, y, noise=babble)
    assert not hasattr(pipeline, "predict_proba")
    np.testing.assert_array_equal(
        pipeline.decision_function(noisy, noise=babble), pipeline.decision_function(noisy)
    )
