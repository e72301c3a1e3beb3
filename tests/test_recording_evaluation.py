import csv
from typing import ClassVar

import numpy as np
import pytest
import soundfile
from sklearn.base import BaseEstimator

from skser import Clip, Event, evaluate_recordings
from skser.audio.gate import load
from skser.datasets import make_scene
from skser.evaluation import recordings
from skser.evaluation.event_results import RecordingEvaluation
from skser.evaluation.review import THRESHOLDS

RATE = 1000


class Clicks(BaseEstimator):
    """Finds the clicks whose heights it was trained on. A click's height names its class."""

    trainings: ClassVar = []

    def fit(self, X, y):
        for source, events in zip(X, y, strict=True):
            assert [e[0] for e in events] == pytest.approx(
                [e[0] for e in clicks_in(source)], abs=2e-3
            )
        self.trainings.append(X)
        self.classes_ = np.unique([event[2] for events in y for event in events])
        self.heard_ = [load(source, RATE, "")[0].tobytes() for source in X]
        return self


def clicks_in(source):
    samples, _ = load(source, RATE, "")
    at = np.flatnonzero(samples > 0.05)
    return [Event(i / RATE, i / RATE + 0.5, str(round(10 * samples[i])), 0.9) for i in at]


def recording(labels, seed=0):
    samples = np.random.default_rng(seed).uniform(-0.01, 0.01, RATE * (2 * len(labels) + 2))
    samples[RATE :: 2 * RATE][: len(labels)] = [int(label) / 10 for label in labels]
    return Clip(samples, RATE), [(2 * i + 1, 2 * i + 1.5, label) for i, label in enumerate(labels)]


def recordings_of(*labels):
    return zip(*(recording(own, seed) for seed, own in enumerate(labels)), strict=True)


@pytest.fixture
def detector(monkeypatch):
    def detect(model, source, min_score=None):
        assert load(source, RATE, "")[0].tobytes() not in model.heard_
        return [event for event in clicks_in(source) if event.label in model.classes_]

    monkeypatch.setattr(recordings, "detect_events", detect)
    Clicks.trainings.clear()
    return Clicks()


@pytest.mark.parametrize("seed", range(5))
def test_a_class_in_two_recordings_is_both_learnt_and_tested(detector, seed):
    X, y = recordings_of("12", "21", "13", "31", "111", "1", "", "")
    result = evaluate_recordings(detector, X, y, n_folds=2, random_state=seed)
    assert (result.scores.by_event, len(Clicks.trainings)) == ((12, 12, 12), 2)


def test_a_class_in_one_recording_is_named_and_missed(detector):
    with pytest.warns(UserWarning, match="Only one fold has 2,"):
        result = evaluate_recordings(detector, *recordings_of("122", "1", "11"))
    assert (result.scores.by_event, len(Clicks.trainings)) == ((4, 4, 6), 3)


@pytest.mark.parametrize("column", ["folds", "groups"])
def test_given_folds_and_groups_stay_whole(detector, column):
    X, y = recordings_of("1", "1", "1", "1")
    evaluate_recordings(detector, X, y, **{column: list("abab")})
    assert sorted([X.index(source) for source in own] for own in Clicks.trainings) == [
        [0, 2],
        [1, 3],
    ]


@pytest.mark.parametrize("on_disk", [True, False])
def test_one_recording_is_cut_between_its_events(detector, on_disk, tmp_path):
    source, events = recording("1212121212")
    if on_disk:
        soundfile.write(tmp_path / "night.wav", source.samples, RATE, "FLOAT")
        source = tmp_path / "night.wav"
    with pytest.warns(UserWarning, match="stretches"):
        result = evaluate_recordings(
            detector, [source, recording("", 1)[0]], [events, []], collar=0.002
        )
    assert (result.scores.by_event, len(Clicks.trainings)) == ((10, 10, 10), 5)


@pytest.mark.filterwarnings("ignore:All the events")
@pytest.mark.parametrize(
    ("labels", "options", "message"),
    [
        (["1"], {}, "events in at least two folds"),
        (["11", ""], {"folds": [1, 2]}, "events in at least two folds"),
        (["1", "1"], {"folds": [1, 1]}, "All recordings are in one fold"),
        (["1", "1"], {"n_folds": 1}, "at least two folds"),
    ],
)
def test_impossible_folds_are_refused(detector, labels, options, message):
    with pytest.raises(ValueError, match=message):
        evaluate_recordings(detector, *recordings_of(*labels), **options)


def test_a_fitted_model_is_scored_on_a_scene(model, events):
    scene, truth = make_scene(events[0][::8], events[1][::8], snr_db=20)
    with pytest.warns(UserWarning, match="not trained on yeti"):
        result = evaluate_recordings(model, [scene], [[*truth, (0, 0.5, "yeti")]], fitted=True)
    assert result.scores.by_event == (6, 6, 7)


def test_a_scene_holds_its_events_at_their_snr(events):
    scene, truth = make_scene(events[0][::8], events[1][::8], snr_db=10)
    assert sorted(label for *_, label in truth) == sorted(set(events[1]))
    is_noise = np.ones(len(scene.samples), bool)
    spans = [slice(round(onset * 16000), round(offset * 16000)) for onset, offset, _ in truth]
    for span in spans:
        is_noise[span] = False
    ratios = [scene.samples[span].var() / scene.samples[is_noise].var() - 1 for span in spans]
    assert 10 * np.log10(ratios) == pytest.approx([10] * 6, abs=1)


def test_each_event_has_an_outcome(tmp_path):
    truth = [(1, 2, "owl"), (3, 4, "owl"), (5, 6, "=fox")]
    found = [Event(1.1, 2, "owl", 0.9), Event(3, 4, "=fox", 0.6), Event(8, 9, "owl", 0.8)]
    result = RecordingEvaluation(["a.wav"], [truth], [found], [[*found, Event(5, 6, "=fox", 0.1)]])
    result.save_csv(tmp_path / "events.csv")
    rows = csv.DictReader((tmp_path / "events.csv").read_text().splitlines())
    assert [(row["outcome"], row["found_label"], row["true_label"]) for row in rows] == [
        ("right", "owl", "owl"),
        ("wrong label", "'=fox", "owl"),
        ("missed", "", "'=fox"),
        ("false alarm", "owl", ""),
    ]
    assert [mistake.span for mistake in result.mistakes()] == [(8, 9), (3, 4), (5, 6)]
    overall = dict(zip(THRESHOLDS, result.curves()[None], strict=True))
    assert [overall[least] for least in (0, 0.5, 0.85)] == [(2, 4, 3), (1, 3, 3), (1, 1, 3)]
