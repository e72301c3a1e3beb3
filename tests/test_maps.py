import librosa
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skser import MFCC, DampingFrequencyMap, ScaleFrequencyMap
from skser.numerics.maps.pursuit import Pursuit

MAPS = [ScaleFrequencyMap(), DampingFrequencyMap(), ScaleFrequencyMap(phases=[0, np.pi / 2, 1])]


def dictionary(transformer):
    return transformer.fit([np.ones(8)]).dictionary_


def plain_residual_energies(frame, atoms, n_steps):
    residual, energies = frame.astype(float), []
    for _ in range(n_steps):
        atom = atoms[np.abs(atoms @ residual).argmax()]
        residual = residual - (atom @ residual) * atom
        energies.append(residual @ residual)
    return energies


def test_dictionaries_follow_the_equations():
    t = np.arange(256) - 64
    carrier = np.cos(2 * np.pi * 840 * t / 16000)
    windows = np.exp(-np.pi * t**2 / 32**2), 0.66 ** t.clip(0) * (t >= 0)
    for transformer, window in zip(MAPS, windows, strict=False):
        atoms = dictionary(transformer)
        assert atoms.shape == (224, 256)
        expected = window * carrier / np.linalg.norm(window * carrier)
        np.testing.assert_allclose(atoms.reshape(8, 7, 4, 256)[4, 2, 1], expected, atol=1e-12)


@given(seed=st.integers(0, 999), transformer=st.sampled_from(MAPS))
def test_residual_energy_falls_as_in_a_plain_pursuit(seed, transformer):
    atoms = dictionary(transformer)
    frame = np.random.default_rng(seed).standard_normal(256)
    (chosen,), (coefficients,) = Pursuit(atoms).decompose(frame[None], 60)
    residuals = frame - np.cumsum(coefficients[:, None] * atoms[chosen], axis=0)
    energies = (residuals**2).sum(axis=1)
    assert (np.diff(energies) <= 1e-9).all()
    np.testing.assert_allclose(energies, plain_residual_energies(frame, atoms, 60), rtol=5e-3)


@pytest.mark.parametrize("n_frames", [1, 9, 256, 515])
@pytest.mark.parametrize("length", [5, 250, 256])
@pytest.mark.parametrize("cls", [ScaleFrequencyMap, DampingFrequencyMap])
def test_the_first_step_agrees_with_a_matrix_product(cls, length, n_frames, random):
    atoms = dictionary(cls(frame_length=length))
    frames = random.standard_normal((n_frames, length))
    chosen, coefficients = Pursuit(atoms).decompose(frames, 1)
    products = frames @ atoms.T
    np.testing.assert_allclose(coefficients, np.take_along_axis(products, chosen, 1), rtol=1e-5)
    np.testing.assert_allclose(np.abs(coefficients[:, 0]), np.abs(products).max(axis=1), rtol=1e-4)


def test_planted_atoms_are_recovered_from_a_large_dictionary():
    atoms = dictionary(MAPS[2])
    planted = np.ravel_multi_index(([4, 5, 6], [3, 6, 5], [1, 3, 2], [0, 1, 0]), (8, 7, 4, 3))
    assert planted.min() > 256
    chosen, coefficients = Pursuit(atoms).decompose(np.array([[3, -2, 1]]) @ atoms[planted], 3)
    np.testing.assert_array_equal(chosen[0], planted)
    np.testing.assert_allclose(coefficients[0], [3, -2, 1], atol=1e-3)


def test_ties_go_to_the_first_atom():
    chosen, _ = Pursuit(np.eye(3)[[1, 0, 0, 0]]).decompose(np.eye(3)[:1], 1)
    assert chosen[0, 0] == 1


def test_a_planted_atom_fills_its_cell():
    transformer = ScaleFrequencyMap()
    atom = dictionary(transformer).reshape(8, 7, 4, 256)[5, 4, 2]
    (features,) = transformer.transform([atom])
    assert transformer.get_feature_names_out()[features.argmax()] == "scale64_2150Hz"
    assert features.max() == pytest.approx(0, abs=1e-3)


def test_segment_maps_average_to_the_clip_map(random):
    clip, transformer = random.standard_normal(128 * 49), DampingFrequencyMap()
    (whole,) = transformer.fit_transform([clip])
    (segments,) = transformer.segment_maps([clip])
    assert segments.shape == (3, 56)
    np.testing.assert_allclose(np.log(np.exp(segments).mean(axis=0)), whole, atol=1e-4)


@pytest.mark.parametrize(("rate", "n_fft", "hop"), [(16000, 256, 128), (44100, 1024, 300)])
def test_mfcc_matches_librosa(rate, n_fft, hop, events):
    clip = np.pad(events[0][0] - events[0][0].mean(), 3000)
    clip /= np.abs(clip).max()
    expected = librosa.feature.mfcc(
        y=clip, sr=rate, n_mfcc=13, n_mels=40, n_fft=n_fft, hop_length=hop
    )
    found = MFCC(sample_rate=rate, frame_length=n_fft, hop_length=hop).fit_transform([clip])
    np.testing.assert_allclose(found[0], expected.mean(axis=1), atol=2e-3)
