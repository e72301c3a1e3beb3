import base64
import io
import re

import numpy as np
import pytest
import soundfile
from programs import chromium

from skser import Clip, Event, SoundEventClassifier, evaluate, write_report
from skser.datasets import make_noise, make_sound_events
from skser.evaluation.clip_results import Evaluation
from skser.evaluation.event_results import RecordingEvaluation

PLAY_ALL = """(async () => {
  const lengths = [];
  for (const audio of document.querySelectorAll("audio")) {
    await audio.play();
    lengths.push(audio.duration);
  }
  return lengths;
})()"""


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with chromium(tmp_path_factory.mktemp("profile")) as browser:
        yield browser


@pytest.fixture(scope="module")
def planted(babble):
    """An evaluation of clips of which ten have a wrong label, and their indices."""
    clips, labels = make_sound_events(6, 20)
    wrong = np.arange(3, 120, 12)
    labels[wrong] = labels[(wrong + 40) % 120]
    return evaluate(SoundEventClassifier(), clips, labels, babble, n_folds=4, snrs_db=[]), wrong


def texts(browser, selector):
    return browser.run(f"[...document.querySelectorAll({selector!r})].map(e => e.textContent)")


def sounds_in(page):
    found = re.findall(r'data:audio/flac;base64,([^"]*)', page.read_text("utf-8"))
    return [soundfile.read(io.BytesIO(base64.b64decode(text))) for text in found]


def peak_hz(samples, rate):
    return np.abs(np.fft.rfft(samples)).argmax() * rate / len(samples)


def one_mistake(clip, heard_rate=16000):
    found = {"clean": np.array(["b"])}
    return Evaluation(np.array(["a"]), found, sources=[clip], heard_rate=heard_rate)


def test_planted_mislabels_rank_worst(planted):
    result, wrong = planted
    assert {m.name for m in result.mistakes()[:10]} == {f"Clip {index}" for index in wrong}


def test_the_page_shows_and_plays_the_mislabels_with_no_network(browser, planted, tmp_path):
    result, _ = planted
    write_report(page := tmp_path / "report.html", result)
    browser.open(page)
    mistakes = result.mistakes()
    assert texts(browser, ".place") == [m.name for m in mistakes]
    assert texts(browser, ".figures b")[0] == f"{100 - len(mistakes) / 1.2:.1f}%"
    assert sum(map(int, texts(browser, ".matrix .wrong"))) == len(mistakes)
    seconds = [len(m.source.samples) / 16000 for m in mistakes]
    assert browser.run(PLAY_ALL) == pytest.approx(seconds, abs=0.01)
    assert browser.run("[...document.images].map(i => i.naturalWidth)") == [320] * len(mistakes)
    addresses = [sent["request"]["url"] for sent in browser.seen("Network.requestWillBeSent")]
    assert [url for url in addresses if not url.startswith("data:")] == [page.as_uri()]
    assert browser.seen("Runtime.exceptionThrown") + browser.seen("Log.entryAdded") == []


def test_a_class_curve_can_be_chosen_and_read(browser, tmp_path):
    truth = [(1, 2, "fox"), (3, 4, "owl"), (5, 6, "owl")]
    weak = [Event(1, 2, "fox", 0.9), Event(3, 4, "owl", 0.7), Event(8, 9, "owl", 0.3)]
    result = RecordingEvaluation([make_noise("pink", 10)], [truth], [weak[:2]], [weak])
    write_report(page := tmp_path / "report.html", result)
    browser.open(page)
    assert texts(browser, ".figures b")[:3] == ["1.000", "0.667", "0.800"]
    assert texts(browser, "article dd") == ["owl", "nothing"]
    browser.run("""const menu = document.querySelector("select");
        menu.selectedIndex = 2;
        menu.dispatchEvent(new Event("change"));
        document.querySelector(".dot").dispatchEvent(new Event("pointerenter"))""")
    assert texts(browser, "output") == ["Score ≥ 0: precision 0.50, recall 0.50"]


def test_a_late_detection_points_to_its_annotation(browser, tmp_path):
    truth, found = [(1, 2, "owl"), (4, 5, "fox")], [Event(1.5, 2, "owl", 0.9)]
    result = RecordingEvaluation([make_noise("pink", 6)], [truth], [found])
    write_report(page := tmp_path / "report.html", result)
    browser.open(page)
    assert texts(browser, ".place b") == [" at 0:01.50", " at 0:01.00", " at 0:04.00"]
    assert texts(browser, ".nearby") == [
        "owl is labelled from 0.50 s earlier",
        "owl is found from 0.50 s later",
    ]


def test_labels_and_file_names_stay_text(browser, tmp_path):
    label, name = '</script><img src=x onerror="1">&amp;', "\"'><b id=x>.wav"
    clip = Clip(make_noise("pink", 2).samples, 16000, name)
    result = RecordingEvaluation([clip], [[(0.5, 1, label)]], [[Event(0.5, 1, "<!--", 0.9)]])
    write_report(page := tmp_path / "report.html", {label: result}, title=label)
    browser.open(page)
    assert texts(browser, "title, h1, h2") == [label] * 3
    assert texts(browser, "dd b") == [label, "<!--"]
    assert texts(browser, ".place span") == [name]
    assert browser.run("[document.images.length, document.getElementById('x')]") == [1, None]


def test_ultrasound_is_slowed_until_it_can_be_heard(browser, tmp_path):
    call = Clip(np.sin(2 * np.pi * 45000 * np.arange(19200) / 192000), 192000)
    write_report(page := tmp_path / "report.html", one_mistake(call, 192000))
    browser.open(page)
    assert browser.run(PLAY_ALL) == pytest.approx([1.0], abs=0.01)
    assert peak_hz(*sounds_in(page)[0]) == pytest.approx(4500, abs=2)
    assert texts(browser, "figure .length") == ["0.10 s, slowed 10 times"]


def test_a_long_clip_is_played_where_it_is_loudest(tmp_path):
    samples = make_noise("pink", 60).samples / 10
    samples[800_000:808_000] += np.sin(2 * np.pi * 2000 * np.arange(8000) / 16000)
    write_report(page := tmp_path / "report.html", one_mistake(samples))
    ((sound, rate),) = sounds_in(page)
    assert (len(sound) / rate, peak_hz(sound, rate)) == (6, pytest.approx(2000, abs=1))


def test_a_file_that_has_gone_is_named_on_its_card(tmp_path):
    write_report(page := tmp_path / "report.html", one_mistake("gone.wav"))
    assert "(gone.wav): there is no such file" in page.read_text("utf-8")


def test_size_is_bounded(tmp_path, random):
    # Ten hours, of which only the start takes up room on the disk.
    soundfile.write(path := tmp_path / "night.wav", random.uniform(-1, 1, 800_000), 16000)
    with path.open("r+b") as file:
        file.seek(40)
        file.write((36000 * 32000).to_bytes(4, "little"))
        file.truncate(44 + 36000 * 32000)
    names = [f"{index}{'<' * 5000}" for index in range(600)]
    onsets = np.arange(20_000) * 1.7
    truth = [(at, at + 900, names[i % 600]) for i, at in enumerate(onsets)]
    found = [
        Event(at + i % 2, at + 900, names[(i + 1) % 600], 1 / (1 + i))
        for i, at in enumerate(onsets)
    ]
    write_report(page := tmp_path / "report.html", RecordingEvaluation([path], [truth], [found]))
    assert page.stat().st_size < 16e6
    assert [len(sound) for sound, _ in sounds_in(page)] == [96_000] * 36
    assert "These are 500 of 600" in page.read_text("utf-8")
