"""Accuracy under the benchmark protocol, a little below the figures in docs/benchmarks.md."""

from functools import cache

import pytest

from skser import SoundEventClassifier, evaluate, make_maps_pipeline, make_spd_pipeline
from skser.datasets import load_clips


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


@pytest.mark.parametrize(("name", "least"), [("office", 82), ("percussion", 87), ("esc10", 68)])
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
    ("name", "known", "unknown"),
    [("office", 95, 93.3), ("percussion", 94.5, 93.5), ("esc10", 92.5, 92.5)],
)
def test_sound_event_classifier(real_data, name, known, unknown):
    """With `n_copies=0` the means are 93.2, 84.9 and 89.7, under every floor."""
    assert accuracy(real_data, name, SoundEventClassifier)["mean"] >= known
    assert accuracy(real_data, name, SoundEventClassifier, known=False)["mean"] >= unknown
