from typing import ClassVar

import numpy as np
import pytest
import soundfile
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline

from skser import NoisyScorer, evaluate, make_spd_pipeline
from skser.datasets import make_noise, make_sound_events
from skser.evaluation.clips import make_splits


class Spy(BaseEstimator):
    """Records what it is given, and always answers 0."""

    calls: ClassVar = []

    def fit(self, X, y, noise=None):
        self.calls.append((list(X), noise))
        return self

    def predict(self, X, noise=None):
        self.fit(X, None, noise)
        return np.zeros(len(X), int)


@pytest.mark.parametrize("known", [True, False])
def test_the_model_never_hears_the_test_noise(known, random):
    t = np.arange(48000) / 16000
    noise = np.sin(2 * np.pi * np.where(t < 1, 1000, 3000) * t)
    X = random.standard_normal((4, 1600))
    Spy.calls.clear()
    result = evaluate(Spy(), X, [0, 1, 0, 1], noise, folds=[1, 1, 2, 2], snrs_db=[6], known=known)
    (trained_on, heard), (clean, _), (noisy, _) = Spy.calls[:3]
    np.testing.assert_allclose([*clean, *trained_on], X, rtol=1e-6)
    assert np.abs(np.fft.rfft(noisy[0] - clean[0])).argmax() * 10 == 3000
    assert 10 * np.log10(clean[0].var() / (noisy[0] - clean[0]).var()) == pytest.approx(6, abs=0.01)
    if known:
        np.testing.assert_allclose(heard.samples, noise[:16000], atol=1e-6)
    else:
        assert all(noise is None for _, noise in Spy.calls)
    assert result.accuracy() == {"clean": 50, "6 dB": 50, "mean": 50}
    assert result.accuracy(1)["mean"] == 0


def test_estimators_without_a_noise_keyword_still_get_it(events, babble):
    ours, stock = (
        evaluate(model, *events, babble, n_folds=2, snrs_db=[0]).accuracy()
        for model in (make_spd_pipeline(), Pipeline(make_spd_pipeline().steps))
    )
    assert ours == stock


def test_groups_stay_together():
    y, groups = np.arange(60) // 30, np.arange(60) // 5
    splits = make_splits(y, None, groups, 3, np.random.RandomState(0))
    assert sorted(np.concatenate([test for _, test in splits])) == list(range(60))
    assert all(set(groups[train]).isdisjoint(groups[test]) for train, test in splits)


@pytest.mark.parametrize(
    ("folds", "groups", "message"),
    [
        (None, None, "Class 'a' has 2 clips, too few for 3 folds"),
        ([1, 1, 1, 2], None, "Class 'a' is too small"),
        ([1, 2, 1, 2], [7, 7, 8, 9], "Group '7' is in folds 1 and 2"),
        ([1, 1, 1, 1], None, "one fold"),
    ],
)
def test_impossible_folds_are_named(folds, groups, message):
    with pytest.raises(ValueError, match=message):
        make_splits(np.array(list("aabb")), folds, groups, 3, np.random.RandomState(0))


def test_synthesis_is_seeded():
    first, again, other = (make_sound_events(4, 1, random_state=s)[0][3].samples for s in (0, 0, 1))
    np.testing.assert_array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize(("kind", "gain_db"), [("white", 9), ("pink", 0)])
def test_noise_colours(kind, gain_db):
    power = np.abs(np.fft.rfft(make_noise(kind, 10).samples)) ** 2
    octave_gain = power[20000:40000].sum() / power[2500:5000].sum()
    assert 10 * np.log10(octave_gain) == pytest.approx(gain_db, abs=0.3)


def test_a_model_that_chooses_its_rate_gets_each_files_own(tmp_path, babble, random):
    class Chooser(Spy):
        def __init__(self, sample_rate=None):
            self.sample_rate = sample_rate

        def fit(self, X, y, noise=None):
            self.sample_rate_ = 96000
            return super().fit(X, y, noise)

    files = [tmp_path / f"{index}.wav" for index in range(4)]
    for file, rate in zip(files, [8000, 192000] * 2, strict=True):
        soundfile.write(file, random.uniform(-1, 1, rate // 10), rate)
    Spy.calls.clear()
    evaluate(Chooser(), files, [0, 1, 0, 1], babble, folds=[1, 1, 2, 2], snrs_db=[6])
    rates = [[clip.sample_rate for clip in clips] for clips, _ in Spy.calls[:3]]
    assert rates == [[8000, 192000], [8000, 96000], [8000, 96000]]
    model = Chooser().fit([], [])
    NoisyScorer(babble, 0, scoring=lambda model, X, y: model.predict(X).sum())(model, files, None)
    assert [entry.source.sample_rate for entry in Spy.calls[-1][0]] == [8000, 96000] * 2


def test_a_fitted_model_is_tested_as_it_is(model, events, babble, tmp_path):
    with pytest.warns(UserWarning, match="not trained on x"):
        result = evaluate(model, events[0][:4], ["x", *events[1][1:4]], babble, fitted=True)
    assert result.accuracy()["clean"] == 75
    np.testing.assert_allclose(result.probabilities, model.predict_proba(events[0][:4]), atol=1e-6)
    result.save_csv(tmp_path / "clips.csv")
    header, first, *_ = (tmp_path / "clips.csv").read_text().splitlines()
    assert header.startswith("file,label,predicted,score,label_score,predicted at 20 dB")
    assert first.startswith(f"Clip 0,x,impact_0,{result.probabilities[0].max():.4f},,impact_0")
