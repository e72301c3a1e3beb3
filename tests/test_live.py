"""`skser detect` on standard input and named pipes."""

import io
import os
import signal
import subprocess
import sys
import threading
import time

import pytest
import soundfile
from programs import program

from skser.cli import main
from skser.datasets import make_scene
from skser.survey.search import Search

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs signals and named pipes")


@pytest.fixture(scope="module")
def setup(tmp_path_factory, model, events):
    """A saved model, a recording whose last event is just before its end, and its lines of CSV."""
    folder = tmp_path_factory.mktemp("live")
    saved, recording, table = (folder / name for name in ("m.skser", "scene.wav", "scene.csv"))
    model.save(saved)
    scene, _ = make_scene(events[0][::2], events[1][::2], snr_db=20)
    soundfile.write(recording, scene.samples[:-24000], 16000)
    assert main(["detect", str(saved), str(recording), "-o", str(table)]) == 0
    lines = table.read_text().splitlines(keepends=True)
    assert len(lines) > 20
    return str(saved), recording, lines


def test_a_sox_pipe_gives_events_at_once_and_ctrl_c_gives_the_rest(setup):
    saved, recording, lines = setup
    command = [sys.executable, "-m", "skser", "detect", saved, "-"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    buffered = os.environ | {"PYTHONUNBUFFERED": ""}
    # A runner in the background ignores Ctrl-C, and would pass that on.
    old_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    with subprocess.Popen(command, **pipes, text=True, env=buffered) as process:
        signal.signal(signal.SIGINT, old_handler)
        (watchdog := threading.Timer(90, process.kill)).start()
        try:
            subprocess.run(
                [program("sox"), recording, "-t", "wav", "-"], stdout=process.stdin, check=True
            )
            early = [process.stdout.readline() for _ in range(2)]  # The pipe is still open.
            assert early == lines[:2]
            while unread_bytes(process.stdin) and process.poll() is None:
                time.sleep(0.01)
            time.sleep(0.1)
            process.send_signal(signal.SIGINT)
            assert process.stdout.readlines() == lines[2:]
            assert (process.wait(), process.stderr.read()) == (130, "")
        finally:
            watchdog.cancel()


def unread_bytes(pipe):
    import fcntl
    import termios

    return int.from_bytes(fcntl.ioctl(pipe, termios.FIONREAD, bytes(4)), sys.byteorder)


def test_a_named_pipe_of_raw_samples(setup, tmp_path, capsys):
    saved, recording, lines = setup
    os.mkfifo(pipe := tmp_path / "microphone")
    with subprocess.Popen([program("sox"), recording, "-t", "raw", pipe]):
        assert main(["detect", saved, str(pipe), "--raw-rate", "16000"]) == 0
    assert capsys.readouterr() == ("".join(lines), "")


def test_ctrl_c_in_the_middle_of_a_block_loses_nothing(setup, tmp_path, monkeypatch):
    saved, recording, lines = setup
    source, real = io.BytesIO(recording.read_bytes()), Search.events

    def interrupting(blocks):
        for block in blocks:
            if source.tell() == len(source.getvalue()):
                signal.raise_signal(signal.SIGINT)  # As if the detector had only begun this block.
            yield block

    monkeypatch.setattr(Search, "events", lambda self, b, rate: real(self, interrupting(b), rate))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(source))
    old_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    assert main(["detect", saved, "-", "-o", str(tmp_path / "events.csv")]) == 130
    assert signal.signal(signal.SIGINT, old_handler) is signal.default_int_handler
    assert (tmp_path / "events.csv").read_text() == "".join(lines)


@pytest.mark.parametrize(
    ("content", "more", "message"),
    [
        (b"", [], "ended before any audio"),
        (bytes(99), [], "--raw-rate"),
        (b"", ["a"], "only input"),
    ],
)
def test_bad_pipes_are_explained(content, more, message, setup, monkeypatch, capsys):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    assert main(["detect", setup[0], "-", *more]) == 1
    assert message in capsys.readouterr().err
