import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.exceptions import NotFittedError

from skser import (
    GammatoneSpectrogram,
    SPDImage,
    SPDImageFeature,
    SpectrogramImageFeature,
    add_noise,
    make_spd_pipeline,
)
from skser.datasets import make_noise


def features(**params):
    return make_spd_pipeline().set_params(**params)[:-1].fit([np.ones(8)])


@given(n_bins=st.integers(5, 150), range_db=st.floats(20, 90), gamma=st.sampled_from([0.5, 1]))
def test_image_matches_a_plain_histogram(n_bins, range_db, gamma):
    power = 10 ** np.random.default_rng(n_bins).uniform(-10, 1, (7, 4000))
    levels = 10 * np.log10(power / power.max())
    shares = np.array([np.histogram(band, n_bins, (-range_db, 0))[0] for band in levels]) / 4000
    image = SPDImage(contrast=50, n_bins=n_bins, range_db=range_db, gamma=gamma).fit_transform(
        [power]
    )[0]
    # A level on a bin's edge can fall either way.
    np.testing.assert_allclose(
        image ** (1 / gamma), np.minimum(50 * shares, 1), atol=1.1 * 50 / 4000
    )
    assert np.abs(image ** (1 / gamma) - np.minimum(50 * shares, 1)).mean() < 1e-4


def test_block_moments_match_plain_ones(random):
    image = random.random((50, 100))
    image[7, 23] = np.nan
    jet = [
        np.interp(image, [3 / 8, 5 / 8, 7 / 8, 1], [0, 1, 1, 0.5]),
        np.interp(image, [1 / 8, 3 / 8, 5 / 8, 7 / 8], [0, 1, 1, 0]),
        np.interp(image, [0, 1 / 8, 3 / 8, 5 / 8], [0.5, 1, 1, 0]),
    ]
    blocks = np.reshape(jet, (3, 10, 5, 10, 10))
    expected = np.stack([blocks.mean(axis=(2, 4)), blocks.var(axis=(2, 4))], axis=-1).ravel()
    found = SPDImageFeature().fit_transform(image[None])[0]
    np.testing.assert_allclose(found, expected, atol=1e-6)
    assert np.isnan(found).sum() == 6


def test_spectrogram_image_lights_the_block_of_a_tone_burst():
    tone = np.sin(2 * np.pi * 2800 * np.arange(16000) / 16000) * (np.arange(16000) // 1600 == 6)
    transformer = SpectrogramImageFeature(colour_map="grey")
    brightest = transformer.fit_transform([tone])[0].argmax()
    assert transformer.get_feature_names_out()[brightest] == "grey_time6_frequency3_mean"


@pytest.mark.parametrize("tracking", ["quantile", "correlation"])
@pytest.mark.parametrize("level_db", [-50, -40, -30])
def test_boundary_follows_the_noise_level_in_the_clip(tracking, level_db):
    noise = make_noise("pink", 4).samples * 10
    tone = np.sin(2 * np.pi * 1000 * np.arange(32000) / 16000) * (np.arange(32000) < 4000)
    hiss = noise[:32000] * 10 ** (level_db / 20)
    steps = make_spd_pipeline().set_params(image__noise_tracking=tracking, image__range_db=80)
    image = steps[:2].fit([tone]).transform([tone + hiss], noise=noise[32000:])[0]
    found_db = np.isnan(image).sum(axis=1) * 0.8 - 80
    bands = GammatoneSpectrogram().fit([tone]).bands_
    true_db = 10 * np.log10(np.quantile(bands.power(hiss), 0.99, axis=0) / bands.power(tone).max())
    assert np.abs(found_db - true_db).mean() < 1.5


def test_a_clean_steady_sound_is_not_taken_for_other_noise(babble):
    rain = make_noise("white", 2, random_state=1).samples
    images = make_spd_pipeline()[:2].fit([rain])
    whole, beside_babble, beside_rain = (
        np.nansum(images.transform([rain], noise=noise)) for noise in (None, babble, rain[::-1])
    )
    assert beside_babble > 0.5 * whole
    assert beside_rain < 0.1 * whole


def test_the_segments_own_level_does_not_matter(events, babble):
    noisy = add_noise(events[0][:8], babble, 0, random_state=0)
    masks = [np.isnan(features().transform(noisy, noise=babble * g)) for g in (0.1, 1, 10)]
    assert masks[1].mean() > 0.3
    assert np.mean(masks[0] != masks[1]) + np.mean(masks[2] != masks[1]) < 0.002


def test_silent_noise_masks_nothing(events):
    assert np.isfinite(features().transform(events[0][:2], noise=np.zeros(999))).all()


def test_moving_an_event_in_its_silence_barely_changes_the_features(events):
    first, moved, other = features().transform(
        [
            np.pad(events[0][i], pads)
            for i, pads in [(0, (801, 8000)), (0, (7000, 1801)), (9, (801, 8000))]
        ]
    )
    assert np.linalg.norm(first - moved) < 0.05 * np.linalg.norm(first - other)


def test_decibels_are_refused():
    with pytest.raises(ValueError, match="power, not decibels"):
        SPDImage().fit([np.full((5, 20), -30.0)])


def test_a_failed_fit_gives_no_feature_names():
    image = SPDImage()
    with pytest.raises(ValueError, match="power, not decibels"):
        image.fit(np.full((2, 5, 20), -30.0))
    with pytest.raises(NotFittedError):
        image.get_feature_names_out()


def test_images_fitted_on_lazy_spectrograms_take_arrays_too(random):
    spectrograms = GammatoneSpectrogram().fit_transform(random.normal(size=(3, 4000)))
    fitted = SPDImage().fit(spectrograms)
    expected = fitted.transform(spectrograms)
    np.testing.assert_array_equal(fitted.transform(np.asarray(spectrograms)), expected)
