"""SoundEventDetector: what it learns from, and its streams."""

import pickle
import tracemalloc

import numpy as np
import pytest
import soundfile
import soxr
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline

from skser import Clip, SoundEventDetector, detect_events, load_model, score_events
from skser.datasets import make_noise, make_sound_events
from skser.detection.lasting import Run
from skser.detection.search import Found, untold_part

RATE = 16000
CLIPS, LABELS = make_sound_events(6, 12)
NEW = np.arange(72) % 12 >= 8


def scene_of(clips, labels, gap=1.5, snr_db=10, seed=5):
    """The clips in pink noise, and their events."""
    samples = make_noise("pink", (gap + 1) * len(clips) + 2, random_state=seed).samples / 10
    level, truth, at = samples.std(), [], RATE
    for clip, label in zip(clips, labels, strict=True):
        loud = np.flatnonzero(np.abs(clip.samples) > 0.06 * np.abs(clip.samples).max())
        sound = clip.samples[loud[0] : loud[-1]]
        samples[at:][: len(sound)] += sound / sound.std() * level * 10 ** (snr_db / 20)
        truth.append((at / RATE, (at + len(sound)) / RATE, str(label)))
        at += len(sound) + int(gap * RATE)
    return samples, truth


def f1(model, scene):
    return score_events(detect_events(model, scene[0]), scene[1]).f1


def streamed(model, samples, rate, sizes, **options):
    """Each event, and the time that had been pushed when it came."""
    stream, found, at = model.stream(rate, **options), [], 0
    while at < len(samples):
        for size in sizes:
            at += size
            found += [(event, at / rate) for event in stream.push(samples[at - size : at])]
    return found + [(event, len(samples) / rate) for event in stream.close()]


@pytest.fixture(scope="module")
def trained():
    return SoundEventDetector(n_scenes=300).fit(np.array(CLIPS)[~NEW], LABELS[~NEW])


@pytest.fixture(scope="module")
def scene():
    order = np.random.default_rng(0).permutation(np.flatnonzero(NEW))
    return scene_of(np.array(CLIPS)[order], LABELS[order])


@pytest.fixture(scope="module")
def hum():
    """A detector of two steady sounds, learnt from short clips, and a recording of long ones."""

    def sound(kind, seconds, seed):
        t = np.arange(seconds * RATE) / RATE
        noise = make_noise("white", seconds, random_state=seed).samples
        pitch = 1 + 0.004 * seed
        buzz = np.sign(np.sin(2 * np.pi * 140 * pitch * t)) / 10 + noise / 10
        return noise * (np.sin(2 * np.pi * 11 * pitch * t) > 0) if kind == "rattle" else buzz

    kinds = ["buzz", "rattle"] * 6
    fitted = SoundEventDetector(n_scenes=150).fit(
        [sound(k, 2, i) for i, k in enumerate(kinds)], kinds
    )
    samples = make_noise("pink", 90).samples / 5
    truth = [(8, 38, "buzz"), (50, 70, "rattle"), (78, 90, "buzz")]
    for onset, offset, kind in truth:
        samples[onset * RATE : offset * RATE] += sound(kind, offset - onset, 3)
    return fitted, samples, truth


def test_finds_new_sounds_with_their_times(trained, scene):
    scores = score_events(detect_events(trained, scene[0]), scene[1], collar=0.1)
    assert scores.f1 >= 0.9
    assert scores.by_second.f1 >= 0.85


def test_overlapping_sounds_are_both_found(trained):
    rings, whistles = (np.array(CLIPS)[NEW & (name == LABELS)] for name in ("ring_0", "whistle_0"))
    samples, truth = np.zeros(14 * RATE, np.float32), []
    for turn, (ring, whistle) in enumerate(zip(rings, whistles, strict=True)):
        for delay, clip, name in ((0, ring, "ring_0"), (0.2, whistle, "whistle_0")):
            part, ((onset, offset, _),) = scene_of([clip], [name], gap=0, seed=len(truth))
            start = round((3 * turn + delay) * RATE)
            samples[start : start + 3 * RATE] += part
            truth.append((onset + start / RATE, offset + start / RATE, name))
    assert score_events(detect_events(trained, samples), truth).recall >= 0.75


def test_sounds_at_the_very_ends_and_in_digital_silence(trained):
    samples, ((onset, offset, label),) = scene_of([CLIPS[20]], [LABELS[20]])
    first, last = samples[round(onset * RATE) :], samples[: round(offset * RATE)]
    for recording, time in ((first, 0), (last, 1), (np.pad(CLIPS[20].samples, 3 * RATE), 3.1)):
        (event,) = detect_events(trained, recording)
        assert (event.label, event.onset) == (label, pytest.approx(time, abs=0.12))
        assert event.offset <= len(recording) / RATE


@pytest.mark.parametrize("name", ["trained", "model"])
def test_dropouts_and_a_dead_microphone_give_no_events(name, request, random):
    fitted = request.getfixturevalue(name)
    flips = [(random.random(30 * RATE) < share).astype(np.int16) for share in (1e-4, 1e-2, 0.5)]
    dropping = make_noise("pink", 60).samples
    for start in random.integers(58 * RATE, size=20):
        dropping[start : start + random.integers(100, RATE)] = 0
    for recording in (*flips, flips[0] + np.int16(300), np.zeros(RATE), np.ones(1), dropping):
        assert detect_events(fitted, recording) == []


@settings(max_examples=8)
@given(
    sizes=st.lists(st.sampled_from([0, 1, 441, 4999, 100_000]), min_size=1).filter(
        lambda s: sum(s) > 100 * len(s)
    ),
    rate=st.sampled_from([16000, 22050]),
)
def test_a_stream_gives_the_whole_recordings_events(sizes, rate, trained, scene):
    samples = soxr.resample(scene[0][: 25 * RATE], RATE, rate)
    whole = detect_events(trained, Clip(samples, rate), min_score=0)
    assert len(whole) >= 10
    assert sorted(e for e, _ in streamed(trained, samples, rate, sizes, min_score=0)) == sorted(
        whole
    )


def test_lasting_sounds_are_one_event_each(hum):
    fitted, samples, truth = hum
    found = detect_events(fitted, samples)
    assert [event.label for event in found] == [label for *_, label in truth]
    np.testing.assert_allclose([e[:2] for e in found], [e[:2] for e in truth], atol=0.6)


def test_each_event_comes_within_five_seconds(trained, scene, hum):
    for fitted, samples in ((trained, scene[0]), hum[:2]):
        found = streamed(fitted, samples, RATE, [160])
        assert [event for event, _ in found] == detect_events(fitted, samples)
        assert max(now - event.offset for event, now in found) < 5


def test_a_streams_memory_does_not_grow(hum):
    fitted, samples, _ = hum
    stream, sizes = fitted.stream(RATE), []
    tracemalloc.start()
    for _ in range(6):
        for block in samples.reshape(-1, RATE):
            stream.push(block)
        sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert sizes[-1] < sizes[1] + 100_000


def test_blocks_as_sound_cards_give_them(trained, scene):
    whole = (scene[0][: 20 * RATE] * 30000).astype(np.int16)
    stream, buffer, found = trained.stream(RATE), np.empty((400, 2), np.int16), []
    for block in whole.reshape(-1, 400):
        buffer[:, 0], buffer[:, 1] = block, -block
        found += stream.push(buffer)
    with pytest.raises(ValueError, match="NaN"):
        stream.push(np.full((9, 2), np.nan))
    with pytest.raises(ValueError, match="same channels"):
        stream.push(np.zeros(9))
    found += stream.close()
    assert [e[:3] for e in found] == [e[:3] for e in detect_events(trained, whole)]
    assert stream.close() == []
    with pytest.raises(ValueError, match="closed"):
        stream.push(buffer)


def test_min_score_by_class(trained, scene):
    usual = detect_events(trained, scene[0])
    found = detect_events(trained, scene[0], min_score={"ring_0": 1.0})
    assert found == [event for event in usual if event.label != "ring_0"] != usual
    with pytest.raises(ValueError, match="'rung', which is not one of the classes"):
        detect_events(trained, scene[0], min_score={"rung": 0.5})


def test_saving_and_pickling_change_nothing(trained, scene, hum, tmp_path):
    for fitted, samples in ((trained, scene[0]), hum[:2]):
        fitted.save(tmp_path / "m")
        for again in (load_model(tmp_path / "m"), pickle.loads(pickle.dumps(fitted))):
            assert detect_events(again, samples) == detect_events(fitted, samples)
            np.testing.assert_array_equal(again.predict_proba(CLIPS), fitted.predict_proba(CLIPS))
    assert trained.score(CLIPS, LABELS) > 0.95


def test_threads_do_not_change_the_model(scene):
    one, two = (
        SoundEventDetector(n_scenes=20, n_jobs=n).fit(CLIPS[8:16], LABELS[8:16]) for n in (1, 2)
    )
    assert (
        detect_events(one, scene[0], min_score=0) == detect_events(two, scene[0], min_score=0) != []
    )


def test_training_clips_with_margins(scene):
    loose = [scene_of([clip], ["x"], seed=i)[0] for i, clip in enumerate(np.array(CLIPS)[~NEW])]
    assert f1(SoundEventDetector(n_scenes=300).fit(loose, LABELS[~NEW]), scene) >= 0.85


@pytest.mark.parametrize("points", [False, True])
def test_learns_from_annotated_recordings(points, scene, tmp_path):
    paths, truths = [tmp_path / f"{i}.wav" for i in range(3)], []
    for seed, (path, part) in enumerate(
        zip(paths, (slice(0, None, 2), slice(1, None, 2), slice(0)), strict=True)
    ):
        samples, truth = scene_of(np.array(CLIPS)[~NEW][part], LABELS[~NEW][part], seed=seed)
        soundfile.write(path, samples, RATE)
        truths.append([(a + 0.02, a + 0.02, label) for a, _, label in truth] if points else truth)
    fitted = SoundEventDetector(n_scenes=250).fit(paths, truths)
    assert fitted.score([scene[0]], [scene[1]]) >= 0.85
    assert fitted.score(CLIPS, LABELS) >= 0.85


def test_it_learns_not_to_fire_on_long_noise():
    """The sounds in the noise are rare, and are all missed by evenly spaced pieces of it."""
    rings = CLIPS[12:24]
    others = [Clip(soxr.resample(clip.samples, 19500, RATE), RATE) for clip in rings]
    noise = np.tile(make_noise("pink", 30).samples / 10, 30)
    for turn, other in enumerate(others[:8]):
        noise[(10 + 39 * turn) * RATE :][: 3 * RATE] = scene_of([other], ["x"], gap=0)[0]
    unaware, aware = (
        SoundEventDetector(n_scenes=200).fit(rings[:8], ["ring"] * 8, noise=site)
        for site in (noise[: 5 * RATE], noise)
    )
    alarms = scene_of(others[8:], ["x"] * 4)[0]
    after, before = (
        sum(e.score for e in detect_events(m, alarms, min_score=0)) for m in (aware, unaware)
    )
    assert after < before / 2
    assert before > 0.5
    assert f1(aware, scene_of(rings[8:], ["ring"] * 4)) >= 0.85


def test_grid_search_on_recordings():
    scenes = [scene_of(CLIPS[i:23:4], LABELS[i:23:4]) for i in range(4)]
    search = GridSearchCV(SoundEventDetector(), {"n_scenes": [1, 60]}, cv=KFold(2))
    search.fit([samples for samples, _ in scenes], [truth for _, truth in scenes])
    assert search.best_params_ == {"n_scenes": 60}
    assert f1(search, scenes[0]) > 0.8


@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([[(0.5, 0.2, "a")]], "not an event"),
        ([[(500, 900, "a")]], "Recording 0 ends at 1.000 s"),
        ([[]], "no events"),
        ([(0.1, 0.2, "a")], "a list for each recording"),
        ([[(0, 1, "a")], []], "1 recordings, and y 2"),
    ],
)
def test_bad_annotations_are_named(y, message):
    with pytest.raises(ValueError, match=message):
        SoundEventDetector().fit([np.ones(RATE)], y)


@pytest.mark.parametrize("gain", [1e-12, 1e-4, 1e20])
def test_gain_does_not_matter(gain, trained, scene):
    assert f1(trained, (scene[0] * np.float32(gain), scene[1])) >= 0.9


def test_a_short_sound_of_a_lasting_class_is_one_event(hum):
    fitted, samples, _ = hum
    for length in range(24000, 56000, 3300):
        short = np.r_[samples[: 8 * RATE + length], samples[39 * RATE : 47 * RATE]][length % 9000 :]
        assert [event.label for event in detect_events(fitted, short)] == ["buzz"]


@pytest.mark.parametrize(
    ("short", "run_stop", "expected"),
    [
        (Found(1900, 1000, 1400, 0, 0.7), 1400, None),  # The same sound, though the run is surer.
        (Found(1900, 1000, 1300, 0, 0.7), 2050, None),
        (Found(1900, 1000, 1300, 0, 0.7), 9000, (1300, 9000)),
        (Found(1900, 1000, 1400, 0, 0.2), 1400, (1000, 1400)),  # Too unsure to be shown.
        (Found(1900, 1000, 1400, 1, 0.7), 1400, (1000, 1400)),
        (Found(1500, 600, 1000, 0, 0.7), 1400, (1000, 1400)),
    ],
)
def test_a_run_does_not_repeat_a_short_event(short, run_stop, expected):
    run = Run(0, 1000, run_stop, 3.2, 4, confirmed_at=2000, closed_at=run_stop + 700)
    part = untold_part(run, [short])
    assert (part and (part.start, part.stop)) == expected


@pytest.mark.filterwarnings("ignore:Clip . is silent")
def test_silent_clips_are_not_placed_in_scenes(scene):
    silent = list(np.zeros((3, 8000)))
    fitted = SoundEventDetector(n_scenes=100).fit([*CLIPS[:3], *silent], [0, 0, 0, 1, 1, 1])
    assert {event.label for event in detect_events(fitted, scene[0], min_score=0.02)} == {0}


def test_a_wrapped_detector_is_still_the_detector(trained, scene):
    assert detect_events(make_pipeline(trained), scene[0]) == detect_events(trained, scene[0])


def test_it_has_the_classifiers_parts(trained):
    found = trained.classifier_.predict(trained.features_.transform(CLIPS))
    assert np.mean(trained.classes_[found] == LABELS) > 0.9


def test_one_silent_noise_among_several_is_left_out():
    with pytest.warns(UserWarning, match="dead.* is silent"):
        noise = [make_noise("pink", 2), Clip(np.zeros(RATE), RATE, "dead")]
        SoundEventDetector(n_scenes=1).fit(CLIPS[:2], LABELS[:2], noise)
