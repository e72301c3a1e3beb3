import numpy as np
import pytest
import sklearn
from sklearn.datasets import make_classification
from sklearn.exceptions import NotFittedError
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV

from skser import CalibratedKernelRidge, SoundEventClassifier, add_noise, with_noise
from skser.classifiers.kernel_ridge import _inner_folds
from skser.datasets import make_noise
from skser.features import hearing
from skser.numerics.learning.ridge import RidgeProblem


def test_ridge_scores_match_scikit_learns_kernel_ridge():
    X, y = make_classification(150, n_informative=8, n_classes=3, flip_y=0, random_state=0)
    ours = CalibratedKernelRidge(0.1).fit(X, y)
    queries = X[:20] + 0.3
    scaled = [(rows - X.mean(axis=0)) / X.std(axis=0) for rows in (X, queries)]
    # With the fitted intercept taken off, the two solve one problem.
    theirs = KernelRidge(0.1, kernel="rbf", gamma=1 / 40).fit(
        scaled[0], np.eye(3)[y] - ours.intercept_
    )
    expected = theirs.predict(scaled[1]) + ours.intercept_
    np.testing.assert_allclose(ours.decision_function(queries), expected, atol=2e-3)


def test_the_ridge_fits_any_matrix_of_targets(random):
    X, targets = random.normal(size=(60, 5)) / 2, random.normal(size=(60, 4))
    problem = RidgeProblem(X, 0.1, X[::3])
    dual, intercept = problem.solve([problem.equations(X, targets, np.ones(60))])
    theirs = KernelRidge(0.1, kernel="rbf", gamma=1).fit(X, targets - intercept)
    np.testing.assert_allclose(rbf_kernel(X, gamma=1) @ dual, theirs.predict(X), atol=0.02)


def test_emphasis_matches_scikit_learns_sample_weight(random):
    X, y, queries = random.normal(size=(12, 3)), np.arange(12) % 2, random.normal(size=(9, 3))
    emphasis = np.r_[8, 8, np.ones(10)]
    ridge = CalibratedKernelRidge(1.0).fit(X, y, emphasis=emphasis)
    scaled = [(rows - X.mean(axis=0)) / X.std(axis=0) for rows in (X, queries)]
    theirs = KernelRidge(1.0, kernel="rbf", gamma=1 / 6).fit(
        scaled[0], np.eye(2)[y] - ridge.intercept_, emphasis / emphasis.mean()
    )
    expected = theirs.predict(scaled[1]) + ridge.intercept_
    np.testing.assert_allclose(ridge.class_scores(queries), expected, atol=2e-3)


@pytest.mark.parametrize("bad", [0, -1, np.nan, np.inf])
def test_bad_emphasis_is_refused(bad):
    with pytest.raises(ValueError, match="emphasis must"):
        CalibratedKernelRidge().fit(np.eye(4), [0, 1, 0, 1], emphasis=[1, 1, 1, bad])


def test_groups_keep_calibration_honest(random):
    X, y, groups = random.normal(size=(90, 20)), np.arange(90) % 3, np.repeat(np.arange(90), 5)
    fresh = random.normal(size=(200, 20))
    honest, leaky = (
        CalibratedKernelRidge().fit(X[groups], y[groups], g).predict_proba(fresh).max(axis=1).mean()
        for g in (groups, None)
    )
    assert honest < 0.45 < 0.6 < leaky
    folds, _ = _inner_folds(y[groups], groups, np.random.RandomState(0))
    assert (np.ptp(folds.reshape(90, 5), axis=1) == 0).all()


def test_copies_make_it_robust_to_unheard_noise(events, babble):
    X, y = events
    noisy = add_noise(X[1::2], babble, 0, random_state=0)
    with_copies, without = (
        SoundEventClassifier(n_copies=n).fit(X[::2], y[::2]).score(noisy, y[1::2]) for n in (20, 0)
    )
    assert with_copies >= 0.9
    assert with_copies > without + 0.15


def test_site_noise_helps_however_it_is_given(events):
    X, y = events
    site = np.concatenate(X[8:16] + X[16:24])  # It sounds like two of the classes.
    noisy = add_noise(X[1::2], site, 0, random_state=0)
    by_keyword = SoundEventClassifier().fit(X[::2], y[::2], noise=site)
    unaware = SoundEventClassifier().fit(X[::2], y[::2])
    assert 1 - by_keyword.score(noisy, y[1::2]) < (1 - unaware.score(noisy, y[1::2])) / 2
    attached = SoundEventClassifier().fit(with_noise(X[::2], site), y[::2])
    with sklearn.config_context(enable_metadata_routing=True):
        routed = GridSearchCV(SoundEventClassifier(), {}, cv=2).fit(X[::2], y[::2], noise=site)
    for other in (attached, routed):
        np.testing.assert_array_equal(other.predict_proba(noisy), by_keyword.predict_proba(noisy))
    several = SoundEventClassifier().fit(X[::2], y[::2], noise=[make_noise("pink"), site])
    assert several.score(noisy, y[1::2]) > unaware.score(noisy, y[1::2])


def test_a_recording_attached_to_many_clips_is_used_whole(events, babble, monkeypatch):
    monkeypatch.setattr(hearing, "_SITE_SAMPLES_KEPT", len(babble))
    X, y = events[0][:16], events[1][:16]
    attached = SoundEventClassifier().fit(with_noise(X, babble), y)
    by_keyword = SoundEventClassifier().fit(X, y, noise=babble)
    np.testing.assert_array_equal(attached.predict_proba(X), by_keyword.predict_proba(X))


def test_random_state_fixes_the_result_whatever_the_threads(events, model):
    X, y = events
    same, other = (SoundEventClassifier(random_state=s, n_jobs=1).fit(X, y) for s in (0, 1))
    np.testing.assert_array_equal(same.predict_proba(X), model.predict_proba(X))
    assert not np.array_equal(other.predict_proba(X), model.predict_proba(X))


def test_probabilities_agree_with_predict(events, model, babble):
    noisy = add_noise(events[0], babble, -10, random_state=0)
    probabilities = model.predict_proba(noisy)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    np.testing.assert_array_equal(
        model.classes_[probabilities.argmax(axis=1)], model.predict(noisy)
    )


@pytest.mark.parametrize("sizes", [(3, 3), (7, 2), (1, 1)])
def test_few_and_unbalanced_clips_with_integer_labels(sizes, events):
    X = events[0][: sizes[0]] + events[0][16 : 16 + sizes[1]]
    fitted = SoundEventClassifier().fit([np.pad(x, 8000) for x in X], np.repeat([7, -2], sizes))
    assert fitted.predict([events[0][7], events[0][23]]).tolist() == [7, -2]


def test_a_failed_fit_leaves_no_half_model(events):
    fitted = SoundEventClassifier().fit(events[0][6:10], events[1][6:10])
    with pytest.raises(ValueError, match="Sample 1 has no label"):
        fitted.fit(events[0][:3], ["a", None, "b"])
    with pytest.raises(NotFittedError):
        fitted.predict(events[0])


def test_a_short_stereo_clip_is_not_taken_for_many_clips(model):
    with pytest.raises(ValueError, match="channels last"):
        model.predict(np.ones((1600, 2)))


def test_silent_site_noise_is_refused(events):
    with pytest.raises(ValueError, match="noise is silent"):
        SoundEventClassifier().fit(*events, noise=np.zeros(16000))
