"""What holds for every transformer of audio."""

import numpy as np
import pandas as pd
import pytest
import soundfile
import soxr
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone

import skser
from skser import Clip, add_noise
from skser.audio.gate import load_clip

TRANSFORMERS = {
    "spd": skser.make_spd_pipeline()[:-1],
    "sif": skser.SpectrogramImageFeature(),
    "mfcc": skser.MFCC(),
    "scale": skser.ScaleFrequencyMap(),
    "damping": skser.DampingFrequencyMap(),
    "texture": skser.GammatoneTexture(),
}


@pytest.fixture(params=TRANSFORMERS)
def transformer(request):
    return clone(TRANSFORMERS[request.param]).fit(np.ones((2, 500)))


def assert_same_sound(transformer, clip, variant, other, share=0.02):
    own, changed, different = transformer.transform([clip, variant, other])
    assert np.linalg.norm(changed - own) <= share * np.linalg.norm(different - own)


@pytest.mark.parametrize("gain", [1e-4, 1e4])
def test_gain_does_not_matter(transformer, events, gain):
    assert_same_sound(transformer, events[0][0], events[0][0] * gain, events[0][9])


def test_sample_type_offset_and_channels_do_not_matter(transformer, events):
    whole = (events[0][0] * 20000).astype(np.int16)
    stereo = np.stack([whole, whole])
    for variant in (whole / 32768, whole + np.int16(5000), stereo, stereo.T, list(whole)):
        assert_same_sound(transformer, whole, variant, events[0][9])


def test_clips_are_resampled(transformer, events):
    clip = soxr.resample(soxr.resample(events[0][8], 16000, 14000), 14000, 16000)
    variant = Clip(soxr.resample(clip, 16000, 44100), 44100)
    assert_same_sound(transformer, clip, variant, events[0][0], share=0.1)


def test_all_containers_agree_and_nothing_is_modified(transformer, events, tmp_path):
    table = np.array([clip[:8000] for clip in events[0][:3]])
    table.flags.writeable = False
    paths = [tmp_path / f"{i}.wav" for i in range(3)]
    for path, row in zip(paths, table, strict=True):
        soundfile.write(path, row, 16000, "FLOAT")
    expected = np.vstack([transformer.transform([row]) for row in table])
    names = [str(path) for path in paths]
    for X in (
        table,
        paths,
        np.array(names),
        pd.Series(names, [5, 3, 1]),
        pd.DataFrame({"a": names}),
    ):
        np.testing.assert_array_equal(transformer.transform(X), expected)
    threads = {name: 2 for name in transformer.get_params() if name.endswith("n_jobs")}
    np.testing.assert_array_equal(transformer.set_params(**threads).transform(table), expected)


def test_silent_and_tiny_clips_give_finite_features(transformer, random):
    clips = [np.zeros(4000), np.ones(300), Clip([0.5], 48000), *map(random.random, (1, 2, 81, 255))]
    assert np.isfinite(transformer.transform(clips)).all()


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (np.zeros(0), "Clip 1 is empty. Remove"),
        (np.array([0, np.nan]), "Clip 1 has NaN.*nan_to_num"),
        (np.array([np.inf, -np.inf]), "Clip 1 has NaN or infinite"),
        (np.ones((2, 2)), "Clip 1.*ambiguous.*mono"),
        (np.ones((300, 400)), "Clip 1.*ambiguous.*mono"),
        (None, "Clip 1 is not audio"),
        (Clip(np.zeros(400_000), 1000), "Clip 1 lasts 400 s.*detect"),
    ],
)
def test_bad_clips_are_named(transformer, bad, message):
    for method in (transformer.transform, transformer.fit):
        with pytest.raises(ValueError, match=message):
            method([np.ones(9), bad])


@pytest.mark.parametrize("X", [np.ones(16000), np.ones((16000, 2)), "a.wav", Clip([1.0], 8000)])
def test_one_clip_as_x_is_refused(X):
    with pytest.raises(ValueError, match=r"[Pp]ass \[(samples|clip)\]"):
        skser.MFCC().fit(X)


@given(snr_db=st.floats(-20, 40), length=st.integers(50, 9000))
def test_add_noise_reaches_the_snr(snr_db, length):
    random = np.random.default_rng(length)
    clip, noise = random.standard_normal(length), random.standard_normal(3000) * 50
    (mixture,) = add_noise([clip], noise, snr_db, random_state=0)
    assert 10 * np.log10(clip.var() / (mixture - clip).var()) == pytest.approx(snr_db, abs=0.01)


def test_add_noise_keeps_forms_and_is_seeded(random):
    table, noise = random.standard_normal((3, 900)), random.standard_normal(5000)
    np.testing.assert_array_equal(
        add_noise(table, noise, 0, 1), add_noise(list(table), noise, 0, 1)
    )
    assert not np.array_equal(add_noise(table, noise, 0, 1), add_noise(table, noise, 0, 2))
    tone = np.sin(2 * np.pi * 1000 * np.arange(16000) / 16000)
    (clip,) = add_noise([Clip(random.standard_normal(8000), 8000)], tone, -20, 0)
    assert (clip.sample_rate, np.abs(np.fft.rfft(clip.samples)).argmax()) == (8000, 1000)


def test_silent_noise_cannot_be_mixed():
    with pytest.raises(ValueError, match="noise for clip 0 is silent"):
        add_noise([np.arange(9.0)], np.zeros(100), 10)


@given(level=st.integers(-32768, 32767))
def test_a_resampled_constant_is_silence(level):
    assert not load_clip(Clip(np.full(44100, level, np.int16), 44100), 16000, 0).any()
