"""The detector's kernels against plain versions."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import maximum_filter1d
from scipy.signal import lfilter

from skser.detection.variety import variety_of
from skser.numerics.events import context, description
from skser.numerics.events.conditioning import Conditioner
from skser.numerics.events.proposals import Pairing, propose
from skser.numerics.events.selection import TICK, agreed_starts, as_candidates, select
from skser.numerics.events.strangers import look_alike

SEEDS = st.integers(0, 10_000)


@given(seed=SEEDS, step=st.integers(1, 8), moment=st.integers(0, 120))
def test_contexts(seed, step, moment):
    power = np.random.default_rng(seed).random((120 * step, 48), np.float32) ** 4
    levels = context.step_levels(power, step)
    np.testing.assert_allclose(levels, power.reshape(120, step, 16, 3).sum(axis=(1, 3)), rtol=1e-5)
    edges = np.array(context._EDGES)
    inside = (moment + edges).clip(0, 120)
    seen = levels[inside[0] : inside[-1]]
    cells = (
        np.array([part.sum(axis=0) for part in np.split(levels, inside)[1:-1]])
        / np.diff(edges)[:, None]
    )
    quiet = (
        seen[: len(seen) // 8 * 8].reshape(-1, 8, 16).mean(axis=1).min(axis=0) + 1e-4 * cells.max()
    )
    ratios = cells / quiet + 1.5 - (np.diff(inside) / np.diff(edges))[:, None]
    expected = 0.35 * np.log2(np.r_[ratios.ravel(), 4 * np.sqrt(quiet / quiet.mean())]) - 0.6
    found = context.contexts(levels, np.array([moment]), np.array([[0, 120]]))
    np.testing.assert_allclose(found[0], expected, atol=1e-4)


@given(seed=SEEDS, n_onsets=st.integers(1, 4))
def test_proposals(seed, n_onsets):
    curves = np.random.default_rng(seed).random((150, 3), np.float32) ** 3
    peaks = curves * (curves == maximum_filter1d(curves, 5, axis=0)) * (curves > 0.06)
    expected = set()
    for end in range(150):
        ending = max(peaks[end, 1], 0.5 * peaks[end, 0])
        scored = [
            (ending * peaks[start, 0] * curves[start:end, 2].mean() ** 2, start)
            for start in range(max(end - 40, 0), end)
        ]
        expected |= {(2 * a, 2 * end) for score, a in sorted(scored)[-n_onsets:] if score > 0.003}
    spans, cues = propose(curves, 0, 150, 2, 80, Pairing(n_onsets, 0.003, 0))
    assert set(map(tuple, spans.tolist())) == expected
    np.testing.assert_array_equal(cues[:, 0], curves[spans[:, 0] // 2, 0])


@given(seed=SEEDS, start=st.integers(30, 80), length=st.integers(4, 90))
def test_outlines(seed, start, length):
    power = np.random.default_rng(seed).random((200, 48), np.float32) ** 3
    edges = [
        start + 2 * np.array([-12, -4, -1, 1, 2, 5, 12]),
        start + length * np.arange(5) // 4,
        start + length + 2 * np.array([0, 3, 12]),
    ]
    parts = np.array([part.mean(axis=0) for at in edges for part in np.split(power, at)[1:-1]])
    whole = parts[6:10].mean(axis=0)
    floor = 1e-4 * whole.max()
    zones = np.log2(
        (parts.reshape(12, 8, 6).sum(axis=2) + floor) / (whole.reshape(8, 6).sum(axis=1) + floor)
    )
    rises = [np.maximum(parts[i : i + 2].mean(axis=0) - parts[1], 0) for i in (2, 4)]
    expected = np.r_[
        zones.ravel(), np.ravel([(r / r.max() + 1e-9) ** 0.3 for r in rises]), np.log(length)
    ]
    found = description.describe(power, np.array([[start, start + length]]), 1)
    np.testing.assert_allclose(found[0, 515:], expected, atol=2e-3)


@given(seed=SEEDS)
def test_selection_with_a_long_horizon_is_plain_greedy_choice(seed):
    random = np.random.default_rng(seed)
    stops = np.sort(random.integers(1, 300, 30))
    spans = np.column_stack([np.maximum(stops - random.integers(1, 90, 30), 0), stops])
    labels, ranks = random.integers(3, size=30), random.random(30)
    expected = []
    for i in np.argsort(-ranks):
        overlaps = np.minimum(spans[i, 1], spans[expected, 1]) - np.maximum(
            spans[i, 0], spans[expected, 0]
        )
        shorter = np.minimum(np.ptp(spans[i]), np.ptp(spans[expected], axis=1))
        if not ((overlaps / shorter > 0.2) & (labels[expected] == labels[i])).any():
            expected.append(i)
    candidates = as_candidates(spans, labels, ranks)
    select(candidates, 0, 600 + TICK, 300, 90, 1)
    assert np.flatnonzero(candidates["chosen_at"] > 0).tolist() == sorted(expected)


@given(seed=SEEDS, cut=st.integers(0, 2000))
def test_conditioning_is_a_dc_blocker_however_it_is_split(seed, cut):
    samples = np.random.default_rng(seed).random(2000, np.float32) + 3
    conditioner = Conditioner(16000)
    found = np.r_[conditioner.push(samples[:cut]), conditioner.push(samples[cut:], last=True)]
    expected = lfilter([1, -1], [1, -np.exp(-2 * np.pi * 5 / 16000)], samples - samples[0])
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_a_start_is_averaged_with_near_rivals_of_its_class_that_were_known():
    spans = [[80, 95], [130, 190], [100, 200], [110, 200], [160, 210], [90, 400]]
    labels, ranks = np.array([0, 0, 0, 1, 0, 0]), np.array([0.7, 0.4, 0.8, 0.7, 0.7, 0.7])
    candidates = as_candidates(np.array(spans), labels, ranks)
    candidates["chosen_at"][2] = 300
    assert agreed_starts(candidates[2:3], candidates, 40).tolist() == [100 + 30 * 0.16 / 0.8]
    assert agreed_starts(candidates[2:3], candidates, 0).tolist() == [100]


@given(seed=SEEDS, n_frames=st.integers(1, 200), in_colour=st.booleans())
def test_a_look_alike_shares_one_trait_and_keeps_its_own_detail(seed, n_frames, in_colour):
    random, axis = np.random.default_rng(seed), 0 if in_colour else 1
    made_up, model = (random.uniform(0.3, 1, (n, 48)).astype("f4") for n in (70, n_frames))
    alike = look_alike(made_up, model, in_colour)
    assert alike.shape == (made_up if in_colour else model).shape and alike.max() == 1
    ratios = np.linalg.norm(alike, axis=axis) / np.linalg.norm(model, axis=axis)
    np.testing.assert_allclose(ratios, ratios[0], rtol=1e-3)
    gains = alike / made_up[np.arange(len(alike)) % 70]
    assert np.ptp(gains, axis=axis).max() < 1e-5


def test_a_lone_class_is_varied_by_its_own_spread_and_one_of_many_as_usual():
    def tone(band, n_frames):
        return np.tile(np.eye(48, dtype="f4")[band], (n_frames, 1))

    alike = [tone(20, 50)] * 20
    pitches, lengths = [tone(5, 50), tone(40, 50)] * 10, [tone(20, 10), tone(20, 300)] * 10
    assert variety_of(alike, 1) == (0.3, 0.06)
    assert variety_of(pitches, 1) == (0.9, 0.06)
    assert variety_of(lengths, 1) == (0.3, 0.18)
    np.testing.assert_allclose(variety_of(alike[:1], 1), (0.45, 0.1))
    np.testing.assert_allclose(variety_of(pitches, 100), (0.45, 0.1), atol=0.005)
