import io
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from copy import copy
from pathlib import Path
from unittest.mock import Mock

import joblib
import numpy as np
import pytest
import soundfile

from skser import SoundEventClassifier, detect_events, load_model, scan_recordings
from skser.datasets import load_recordings, make_noise, make_scene
from skser.survey import workers
from skser.survey.checkpoint import Checkpoint
from skser.survey.search import Search

NAMES = ["season/a/night.flac", "season/a/night.wav", "season/b/night.wav", "season/b/quiet.wav"]


@pytest.fixture(scope="module")
def originals(tmp_path_factory, events):
    root = tmp_path_factory.mktemp("survey")
    X, y = events
    sounds = [make_scene(X[i::24], y[i::24], snr_db=20, random_state=i)[0] for i in (0, 8, 16)]
    for name, sound in zip(NAMES, [*sounds, make_noise("pink", 3)], strict=True):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(root / name, sound.samples, 16000)
    return root


@pytest.fixture(scope="module")
def expected(originals, model):
    found = {name: detect_events(model, originals / name) for name in NAMES}
    assert [len(events) for events in found.values()] == [2, 2, 2, 0]
    return found


@pytest.fixture(autouse=True)
def season(originals, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(originals, tmp_path / "work"))


@pytest.fixture
def interrupted(model, monkeypatch):
    """Runs a scan that gets Ctrl-C at its third recording."""

    def scan(*args, **options):
        def stopping(job, file):
            if str(file) == NAMES[2]:
                raise KeyboardInterrupt
            return real(job, file)

        real = workers._scan
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(workers, "_scan", stopping)
            scan_recordings(model, "season", *args, n_jobs=1, **options)

    return scan


def assert_reads_back(path, expected):
    loaded = load_recordings(path)
    assert [Path(file).resolve() for file in loaded.data] == [Path(n).resolve() for n in expected]
    for ours, theirs in zip(loaded.target, expected.values(), strict=True):
        assert [event[2] for event in ours] == [event.label for event in theirs]
        np.testing.assert_allclose([e[:2] for e in ours], [e[:2] for e in theirs], atol=1e-4)


@pytest.mark.parametrize("backend", ["threading", "multiprocessing"])
def test_a_scan_finds_what_detect_events_does(backend, model, expected):
    with joblib.parallel_config(backend):
        scan = scan_recordings(model, ["season", NAMES[0]], n_jobs=2)
    assert (list(scan.events.items()), scan.problems) == (list(expected.items()), {})


def test_recordings_are_scanned_at_the_same_time(model, monkeypatch):
    both, real = threading.Barrier(2, timeout=30), workers._scan
    monkeypatch.setattr(workers, "_scan", lambda *args: (both.wait(), real(*args))[1])
    assert list(scan_recordings(model, "season", n_jobs=2).events) == NAMES


def test_bad_files_are_named_and_lose_nothing(model, expected):
    Path("season/a/bad.wav").write_text("not audio")
    Path("empty").mkdir()
    Path(NAMES[2]).write_bytes(Path(NAMES[2]).read_bytes()[:-2])
    scan = scan_recordings(model, ["season", "gone.wav", "empty"], "events.csv")
    assert set(scan.problems) == {"season/a/bad.wav", NAMES[2], "gone.wav", "empty"}
    assert all(name in problem for name, problem in scan.problems.items())
    assert "cut off" in scan.problems[NAMES[2]]
    assert_reads_back("events.csv", expected)


@pytest.mark.parametrize(
    ("format", "output"),
    [("csv", "season/b/all.csv")] + [(f, o) for f in ("audacity", "raven") for o in (None, "out")],
)
def test_every_format_reads_back(format, output, model, expected):
    assert scan_recordings(model, "season", output, format=format).problems == {}
    assert_reads_back(output or "season", expected)
    assert list(Path().rglob("*unfinished")) == []


@pytest.mark.parametrize("format", ["csv", "audacity", "raven"])
def test_odd_labels_read_back_as_they_were(format, model):
    odd = copy(model)
    odd.classes_ = np.array(["=1+1", '"owl"', '12" drum', "a;b,c", "-", "ünï"])
    scan = scan_recordings(odd, "season", "out", format=format)
    assert {event.label for events in scan.events.values() for event in events} == set(odd.classes_)
    assert_reads_back("out", scan.events)
    if format == "raven":
        assert "\t'=1+1\t" in "".join(file.read_text() for file in Path("out").rglob("*.txt"))


def test_corrected_annotations_are_replaced_only_on_request(model, expected):
    scan_recordings(model, "season", format="audacity")
    (track := Path("season/b/night.txt")).write_text("1\t2\tmine\n")
    scan = scan_recordings(model, "season", format="audacity")
    assert (list(scan.problems), track.read_text()) == ([NAMES[2]], "1\t2\tmine\n")
    scan = scan_recordings(model, "season", format="audacity", overwrite=True)
    assert (scan.problems, scan.n_resumed) == ({}, 4)
    assert_reads_back("season", expected)


def test_another_sites_recording_of_the_same_name_keeps_its_track(model):
    scan_recordings(model, "season/b", "out", format="raven")
    scan = scan_recordings(model, "season/a", "out", format="raven", overwrite=True)
    assert "is another recording" in scan.problems[NAMES[1]]
    assert Path("out/night.wav").samefile(NAMES[2])


def test_links_from_an_earlier_scan_are_not_scanned_twice(model):
    scan_recordings(model, "season", "out", format="raven")
    assert list(scan_recordings(model, ".").events) == NAMES
    assert len(scan_recordings(model, "out").events) == 4


def test_classes_can_be_left_out(model, expected):
    first, second = expected[NAMES[0]]
    for options in ({"exclude": [first.label]}, {"min_score": {first.label: 1}}):
        assert scan_recordings(model, NAMES[0], **options).events == {NAMES[0]: [second]}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"exclude": ["yeti"]}, "no class 'yeti'. It has: friction_0"),
        ({"min_score": 2}, "min_score"),
        ({"format": "xml"}, "format must be"),
        ({"output": NAMES[1]}, "one of the inputs"),
        ({"output": NAMES[1], "format": "raven"}, "give a folder"),
    ],
)
def test_bad_options_fail_before_the_scan(model, options, message):
    with pytest.raises(ValueError, match=message):
        scan_recordings(model, "season", **options)


@pytest.mark.parametrize("format", ["csv", "raven"])
def test_an_interrupted_scan_is_resumed(format, interrupted, model, expected):
    interrupted("out", format=format)
    assert (
        len(list(Path().glob("out/*/*.txt"))) == 2
        if format == "raven"
        else not Path("out").exists()
    )
    assert list(scan_recordings(model, "saeson", "out", format=format).problems) == ["saeson"]
    scan = scan_recordings(model, "season", "out", format=format)
    assert (scan.n_resumed, scan.events) == (2, expected)
    assert_reads_back("out", expected)


def test_an_interrupted_scan_has_printed_its_finished_recordings(interrupted):
    interrupted(table := io.StringIO())
    names = [line.split(",")[0] for line in table.getvalue().splitlines()]
    assert names == ["file", NAMES[0], NAMES[0], NAMES[1], NAMES[1]]


def test_nothing_stale_is_resumed(interrupted, model, events, expected):
    other = SoundEventClassifier().fit(events[0][::4], events[1][::4])
    changes = [{"min_score": 0.6}, {"exclude": ["ring_0"]}, {"threshold_db": 6}, {"model": other}]
    for change in changes:
        interrupted("out.csv")
        assert (
            scan_recordings(**{"model": model} | change, paths="season", output="out.csv").n_resumed
            == 0
        )
    interrupted("out.csv")
    shutil.copy(NAMES[2], NAMES[1])
    scan = scan_recordings(model, "season", "out.csv")
    assert (scan.n_resumed, scan.events[NAMES[1]]) == (1, expected[NAMES[2]])


@pytest.mark.filterwarnings("error")
def test_an_interruption_while_a_result_is_saved_is_quiet(model, monkeypatch):
    monkeypatch.setattr(Checkpoint, "keep", Mock(side_effect=[None, KeyboardInterrupt]))
    with pytest.raises(KeyboardInterrupt):
        scan_recordings(model, "season", "out.csv", n_jobs=2)
    assert not Path("out.csv").exists()


def test_an_interruption_stops_the_other_threads(model, monkeypatch):
    soundfile.write("long.wav", np.zeros(5 * 10**6), 16000)
    started, stopped = threading.Event(), threading.Event()

    def events(self, blocks, rate):
        try:
            for block in blocks:
                if len(block) == 48000:  # The short recording.
                    started.wait(30)
                    raise KeyboardInterrupt
                started.set()
                time.sleep(0.1)
        except InterruptedError:
            stopped.set()
        return []

    monkeypatch.setattr(Search, "events", events)
    with pytest.raises(KeyboardInterrupt):
        scan_recordings(model, ["long.wav", NAMES[3]], n_jobs=2)
    assert stopped.is_set()


@pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")
def test_a_killed_scan_leaves_the_old_table_and_is_resumed(model):
    model.save("model.skser")
    for index in range(60):
        shutil.copy(NAMES[1], f"season/{index}.wav")
    (table := Path("out.csv")).write_text("old")
    command = [sys.executable, "-m", "skser", "detect", "model.skser", "season", "-o", table]
    with subprocess.Popen([*command, "--jobs", "1"]) as process:
        while process.poll() is None and not any(Path().glob("*/*.scanned")):
            time.sleep(0.002)
        process.kill()
    assert (process.returncode, table.read_text()) == (-signal.SIGKILL, "old")
    scan = scan_recordings(load_model("model.skser"), "season", table)
    assert 0 < scan.n_resumed < len(scan.events) == 64
    assert_reads_back(table, scan.events)
    assert sorted(path.name for path in Path().iterdir()) == ["model.skser", "out.csv", "season"]
