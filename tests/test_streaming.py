"""Audio that arrives in blocks: resampling, channels and pipes."""

import io
import os
from itertools import pairwise

import numpy as np
import pytest
import soundfile
import soxr
from hypothesis import given
from hypothesis import strategies as st
from recordings import RATE, sweep, with_data_size

from skser import Clip
from skser.audio import blocks
from skser.audio.gate import load
from skser.audio.pipes import read_pipe
from skser.audio.resampling import Resampler

RATES = st.sampled_from([1000, 8000, 16000, 22050, 44100, 192000])


def resampled(parts, rate, new_rate):
    resampler = Resampler(rate, new_rate)
    return np.concatenate([*map(resampler.push, parts), resampler.close()])


def mono(source):
    return load(source, RATE, "The clip")[0]


@given(RATES, RATES, st.lists(st.integers(0, 9000), max_size=20))
def test_resampling_does_not_depend_on_the_blocks(rate, new_rate, cuts):
    samples = np.random.default_rng(0).normal(0.3, 0.1, 9000).astype(np.float32)
    parts = [samples[start:stop] for start, stop in pairwise([0, *sorted(cuts), 9000])]
    whole = resampled([samples], rate, new_rate)
    np.testing.assert_array_equal(resampled(parts, rate, new_rate), whole)
    assert len(whole) == len(soxr.resample(samples, rate, new_rate))


def test_a_dc_offset_gives_no_click():
    drifting = np.linspace(0.5, 0.8, 44100)
    np.testing.assert_allclose(
        resampled([drifting], 44100, RATE), np.linspace(0.5, 0.8, RATE), atol=1e-4
    )


@pytest.mark.parametrize("gain", [1, 0.6])
@pytest.mark.parametrize("silent_seconds", [0, 3, 25])
def test_channels_that_cancel_give_what_agreeing_ones_do(gain, silent_seconds, tmp_path):
    left = np.concatenate([np.zeros(silent_seconds * RATE, np.float32), sweep(12)])
    agreeing, opposed = np.c_[left, gain * left], np.c_[left, -gain * left]
    soundfile.write(path := tmp_path / "a.wav", opposed, RATE, "FLOAT")
    for source in (opposed, opposed.T, Clip(opposed, RATE), path):
        np.testing.assert_array_equal(mono(source), mono(agreeing))


def test_ordinary_stereo_is_the_plain_average(random):
    shared, own = random.normal(size=(2, 25 * RATE)).astype(np.float32)
    for right in (own, shared + own, own - shared, 0 * own):
        np.testing.assert_array_equal(mono(np.c_[shared, right]), (shared + right) / 2)


def test_turning_a_channel_over_makes_no_step(random):
    hiss = random.normal(0.2, 1e-4, (20 * RATE, 2))
    hiss[15 * RATE :] += np.c_[sweep(5), -sweep(5)]
    expected = np.concatenate([np.zeros(15 * RATE), sweep(5)]) + 0.2
    np.testing.assert_allclose(mono(hiss), expected, atol=1e-3)


def test_polarity_does_not_depend_on_the_blocks(random, tmp_path, monkeypatch):
    stereo = random.normal(0, 0.01, (45 * RATE, 2)).astype(np.float32)
    stereo[13 * RATE : 14 * RATE] += np.c_[sweep(1), -sweep(1)]
    soundfile.write(path := tmp_path / "a.wav", stereo, RATE, "FLOAT")
    monkeypatch.setattr(blocks, "BLOCK_VALUES", 4999)
    np.testing.assert_array_equal(mono(path), mono(stereo))
    np.testing.assert_allclose(mono(path)[13 * RATE : 14 * RATE], sweep(1), atol=0.05)


class Trickle(io.BytesIO):
    """A pipe that gives a few bytes at a time."""

    def read1(self, size):
        return self.read(min(size, 777))


def wav_bytes(samples, subtype="PCM_16", container="WAV"):
    soundfile.write(file := io.BytesIO(), samples, RATE, subtype, format=container)
    return file.getvalue()


def piped(content, raw_rate=None):
    samples, rate = read_pipe(Trickle(content), "Standard input", raw_rate)
    assert rate == RATE
    return np.concatenate(list(samples))


@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE"])
@pytest.mark.parametrize(("container", "n_channels"), [("WAV", 1), ("WAVEX", 3)])
@pytest.mark.parametrize("size", [0, 2**32 - 1, 0x7FFFF000, 2**31, 2400])
def test_a_pipe_gives_what_the_file_holds(subtype, container, n_channels, size):
    content = wav_bytes(np.tile(sweep(0.5)[:, None], n_channels), subtype, container)
    expected = mono(soundfile.read(io.BytesIO(content))[0])
    content = with_data_size(content, size).replace(b"data", b"LIST\3\0\0\0abc\0data", 1)
    np.testing.assert_array_equal(piped(content), expected)


def test_chunks_after_piped_audio_are_not_samples():
    content = wav_bytes(sweep(0.5), "FLOAT") + b"LIST\4\0\0\0INFO"
    np.testing.assert_array_equal(piped(content * 2), np.tile(sweep(0.5), 2))


def test_piped_channels_that_cancel_are_turned_over():
    left = np.concatenate([np.zeros(5000, np.float32), sweep(1)])
    np.testing.assert_array_equal(piped(wav_bytes(np.c_[left, -left], "FLOAT")), left)


def test_a_pipe_gives_samples_as_soon_as_they_arrive():
    reader, writer = os.pipe()
    with os.fdopen(reader, "rb") as incoming, os.fdopen(writer, "wb", buffering=0) as outgoing:
        outgoing.write(b"\0\x40\0\xc0\0")
        samples, _ = read_pipe(incoming, "The pipe", RATE)
        assert next(samples).tolist() == [0.5, -0.5]
        outgoing.write(b"\x20")
        assert next(samples).tolist() == [0.25]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "ended before any audio"),
        (bytes(100), "--raw-rate"),
        (wav_bytes(sweep(0.1))[:30], "header that is cut off"),
        (wav_bytes(sweep(0.1), "IMA_ADPCM"), "compressed"),
    ],
    ids=["empty", "headerless", "cut", "compressed"],
)
def test_a_bad_pipe_is_named(content, message):
    with pytest.raises(ValueError, match=f"Standard input.*{message}"):
        piped(content)
