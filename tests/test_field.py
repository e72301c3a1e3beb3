"""SoundEventClassifier on sounds that are not cut and recorded like its training set."""

import numpy as np
import pytest
import soundfile
import soxr
from scipy.signal import fftconvolve
from sklearn.model_selection import cross_val_score

from skser import Clip, SoundEventClassifier, add_noise, load_model
from skser.datasets import make_noise, make_sound_events


def loosened(clips, noise, snr_db=10):
    """With a second of noise on each side, and under the sound."""
    padded = [np.pad(clip, 16000) for clip in clips]
    return [
        add_noise([long], noise, snr_db + 10 * np.log10(long.var() / clip.var()), i)[0]
        for i, (clip, long) in enumerate(zip(clips, padded, strict=True))
    ]


def chirping(seconds, seed):
    """A background that no made-up noise resembles."""
    t = np.arange(seconds * 16000) / 16000
    calls = np.sin(2 * np.pi * (3000 * t + 60 * np.sin(40 * t))) * (np.sin(7 * t + seed) > 0.6)
    return make_noise("pink", seconds, random_state=seed).samples + 0.4 * calls


def test_rooms_and_lower_rates(events, random):
    X, y = events
    tail = random.standard_normal(9000) * 10 ** (-3 * np.arange(9000) / 12000)
    room = np.eye(1, 9000)[0] + 2 * tail / np.linalg.norm(tail)
    far = [Clip(soxr.resample(fftconvolve(x, room), 16000, 8000), 8000) for x in X[1::2]]
    ours, without = (
        SoundEventClassifier(n_copies=n).fit(X[::2], y[::2]).score(far, y[1::2]) for n in (20, 0)
    )
    assert ours >= 0.9
    assert ours > without + 0.1


def test_loose_clips_train_a_model_of_tight_ones(events, babble, tmp_path):
    X, y = events
    fitted = SoundEventClassifier().fit(loosened(X[::2], babble), y[::2])
    assert fitted.score(X[1::2], y[1::2]) >= 0.9
    fitted.save(tmp_path / "m")
    np.testing.assert_array_equal(
        load_model(tmp_path / "m").predict_proba(X), fitted.predict_proba(X)
    )


def test_a_segment_shows_what_the_margins_hold(events, model):
    X, y = events
    clips, segment = loosened(X, chirping(9, 0), 3), chirping(4, 1)
    own = y[:, None] == model.classes_
    with_it, without = (model.predict_proba(clips, noise=n)[own].mean() for n in (segment, None))
    assert 1 - with_it < (1 - without) / 2


def test_a_segment_shows_which_clips_are_only_background(model):
    clips, segment = list(chirping(8, 0).reshape(8, -1)), chirping(4, 1)
    assert (model.score_samples(clips, noise=segment) < 0.2 * model.score_samples(clips)).all()


def test_silence_background_and_strangers_are_refused(events, model, babble):
    t = np.arange(16000) / 16000
    siren = np.sign(np.sin(2 * np.pi * (200 * t + 900 * t**2)))
    nothing = [np.zeros(8000), np.full(8000, 0.3), siren, *babble.reshape(6, -1)]
    nothing += [make_noise(kind, 1).samples for kind in ("white", "pink")]
    assert model.score_samples(nothing).max() < 0.5 < model.score_samples(events[0]).min()
    confidences = model.predict_proba(nothing).max(axis=1)
    assert confidences.mean() < 0.3
    assert confidences.max() < model.predict_proba(events[0]).max(axis=1).min()
    assert set(model.predict(nothing)) <= set(model.classes_)


@pytest.mark.parametrize(
    ("labels", "outlier"),
    [(["a", "b"], "none of these"), ([1, 2], -1), ([1, 2], "?"), (["a", "b"], -1)],
)
def test_outlier_label_can_be_set_after_fit_and_is_saved(labels, outlier, events, tmp_path):
    fitted = SoundEventClassifier().fit(events[0][:16], np.repeat(labels, 8))
    fitted.set_params(outlier_label=outlier).save(tmp_path / "m")
    for each in (fitted, load_model(tmp_path / "m")):
        assert each.predict([events[0][0], np.zeros(99), events[0][8]]).tolist() == [
            labels[0],
            outlier,
            labels[1],
        ]


def test_one_class_can_be_told_from_the_rest(events):
    X, y = events
    fitted = SoundEventClassifier(outlier_label="other").fit(X[8:14], y[8:14])
    assert fitted.predict([X[14], X[15], X[16], X[24]]).tolist() == [y[8], y[8], "other", "other"]


def test_silent_training_clips_are_named_and_do_not_make_noise_a_class(events, babble):
    clips, labels = [*events[0][:3], *np.zeros((3, 8000))], [0, 0, 0, 1, 1, 1]
    with pytest.warns(UserWarning, match=r"Clip 3 is silent \(and 2 more"):
        fitted = SoundEventClassifier().fit(clips, labels)
    noises = [babble[:8000], *(make_noise(kind, 0.5).samples for kind in ("white", "pink"))]
    assert not fitted.assess(noises).accepted.any()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("n_clips", [1, 2, 5])
def test_confidence_follows_accuracy_with_few_clips(n_clips):
    X, y = make_sound_events(24, 10)
    X, train = np.array(X), np.arange(240) % 10 < n_clips
    fitted = SoundEventClassifier().fit(X[train], y[train])
    confidence = fitted.predict_proba(X[~train]).max(axis=1).mean()
    assert confidence == pytest.approx(fitted.score(X[~train], y[~train]), abs=0.15)
    assert fitted.assess(X[~train]).accepted.mean() > 0.7


@pytest.mark.parametrize("sample_rate", [None, 16000])
def test_a_files_rate_is_no_evidence_of_its_class(sample_rate, random):
    labels = np.arange(60) % 2
    X = [Clip(random.standard_normal(rate // 2), rate) for rate in np.where(labels, 8000, 44100)]
    fitted = SoundEventClassifier(sample_rate=sample_rate)
    assert cross_val_score(fitted, X, labels, cv=3).mean() < 0.7


def test_one_stray_low_rate_file_does_not_lower_the_rate(events):
    X = [Clip(soxr.resample(x, 16000, 48000), 48000) for x in events[0][:16]]
    X[3] = Clip(events[0][3][::2], 8000)
    assert SoundEventClassifier().fit(X, events[1][:16]).sample_rate_ == 16000


def test_ultrasonic_files_choose_their_rate(random, tmp_path):
    t, labels = np.arange(38400) / 192000, np.arange(24) % 3
    paths = [tmp_path / f"{i}.wav" for i in range(24)]
    for path, label in zip(paths, labels, strict=True):
        hz = [25000, 45000, 70000][label] * random.uniform(0.97, 1.03)
        call = 0.05 * np.sin(2 * np.pi * hz * t) * np.exp(-(((t - 0.1) / 0.005) ** 2))
        rumble = make_noise(
            "pink", 0.2, sample_rate=192000, random_state=random.integers(999)
        ).samples
        soundfile.write(path, call + rumble / 10, 192000)
    SoundEventClassifier().fit(paths[:12], labels[:12]).save(tmp_path / "m")
    fitted = load_model(tmp_path / "m")
    assert (fitted.sample_rate_, fitted.score(paths[12:], labels[12:])) == (192000, 1)
    bare = make_noise("babble", 1).samples
    np.testing.assert_array_equal(*fitted.predict_proba([bare, Clip(bare, 16000)]))
