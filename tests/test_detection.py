import numpy as np
import pytest
import soundfile
import soxr

from skser import Clip, detect_events, make_maps_pipeline, make_spd_pipeline
from skser.audio import blocks
from skser.datasets import make_noise
from skser.detection import plain

ONSETS = [0.5, 10, 31, 44.7, 59.8, 63, 75, 120.02, 128]


@pytest.fixture(scope="module")
def background():
    """Pink noise that jumps up by 20 dB, falls back, and then swells."""
    noise = make_noise("pink", 130).samples
    db = np.interp(
        np.arange(len(noise)) / 16000, [20, 20.01, 50, 50.01, 90, 130], [0, 20, 20, 0, 0, 15]
    )
    return (0.02 * 10 ** (db / 20) * noise).astype(np.float32)


@pytest.fixture(scope="module")
def scene(events, background):
    samples, chosen = background.copy(), range(1, 46, 5)
    for onset, i in zip(ONSETS, chosen, strict=True):
        clip = events[0][i]
        clip = clip[np.argmax(np.abs(clip) > 0.02 * np.abs(clip).max()) :]
        part = samples[round(onset * 16000) :][: len(clip)]
        part += clip * 4 * part.std() / clip.std()
    return samples, events[1][chosen].tolist()


def test_finds_events_in_a_changing_background(model, scene):
    found = detect_events(model, scene[0])
    assert [event.label for event in found] == scene[1]
    np.testing.assert_allclose([event.onset for event in found], ONSETS, atol=0.1)
    assert all(0.05 < e.offset - e.onset < 1.2 and 0.5 <= e.score <= 1 for e in found)


def test_background_is_left_unlabelled(model, background):
    for recording in (background, background + 0.3, np.zeros(50000), np.ones(1)):
        assert detect_events(model, recording, min_score=0) == []


def test_results_do_not_depend_on_the_block_size(model, scene, tmp_path, monkeypatch):
    path = tmp_path / "scene.wav"
    soundfile.write(path, soxr.resample(scene[0], 16000, 22050), 22050, "FLOAT")
    whole = detect_events(model, path)
    assert [event.label for event in whole] == scene[1]
    monkeypatch.setattr(blocks, "BLOCK_VALUES", 4999)
    assert detect_events(model, path) == whole


def test_the_gaps_reach_the_model_as_noise(events, scene, monkeypatch):
    pipeline = make_spd_pipeline().fit(*events)

    def n_right():
        found = detect_events(pipeline, scene[0], min_score=0)
        return sum(event.label == label for event, label in zip(found, scene[1], strict=True))

    with_gaps = n_right()
    monkeypatch.setattr(plain, "with_noise", lambda clips, segments: clips)
    assert with_gaps > n_right()


@pytest.mark.parametrize("rate", [16000, 44100])
def test_digital_silence_has_no_events(model, events, rate):
    lopsided = soxr.resample(np.abs(events[0][0]), 16000, rate)
    (event,) = detect_events(model, Clip(np.pad(lopsided, 5 * rate + 7), rate), min_score=0)
    assert round(event.onset) == 5


def test_unbroken_activity_is_reported_to_its_end(model):
    samples = make_noise("pink", 200).samples / 100
    samples[10 * 16000 : 190 * 16000 : 6000] = 1
    found = detect_events(model, samples, min_score=0)
    assert sum(event.offset - event.onset for event in found) == pytest.approx(180, abs=2)


def test_a_model_without_probabilities_is_refused():
    with pytest.raises(TypeError, match="predict_proba"):
        detect_events(make_maps_pipeline(), np.zeros(9))
