"""Accuracy under the benchmark protocol, a little below the figures in docs/benchmarks.md."""

from functools import cache

import pytest

from benchmarks import detection, field
from benchmarks.common import real_set
from benchmarks.conditions import site
from skser import (
    SoundEventClassifier,
    SoundEventDetector,
    detect_events,
    evaluate,
    make_maps_pipeline,
    make_spd_pipeline,
    scan_recordings,
    score_events,
)
from skser.datasets import load_clips, load_recordings


@cache
def accuracy(data, name, make_model, **options):
    clips = load_clips(data / name)
    noise = data / "noise" / "cafe.ogg"
    result = evaluate(
        make_model(n_jobs=2),
        clips.data,
        clips.target,
        noise,
        folds=clips.folds,
        n_jobs=2,
        **options,
    )
    return result.accuracy()


@pytest.mark.parametrize(("name", "least"), [("office", 82), ("percussion", 87)])
def test_spd(real_data, name, least):
    masked = accuracy(real_data, name, make_spd_pipeline)
    plain = accuracy(real_data, name, make_spd_pipeline, known=False, snrs_db=(0,))
    assert masked["mean"] >= least
    assert masked["0 dB"] >= plain["0 dB"] + 20
    assert masked["clean"] >= plain["clean"] - 2


@pytest.mark.parametrize(("name", "least"), [("office", 88), ("percussion", 95), ("esc10", 70)])
def test_maps(real_data, name, least):
    assert accuracy(real_data, name, make_maps_pipeline, snrs_db=())["clean"] >= least


@pytest.mark.parametrize(
    ("name", "known", "least"),
    [
        ("office", True, 95),
        ("office", False, 93.3),
        ("percussion", False, 93.5),
        ("esc10", True, 94.5),
    ],
)
def test_sound_event_classifier(real_data, name, known, least):
    """With `n_copies=0` the means are 93.2, 84.9 and 89.7, under every floor."""
    assert accuracy(real_data, name, SoundEventClassifier, known=known)["mean"] >= least


@pytest.fixture(scope="module")
def office_detector(real_data):
    """Trained on all but the first fold."""
    data = real_set("office")
    train = data.folds != data.folds.min()
    return SoundEventDetector().fit(data.data[train], data.target[train], site().heard)


def test_the_field(real_data):
    assert field.field_results("office")[:, 0].mean() >= 0.905


def test_a_rare_class(real_data):
    assert field.rare_class_accuracy() >= 85


def test_scenes(office_detector):
    scenes = [scene for own in detection.test_scenes("office", 0).values() for scene in own]
    found = [detect_events(office_detector, samples) for samples, _ in scenes]
    assert score_events(found, [truth for _, truth in scenes]).f1 >= 0.72


def test_a_detector_finds_both_knocks_however_they_were_saved(real_data, office_detector):
    scan = scan_recordings(office_detector, real_data / "inputs")
    assert len(scan.events) == 10
    for file, events in scan.events.items():
        assert [(round(e.onset), e.label) for e in events] == [(1, "knock"), (4, "knock")], file


def test_birdsong_from_three_songs(real_data):
    train, test = (load_recordings(real_data / "finch" / part) for part in ("train", "test"))
    model = SoundEventDetector().fit(train.data[:3], train.target[:3])
    found = [detect_events(model, path) for path in test.data]
    assert score_events(found, list(test.target), collar=0.02).f1 >= 0.98
