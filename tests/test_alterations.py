"""Changes made on a spectrogram, against the same changes made on the samples."""

import numpy as np
import pytest
import soxr
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import fftconvolve, lfilter

from skser import add_noise
from skser.datasets import make_noise
from skser.numerics.spectra.filterbank import Bands
from skser.numerics.texture import alterations
from skser.numerics.texture.alterations import Alterations, mean_power
from skser.numerics.texture.dice import Dice
from skser.numerics.texture.margins import Background, active_part, margins_of

BANDS = Bands.spanning(16000, 48, 0.005)
WHITE = make_noise("white", 6).samples


def assert_alike(simulated, real, tolerance):
    """The mean and spread of the log power agree, band by band."""
    for statistic in (np.mean, np.std):
        gap = statistic(np.log10(simulated), axis=0) - statistic(np.log10(real), axis=0)
        assert np.abs(gap[10:].mean(axis=0)).max() < tolerance


def test_mixing_resembles_mixing_samples(events):
    clip, noise, dice = events[0][8], BANDS.power(WHITE), Dice(0)
    power = BANDS.power(clip)
    gain = WHITE.var() / clip.var() * 10**0.5
    simulated = [noise[20 + 15 * i :][: len(power)].copy() for i in range(60)]
    for total in simulated:
        Alterations(BANDS).add(total, 0, power, gain, dice)
    real = [gain * BANDS.power(x) for x in add_noise([clip] * 60, WHITE, 5, random_state=0)]
    assert_alike(simulated, real, 0.06)


def test_a_room_resembles_a_convolution(random):
    t = np.arange(8000) / 16000
    burst = np.pad(WHITE[:1600], (0, 4800))
    real = []
    for _ in range(60):
        tail = random.standard_normal(len(t)) * 10 ** (-3 * t / 0.5) * (t > 0.005)
        response = np.eye(1, len(t))[0] + tail / np.linalg.norm(tail)
        real.append(BANDS.power(fftconvolve(burst, response)[: len(burst)].astype(np.float32)))
    cosines, white, _ = alterations._textures(BANDS)
    decays = np.full(48, 10 ** (-6 * 0.005 / 0.5), np.float32)
    simulated = [
        alterations._reverberant(BANDS.power(burst), 0, decays, 1.0, 1, white, cosines, 17 * i)
        for i in range(60)
    ]
    assert_alike(np.array(simulated)[..., 12:], np.array(real)[..., 12:], 0.25)


def test_a_cut_top_resembles_halving_the_rate():
    power = BANDS.power(WHITE)
    alterations._cut(power, *alterations._low_pass(BANDS, 0.47))
    real = BANDS.power(soxr.resample(soxr.resample(WHITE, 16000, 8000), 8000, 16000))
    ours, theirs = (10 * np.log10(x.mean(axis=0) / real.mean() + 1e-4) for x in (power, real))
    assert np.abs(ours - theirs).max() < 4
    assert ours[-1] < -35


@given(shift=st.floats(-14, 14), speed=st.floats(0.3, 3), start=st.integers(0, 99))
def test_warping_matches_interpolation(shift, speed, start):
    random = np.random.default_rng(start)
    amplitude, gains = random.random((20, 48), np.float32), random.random(48, np.float32)
    rows = amplitude[(start + (np.arange(30) * speed).astype(int)) % 20]
    moved = np.array([np.interp(np.arange(48) + shift, np.arange(48), row) for row in rows])
    warped = alterations._warped(amplitude, start, 30, speed, shift, gains)
    np.testing.assert_allclose(warped, gains * moved**2, atol=1e-5)
    assert mean_power(warped) == pytest.approx(warped.sum(axis=1).mean(), rel=1e-5)


@given(exponent=st.floats(0, 1))
def test_exaggerating_matches_a_one_pole_filter(exponent):
    power = BANDS.power(WHITE)[20:200].copy()
    power[60:90, 10:20] *= 10
    ahead = np.pad(power[2:], ((0, 2), (0, 0)), "edge") / power.mean(axis=0)
    rise = lfilter([0.25], [1, -0.75], ahead - 1, axis=0) + 1
    expected = power * np.maximum(rise, 1) ** exponent
    alterations.exaggerate(power, exponent)
    np.testing.assert_allclose(power, expected, rtol=1e-4)


def test_dice_give_each_value_equally_often():
    dice = Dice(0)
    draws = [(dice.below(3), dice.between(4, 6) - 4, dice.pick([0, 1, 2])) for _ in range(6000)]
    for column in np.transpose(draws):
        np.testing.assert_allclose(np.bincount(column), [2000] * 3, rtol=0.06)


@given(lead=st.integers(100, 400), length=st.integers(20, 300), tail=st.integers(100, 400))
def test_the_active_part_and_the_margins_are_found(lead, length, tail):
    power = BANDS.power(WHITE)[20:][: lead + length + tail].copy()
    usual = power.mean()
    power[lead : lead + length, 20:40] *= 20
    np.testing.assert_allclose(active_part(power), [lead, lead + length], atol=4)
    assert margins_of(power).mean() == pytest.approx(usual, rel=0.1)


def test_a_decay_is_not_a_margin():
    ringing = WHITE[:32000] * np.exp(-np.arange(32000) / 6000, dtype=np.float32)
    assert margins_of(BANDS.power(ringing)) is None


@pytest.mark.parametrize("direction", [1, -1])
def test_a_quiet_part_that_dies_away_at_the_clips_edge_is_not_a_margin(direction):
    power = BANDS.power(WHITE)[20:320].copy()
    power[-40:] *= 100
    assert margins_of(power[::direction].copy()) is not None
    power[:30] *= np.geomspace(0.05, 1, 30, dtype=np.float32)[:, None]
    assert margins_of(power[::direction].copy()) is None


def test_excess_is_measured_whatever_the_segments_gain():
    background = Background.of(BANDS.power(1000 * WHITE[:48000]))
    clip = BANDS.power(WHITE[48000:64000])
    assert abs(background.fitted_to(clip)[1]) < 2
    clip[50:90, 30:] *= 100
    assert background.fitted_to(clip)[1] == pytest.approx(19, abs=2)
