"""Recordings as devices write them: unclosed, joined, cut off and damaged."""

import pickle
import re
import subprocess
import sys
import tracemalloc

import av
import numpy as np
import pytest
import soundfile
from recordings import RATE, encode, read_past_damage, rewrite, sweep, with_data_size

from skser import MFCC, Clip, SoundEventClassifier, add_noise, detect_events
from skser.audio import packets
from skser.audio.clip import Excerpt, RawFile
from skser.audio.damage import DamagedRecording, DamageWarning
from skser.audio.gate import load, load_noise, open_source, own_rate
from skser.datasets import load_clips, make_noise
from skser.evaluation.clips import split_noise

COMPRESSED = ["a.flac", "a.ogg", "a.mp3", "a.m4a", "a.mp4", "a.aac", "a.wv", "mp3.wav"]


def samples_of(source):
    return load(source, RATE, "The clip", np.inf)[0]


def times_in(message):
    return [float(time) for time in re.findall(r"\d+\.\d", message.rpartition(") is ")[2])]


def peak_bytes(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_16", "PCM_24", "FLOAT", "DOUBLE", "ULAW"])
@pytest.mark.parametrize(
    "size",
    [0, 4800, 2**32 - 1, 0x7FFFF000, 2**31, "44 too large"],
    ids=["zero", "stale", "ffmpeg", "sox", "arecord", "oversized"],
)
def test_a_wrong_wav_size_loses_nothing(subtype, size, tmp_path):
    samples = np.concatenate([sweep(0.02), np.zeros(RATE), sweep(1)])
    soundfile.write(path := tmp_path / "a.wav", np.c_[samples, samples / 2], RATE, subtype)
    expected = soundfile.read(path, dtype="float32")[0].mean(axis=1)
    content = path.read_bytes()
    if size == "44 too large":
        size = len(content) - content.index(b"data") - 8 + 44
    path.write_bytes(b"RIFF\x24\0\0\0" + with_data_size(content, size)[8:])
    np.testing.assert_array_equal(samples_of(path), expected)


@pytest.mark.parametrize("subtype", ["IMA_ADPCM", "MS_ADPCM", "GSM610", "MP3"])
@pytest.mark.parametrize("size", [0, 1024, 2**32 - 1])
def test_a_wrong_size_of_compressed_wav_loses_nothing(subtype, size, tmp_path):
    path = encode(tmp_path / "mp3.wav", sweep(3))
    if subtype != "MP3":
        soundfile.write(path, sweep(3), RATE, subtype)
    whole = samples_of(path)
    assert whole.std() == pytest.approx(sweep(3).std(), rel=0.1)
    rewrite(path, lambda content: with_data_size(content, size))
    np.testing.assert_array_equal(samples_of(path), whole)


@pytest.mark.parametrize("name", COMPRESSED)
def test_compressed_kinds_give_their_audio(name, tmp_path):
    samples = samples_of(encode(tmp_path / name, sweep(3)))
    delay = np.correlate(samples[: RATE + 2000], sweep(1)).argmax()
    assert delay == 0 or name in ("a.aac", "mp3.wav")  # These cannot record the encoder's delay.
    assert (samples[delay:][: 3 * RATE] - sweep(3)).std() < 0.03


@pytest.mark.parametrize("name", ["a.flac", "a.ogg", "a.mp3", "a.wav"])
def test_joined_files_give_every_part(name, tmp_path):
    part = samples_of(path := encode(tmp_path / name, sweep(2)))
    rewrite(path, lambda content: content * 3)
    np.testing.assert_array_equal(samples_of(path), np.tile(part, 3))
    np.testing.assert_array_equal(samples_of(Excerpt(path, 3.5, 4.5)), np.roll(part, 8000)[:RATE])


@pytest.mark.parametrize("n_stray", [3, 200, 5000])
def test_stray_bytes_between_mp3_files_are_not_damage(n_stray, random, tmp_path):
    part = samples_of(path := encode(tmp_path / "a.mp3", sweep(2)))
    samples = samples_of(rewrite(path, lambda content: content + random.bytes(n_stray) + content))
    np.testing.assert_array_equal(np.r_[samples[:32000], samples[-32000:]], np.tile(part, 2))
    assert len(samples) < 4.2 * RATE


@pytest.mark.parametrize("name", ["a.flac", "a.ogg", "a.mp3", "a.wav"])
def test_joined_files_can_change_rate_and_channels(name, tmp_path):
    later = sweep(2, 44100)
    second = encode(tmp_path / f"b{name}", np.c_[later, later], 44100).read_bytes()
    path = rewrite(encode(tmp_path / name, sweep(2)), lambda content: content + second)
    assert own_rate(path) == RATE
    assert (samples_of(path) - np.tile(sweep(2), 2)).std() < 0.03


def test_tags_that_break_the_rules_are_passed_over(tmp_path):
    with soundfile.SoundFile(path := tmp_path / "a.flac", "w", RATE, 1) as file:
        file.title = "cafe"
        file.write(sweep(1))
    rewrite(path, lambda content: content.replace(b"cafe", b"caf\xe9") + b"TAG" + bytes(125))
    np.testing.assert_allclose(samples_of(path), sweep(1), atol=1e-4)


def test_eight_compressed_channels_are_averaged(tmp_path):
    channels = np.arange(1, 9)[:, None].astype(np.float32) / 8 * sweep(1)
    with av.open(str(path := tmp_path / "a.wv"), "w") as container:
        stream = container.add_stream("wavpack", RATE, layout="7.1", format="s16p")
        packed = (channels.T * 32767).astype(np.int16).reshape(1, -1)
        frame = av.AudioFrame.from_ndarray(packed, "s16", "7.1")
        frame.sample_rate, frame.pts = RATE, 0
        container.mux([*stream.encode(frame), *stream.encode(None)])
    np.testing.assert_allclose(samples_of(path), channels.mean(axis=0), atol=1e-4)


def test_a_flac_of_unknown_length_is_measured(tmp_path):
    path = encode(tmp_path / "a.flac", sweep(3))
    whole = samples_of(path)
    rewrite(path, lambda content: content[:22] + bytes(4) + content[26:])
    with open_source(path, RATE, "") as (blocks, _, seconds):
        assert seconds == pytest.approx(3)
        np.testing.assert_array_equal(np.concatenate(list(blocks)), whole)


@pytest.mark.parametrize("name", [*COMPRESSED, "a.wav", "a.aiff"])
def test_a_cut_off_recording_gives_its_audio_and_then_the_time(name, random, tmp_path):
    path = encode(tmp_path / name, sweep(30) + random.normal(0, 0.02, 30 * RATE))
    whole = samples_of(path)
    samples, message = read_past_damage(rewrite(path, lambda c: c[: len(c) * 2 // 3 + 1]))
    assert 18 < len(samples) / RATE < 21
    np.testing.assert_array_equal(samples[:-2000], whole[: len(samples) - 2000])
    assert f"{name}) is cut off" in message
    assert times_in(message) == [pytest.approx(len(samples) / RATE, abs=0.06)]
    with pytest.raises(DamagedRecording, match=r"Clip 0.*cut off"):
        MFCC().fit_transform([path])


@pytest.mark.parametrize("name", [name.replace("a.mp3", "constant.mp3") for name in COMPRESSED])
def test_audio_after_damage_keeps_its_time(name, random, tmp_path):
    path = encode(tmp_path / name, sweep(30) + random.normal(0, 0.02, 30 * RATE))
    whole, content = samples_of(path), bytearray(path.read_bytes())
    at, size = len(content) * 2 // 3, len(content) // 20
    content[at : at + size] = bytes(size)
    path.write_bytes(content)
    samples, message = read_past_damage(path)
    start, stop = times_in(message)
    assert f"{name}) is damaged" in message
    assert 18 < start < 20.5 < 21 < stop <= 24
    assert not samples[round((start + 0.1) * RATE) : round((stop - 0.1) * RATE)].any()
    np.testing.assert_array_equal(samples[: 18 * RATE], whole[: 18 * RATE])
    after = slice(round((stop + 0.3) * RATE), 29 * RATE)
    assert abs(len(samples) - len(whole)) <= 2048
    if name != "a.aac":  # With no stamps and a varying bit rate, the loss is only estimated.
        np.testing.assert_allclose(samples[after], whole[after], atol=1e-3)


def test_a_cut_off_recording_keeps_its_events(model, events, tmp_path):
    samples = make_noise("pink", 8).samples / 30
    samples[48000:][: len(events[0][9])] += events[0][9]
    whole = detect_events(model, path := encode(tmp_path / "a.wav", samples))
    with pytest.warns(DamageWarning, match=r"a.wav\) is cut off at 8.0 s"):
        found = detect_events(model, rewrite(path, lambda content: content[:-2]))
    assert [event[:3] for event in found] == [event[:3] for event in whole]
    assert [event.label for event in found] == ["ring_0"]


@pytest.mark.parametrize("name", [*COMPRESSED, "a.wav", "a.aiff"])
def test_excerpts_are_exact_to_the_sample(name, random, tmp_path):
    bursts = sweep(20) * (np.arange(20 * RATE) % 3000 < 1500) + random.normal(0, 0.01, 20 * RATE)
    whole = samples_of(path := encode(tmp_path / name, bursts))
    for start in [0, 19 * RATE, *random.integers(19 * RATE, size=12)]:
        excerpt = Excerpt(path, start / RATE, start / RATE + 1)
        np.testing.assert_allclose(samples_of(excerpt), whole[start:][:RATE], atol=1e-4)


def test_excerpts_of_a_long_ogg_are_exact_after_a_seek(random, tmp_path):
    bursts = random.uniform(-0.5, 0.5, 60 * RATE) * (np.arange(60 * RATE) % 3000 < 1500)
    whole = samples_of(path := encode(tmp_path / "a.ogg", bursts))
    assert path.stat().st_size > 100_000  # Smaller ones are decoded from their start.
    for start in random.integers(59 * RATE, size=30):
        excerpt = Excerpt(path, start / RATE, start / RATE + 1)
        np.testing.assert_allclose(samples_of(excerpt), whole[start:][:RATE], atol=1e-4)


def test_an_excerpt_of_a_long_file_decodes_little(tmp_path, monkeypatch):
    path = encode(tmp_path / "a.flac", np.tile(sweep(10), 40))
    frames, convert = [], packets._samples
    monkeypatch.setattr(packets, "_samples", lambda frame: frames.append(frame) or convert(frame))
    np.testing.assert_allclose(samples_of(Excerpt(path, 350, 351)), sweep(1), atol=1e-4)
    assert sum(frame.samples for frame in frames) < 12 * RATE


def test_estimators_take_excerpts(events, tmp_path):
    clips, labels = events[0][:16], events[1][:16]
    soundfile.write(path := tmp_path / "a.wav", np.concatenate(clips), RATE, "FLOAT")
    edges = np.cumsum([0, *map(len, clips)]) / RATE
    X = pickle.loads(pickle.dumps([Excerpt(path, *edges[i : i + 2]) for i in range(16)]))
    np.testing.assert_array_equal(
        SoundEventClassifier().fit(X, labels, noise=X[0]).predict_proba(X),
        SoundEventClassifier().fit(clips, labels, noise=clips[0]).predict_proba(clips),
    )
    with pytest.raises(ValueError, match=r"Clip 0 .*a.wav from 1 to 99 s.* past the end"):
        MFCC().fit_transform([Excerpt(path, 1, 99)])
    with pytest.raises(ValueError, match="onset < offset"):
        Excerpt(path, 2, 1)


def test_own_rate_of_each_source(tmp_path):
    path = encode(tmp_path / "a.m4a", sweep(1, 48000), 48000)
    sources = path, Excerpt(path, 0, 1), RawFile(str(path), 8000), Clip([0], 500), np.zeros(9)
    assert [own_rate(source) for source in sources] == [48000, 48000, 8000, 500, None]


@pytest.fixture
def hours_of_noise(tmp_path, random):
    """Three hours at 1 kHz, as a WAV file and its samples."""
    samples = random.integers(-9000, 9000, 3 * 3600 * 1000, np.int16)
    soundfile.write(tmp_path / "noise.wav", samples, 1000)
    return tmp_path / "noise.wav", samples


def test_memory_follows_the_noise_that_is_used(hours_of_noise):
    path, samples = hours_of_noise
    starts = np.linspace(0, len(samples) - 5000, 24, dtype=int)
    pieces = np.concatenate([samples[start : start + 5000] for start in starts])
    np.testing.assert_array_equal(load_noise(path, 1000), load_noise(pieces, 1000))
    assert peak_bytes(lambda: load_noise(path, 1000)) < samples.nbytes / 4
    clip = Clip(sweep(1), RATE)
    assert peak_bytes(lambda: add_noise([clip], split_noise(path, RATE)[1], 0)) < samples.nbytes / 4
    (mixture,) = add_noise([clip], path, 10, random_state=0)
    assert clip.samples.var() / (mixture.samples - clip.samples).var() == pytest.approx(10, 1e-3)


def test_cut_off_noise_gives_its_good_audio_and_one_warning(random, tmp_path):
    path = encode(tmp_path / "a.flac", random.uniform(-0.5, 0.5, 600_000), 1000)
    with pytest.warns(DamageWarning, match="a.flac.* is cut off before 310.4 s") as caught:
        noise = load_noise(rewrite(path, lambda content: content[: len(content) // 2]), 1000)
    assert (len(caught), len(noise)) == (1, 12 * 5000)


def test_a_raw_file_of_any_length_is_read_in_blocks(hours_of_noise, tmp_path):
    hours_of_noise[1].tofile(path := tmp_path / "a.raw")
    sums = []

    def add_up():
        with open_source(RawFile(str(path), 1000), RATE, "") as (blocks, _, _):
            sums.extend(block.sum(dtype=float) for block in blocks)

    assert peak_bytes(add_up) < path.stat().st_size / 4
    assert sum(sums) * 32768 == hours_of_noise[1].sum()


def test_plain_files_do_not_import_pyav(tmp_path):
    script = (
        "import sys, skser; skser.MFCC().fit_transform(sys.argv[1:]); print('av' in sys.modules)"
    )
    command = [sys.executable, "-c", script, encode(tmp_path / "a.wav", sweep(1))]
    assert subprocess.check_output(command, text=True).strip() == "False"


@pytest.mark.filterwarnings("ignore:.*cut_off.flac")
def test_real_device_files_give_both_knocks(real_data):
    office = load_clips(real_data / "office")
    model = SoundEventClassifier().fit(office.data, office.target)
    paths = sorted((real_data / "inputs").iterdir())
    found = {
        path.name: [(round(e.onset), e.label) for e in detect_events(model, path)] for path in paths
    }
    assert found == {path.name: [(1, "knock"), (4, "knock")] for path in paths}
    assert len(found) == 10
