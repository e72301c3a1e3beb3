import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter

from skser import GammatoneSpectrogram
from skser.numerics.spectra.filterbank import Bands


def erb(hz):
    return 24.7 * (4.37e-3 * hz + 1)


@pytest.mark.parametrize("rate", [8000, 16000, 44100, 48000])
def test_tones_follow_the_analytic_gammatone_response(rate):
    transformer = GammatoneSpectrogram(sample_rate=rate).fit([np.ones(8)])
    centres = transformer.centre_frequencies_
    assert centres[0] == pytest.approx(100)
    assert 0.9 * rate / 2 < centres[-1] < rate / 2
    for hz in centres[[0, 10, 25, 42]] * 1.03:
        tone = np.sin(2 * np.pi * hz * np.arange(rate) / rate)
        power = transformer.transform([tone])[0][:, rate // 8 : -10].mean(axis=1)
        expected_db = -40 * np.log10(1 + ((hz - centres) / (1.019 * erb(centres))) ** 2)
        near = expected_db > -25
        np.testing.assert_allclose(10 * np.log10(power[near]), expected_db[near], atol=0.5)


@given(
    n_samples=st.integers(1, 700),
    n_bands=st.sampled_from([1, 9, 50, 70]),
    hop=st.sampled_from([4, 12, 80]),
)
def test_matches_four_plain_one_pole_sections(n_samples, n_bands, hop):
    samples = np.random.default_rng(n_samples).standard_normal(n_samples).astype(np.float32)
    bands = Bands(16000, n_bands, 100, 8000, hop)
    power = bands.power(samples)
    for band in {0, n_bands // 2, n_bands - 1}:
        pole = np.exp(2 * np.pi * (1j * bands.centres[band] - bands.bandwidths[band]) / 16000)
        output = np.pad(samples.astype(float), (0, -n_samples % hop)) * 2 * (1 - abs(pole)) ** 4
        for _ in range(4):
            output = lfilter([1], [1, -pole], output)
        expected = (np.abs(output[3::4]) ** 2).reshape(-1, hop // 4).mean(axis=1)
        np.testing.assert_allclose(power[:, band], expected, atol=1e-4 * expected.max() + 1e-19)


@given(
    sizes=st.lists(st.integers(0, 400), min_size=1, max_size=12),
    n_bands=st.sampled_from([9, 70]),
    hop=st.sampled_from([4, 12, 80, 220]),
)
def test_a_stream_gives_the_same_bits_however_it_is_split(sizes, n_bands, hop):
    samples = np.random.default_rng(0).standard_normal(sum(sizes)).astype(np.float32)
    bands = Bands(16000, n_bands, 100, 8000, hop)
    stream = bands.stream()
    frames = [stream.push(block) for block in np.split(samples, np.cumsum(sizes)[:-1])]
    assert sum(map(len, frames)) >= (len(samples) - 15) // hop
    np.testing.assert_array_equal(np.vstack([*frames, stream.close()]), bands.power(samples))
    with pytest.raises(ValueError, match="closed"):
        stream.push(samples)


def test_silence_after_a_click_has_no_denormals():
    power = Bands(16000, 50, 100, 8000, 4).power(np.eye(1, 32000, dtype=np.float32)[0])
    assert np.finfo(np.float32).tiny < power[-1].min() <= power[-1].max() < 1e-18


@pytest.mark.parametrize("rate", [100, 16000, 384_000, 768_000])
def test_silence_is_at_the_floor_at_any_rate(rate):
    power = Bands.spanning(rate, 48, 0.005).power(np.zeros(80000, np.float32))
    np.testing.assert_allclose(power, 1e-20, rtol=1e-3)


def test_a_top_band_above_nyquist_raises():
    with pytest.raises(ValueError, match="Nyquist"):
        GammatoneSpectrogram(sample_rate=8000, fmax=8000).fit([np.ones(8)])


def test_spectrograms_are_lazy_and_indexable(events):
    spectrograms = GammatoneSpectrogram().fit_transform([*events[0][:2], "missing.wav"])
    assert len(spectrograms) == 3
    np.testing.assert_array_equal(spectrograms[[1, 0]][0], spectrograms[1])
    with pytest.raises(FileNotFoundError, match=r"Clip 2 \(missing.wav\)"):
        spectrograms[-1:][0]
    with pytest.raises(ValueError, match="differ in length"):
        np.asarray(spectrograms[:2])
