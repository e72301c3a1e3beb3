from itertools import pairwise

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.fft import dct

from skser import GammatoneTexture
from skser.numerics.texture import sums as kernels


def plain_envelopes(amplitude):
    levels = amplitude.reshape(-1, 4, 12).sum(axis=2)
    rises = np.maximum(np.diff(levels, axis=0, prepend=levels[:1]), 0)
    swells, beats = (
        np.array([np.correlate(np.pad(x, (0, 150)), x) for x in (each - each.mean(axis=0)).T]).T
        for each in (levels, rises)
    )
    parts = (beats[: len(levels)][a:b] for a, b in pairwise(kernels.BEAT_EDGES))
    return {
        "swell": swells[list(kernels.SWELL_LAGS)],
        "beat": [part.max(axis=0) if len(part) else np.zeros(4) for part in parts],
    }


def plain_sums(power):
    relative = power / power.max() + 1e-6
    level, amplitude = np.log2(relative), relative**0.3
    loudness = power.sum(axis=1) / power.sum(axis=1).max()
    weights, n = np.sqrt(loudness), len(power)
    position = (np.cumsum(loudness) - loudness / 2) / loudness.sum() * 3
    phases = weights * np.maximum(0, 1 - np.abs(position - np.arange(4)[:, None]))
    cepstra = dct(level, norm="ortho")[:, : kernels.N_CEPSTRA]
    mean = np.average(cepstra, 0, weights)
    delta = cepstra[np.minimum(np.arange(n) + 2, n - 1)] - cepstra[np.maximum(np.arange(n) - 2, 0)]
    peak = np.convolve(np.pad(loudness, 1, "edge"), np.ones(3), "valid").argmax()
    parts = np.split(amplitude, np.clip(peak + np.array(kernels.PEAK_EDGES), 0, n))[1:-1]
    rises = np.maximum(amplitude.sum(axis=1)[2:] - amplitude.sum(axis=1)[:-2], 0)
    rises -= rises.mean()
    ridge = np.pad(-0.5 * np.diff(amplitude, 2), ((0, 0), (1, 1)))
    sums = {
        "phase_weight": phases.sum(axis=1),
        "phase_level": phases @ level,
        "loud_amplitude": np.average(amplitude, 0, loudness),
        "cepstrum_mean": mean,
        "cepstrum_squares": [np.average(x**2, 0, weights) for x in (cepstra - mean, delta)],
        "around_peak": [part.sum(axis=0) / max(len(part), 1) for part in parts],
        "frames_above": [(loudness >= step).sum() for step in kernels.LOUDNESS_STEPS],
        "onset_correlation": np.correlate(np.pad(rises, (0, 511)), rises),
        "products": [
            (amplitude**2).sum(axis=0),
            *((ridge[k:] * ridge[: max(n - k, 0)]).sum(0) for k in kernels.TONE_LAGS),
            *(np.pad((ridge[:, k:] * ridge[:, :-k]).sum(0), (0, k)) for k in kernels.BAND_LAGS),
        ],
        "change": [],
        "slope": [],
        "zone_change": [],
    }
    for scale in range(kernels.N_SCALES):
        if scale == 1:
            sums |= plain_envelopes(amplitude)
        change = np.diff(amplitude, axis=0)
        sums["change"].append([x.sum(axis=0) for x in (change**2, change**3, np.abs(change) ** 3)])
        zones = change.reshape(-1, 8, 6).sum(axis=2)
        sums["zone_change"].append(np.tril(zones.T @ zones))
        across = amplitude[:, 2:] - amplitude[:, :-2]
        slope = (across[1:] + across[:-1])[1:-1] * (scale in kernels.SWEEP_SCALES)
        product = slope * change[1:-1, 1:-1]
        sums["slope"].append([x.sum(axis=0) for x in (slope**2, product, np.abs(product))])
        amplitude = amplitude[: len(amplitude) // 2 * 2].reshape(-1, 2, 48).mean(axis=1)
    return sums


@given(n_frames=st.integers(3, 700))
def test_compiled_sums_match_plain_ones(n_frames):
    random = np.random.default_rng(n_frames)
    power = (random.random((n_frames, 48)) * random.random((n_frames, 1))).astype(np.float32) ** 5
    (record,) = kernels.sums_of([power], 1)
    expected = plain_sums(power.astype(float))
    assert set(expected) == set(kernels.SUMS.names)
    sums = record.view(kernels.SUMS)[0]
    for row, lag in zip(sums["products"][-5:], kernels.BAND_LAGS, strict=True):
        row[-lag:] = 0  # These bands have no partner, and are not used.
    used = {"slope": np.s_[..., 1:-1]}
    for name, values in expected.items():
        tolerance = (1e-4 if name == "products" else 1e-3) * np.abs(values).max() + 1e-7
        found = sums[name][used.get(name, ...)]
        np.testing.assert_allclose(found, values, atol=tolerance, err_msg=name)


def test_sweeps_and_rhythm_mean_what_they_say():
    t = np.arange(16000) / 16000
    rising = np.sin(2 * np.pi * 200 * 30**t / np.log(30))
    clicks = np.arange(32000) % (50 * 80) == 40.0
    transformer = GammatoneTexture().set_output(transform="pandas")
    features = transformer.fit_transform([rising, rising[::-1], clicks])
    assert features["sweep_0_0_2"][0] < -0.5 < 0.5 < features["sweep_0_0_2"][1]
    assert features.filter(like="rhythm").iloc[2].idxmax() == "rhythm_8"  # Lags of 42 to 63 frames.
    assert features.filter(regex="beat_._3").iloc[2].idxmax() == "beat_6_3"  # 21 to 33 pairs.


def test_digital_silence_is_ignored(events):
    plain, padded = GammatoneTexture().fit_transform(
        [events[0][0], np.pad(events[0][0], (777, 9000))]
    )
    np.testing.assert_array_equal(plain, padded)
