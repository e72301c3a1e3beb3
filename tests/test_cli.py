import csv
import gc
import io
import os
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import soundfile
from tqdm import tqdm

import skser
from skser import parallel
from skser.cli import main
from skser.cli.arguments import METHODS
from skser.datasets import make_noise
from skser.text import write_csv


@pytest.fixture
def run(capsys):
    def run(*args):
        status = main([str(arg) for arg in args])
        return status, *capsys.readouterr()

    return run


@pytest.fixture
def saved(model, tmp_path):
    model.save(tmp_path / "model.skser")
    return tmp_path / "model.skser"


def rows(text):
    return list(csv.DictReader(io.StringIO(text)))


def test_evaluate_without_arguments_says_synthetic(run):
    status, out, _ = run("evaluate")
    assert status == 0
    assert "classes, synthetic" in out
    assert out.splitlines()[-2].split()[2:] == ["clean", "20", "dB", "10", "dB", "0", "dB", "mean"]
    assert float(out.split()[-1]) > 95


def test_evaluate_compares_every_method(run, clip_folder, babble, tmp_path):
    noise, table, picture = (tmp_path / name for name in ("n.wav", "r.csv", "r.png"))
    soundfile.write(noise, babble, 16000)
    options = "--noise", noise, "--csv", table, "--plot", picture, "--folds", 2, "--snr", 0
    assert run("evaluate", clip_folder, *options, "--method", *METHODS)[0] == 0
    overall = {row["method"]: row for row in rows(table.read_text()) if row["class"] == "(all)"}
    assert list(overall) == list(METHODS)
    assert all(float(row["clean"]) > 50 for row in overall.values())
    assert float(overall["spd"]["SNR 0 dB"]) > float(overall["mfcc-svm"]["SNR 0 dB"]) + 20
    assert picture.read_bytes().startswith(b"\x89PNG")


def test_evaluate_honours_groups(run, clip_folder, tmp_path):
    lines = [f"{path},{path.parent.name},{path.parent.name}" for path in clip_folder.rglob("*.wav")]
    (tmp_path / "labels.csv").write_text("\n".join(["file,label,group", *lines]))
    status, _, err = run("evaluate", tmp_path)
    assert status == 1
    assert "all its clips are in one fold or group" in err


def test_train_then_predict(run, clip_folder, babble, tmp_path):
    soundfile.write(noise := tmp_path / "n.wav", babble, 16000)
    assert run("train", clip_folder, "-o", tmp_path / "m", "--noise", noise, noise)[0] == 0
    status, out, err = run("predict", tmp_path / "m", clip_folder, "--jobs", 2)
    assert (status, err, out.splitlines()[0]) == (0, "", "file,label,score")
    assert [row["label"] for row in rows(out)] == [
        p.parent.name for p in sorted(clip_folder.rglob("*.wav"))
    ]


def test_one_bad_file_does_not_lose_the_rest(run, saved, clip_folder, tmp_path):
    (tmp_path / "empty.wav").touch()
    status, out, err = run(
        "predict", saved, tmp_path / "empty.wav", clip_folder / "ring_0", "gone.wav"
    )
    assert (status, len(rows(out))) == (1, 8)
    first, second = err.splitlines()
    assert "empty.wav" in first
    assert "gone.wav" in second


def test_text_cannot_become_a_formula(run, events, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    skser.SoundEventClassifier().fit(events[0][:16], np.repeat(["=1+1", "x;@y"], 8)).save("m")
    for name, index in (("+a.wav", 0), ("b.wav", 8)):
        soundfile.write(name, events[0][index], 16000)
    lines = run("predict", "m", "+a.wav", "b.wav")[1].splitlines()
    assert lines[1].startswith("'+a.wav,'=1+1,")
    assert lines[2].startswith('"b.wav","x;@y",')


def test_detect_writes_csv_and_audacity_labels(run, saved, events, tmp_path):
    samples = make_noise("pink", 8).samples / 30
    samples[48000:][: len(events[0][9])] += events[0][9]
    soundfile.write(path := tmp_path / "long.flac", samples, 16000)
    (event,) = rows(run("detect", saved, path)[1])
    assert list(event) == ["onset", "offset", "label", "score"]
    assert (round(float(event["onset"])), event["label"]) == (3, "ring_0")
    run("detect", saved, path, "--format", "audacity", "-o", tmp_path / "track.txt")
    onset, _, label = (tmp_path / "track.txt").read_text().split("\t")
    assert (float(onset), label) == (float(event["onset"]), "ring_0\n")


@pytest.mark.parametrize("start", "\n\t\r\uff1d\uff0b\uff0d\uff20")
def test_every_start_of_a_formula_is_escaped(start):
    write_csv(text := io.StringIO(), ["label"], [[f"{start}1"]])
    assert rows(text.getvalue()) == [{"label": f"'{start}1"}]


def test_detect_writes_a_cut_off_recordings_events_and_then_fails(run, saved, events, tmp_path):
    samples = make_noise("pink", 8).samples / 30
    samples[48000:][: len(events[0][9])] += events[0][9]
    soundfile.write(path := tmp_path / "long.wav", samples, 16000)
    path.write_bytes(path.read_bytes()[:-2])
    status, out, err = run("detect", saved, path, "-o", tmp_path / "long.csv")
    assert (status, out, err.count("\n")) == (1, "", 1)
    assert "error: The recording" in err
    assert "long.wav) is cut off at 8.0 s" in err
    ((onset, _, label),) = skser.datasets.load_recordings(tmp_path).target[0]
    assert (round(onset), label) == (3, "ring_0")


def test_train_and_evaluate_take_annotated_recordings(run, events, tmp_path):
    for take in range(4):
        clips, labels = events[0][take:16:4], events[1][take:16:4]
        soundfile.write(tmp_path / f"{take}.flac", np.concatenate(clips) / 2, 16000)
        ends = np.cumsum([0, *map(len, clips)]) / 16000
        lines = [f"{ends[i]}\t{ends[i + 1]}\t{label}\n" for i, label in enumerate(labels)]
        (tmp_path / f"{take}.txt").write_text("".join(lines))
    status, out, _ = run("evaluate", tmp_path, "--folds", 2, "--snr", 20)
    assert (status, out.split()[-1]) == (0, "100.0")
    assert "keeping each recording" in out
    assert "16 clips in 2 classes" in run("train", tmp_path, "-o", tmp_path / "m")[1]
    assert list(skser.load_model(tmp_path / "m").predict(events[0][:16])) == list(events[1][:16])
    for name in ("0.txt", "0.flac"):
        assert "one of the inputs" in run("train", tmp_path, "-o", tmp_path / name)[2]


def test_a_mistyped_input_leaves_the_old_results(run, saved, tmp_path):
    (results := tmp_path / "results.csv").write_text("old")
    for command in ("predict", "detect"):
        assert run(command, saved, "gone.wav", "-o", results)[0] == 1
    assert results.read_text() == "old"


def test_an_unwritable_output_fails_before_anything_is_read(run):
    for args in (
        ("predict", "m", "x", "-o"),
        ("detect", "m", "x", "-o"),
        ("train", "x", "-o"),
        ("evaluate", "x", "--csv"),
    ):
        assert "folder that exists): 'no/such'" in run(*args, "no/such")[2]


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a POSIX shell and /dev/full")
@pytest.mark.parametrize(("redirection", "message"), [(">&-", "closed"), (">/dev/full", "space")])
def test_a_failing_standard_output_is_one_line(redirection, message, saved, clip_folder):
    command = [sys.executable, "-m", "skser", "predict", saved, clip_folder / "ring_0"]
    result = subprocess.run(
        ["sh", "-c", f'"$@" {redirection}', "sh", *command], capture_output=True, text=True
    )
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert message in result.stderr


def test_main_leaves_the_garbage_collector_alone(run, saved, clip_folder):
    before = gc.get_threshold(), gc.get_freeze_count()
    assert run("predict", saved, clip_folder / "ring_0")[0] == 0
    assert (gc.get_threshold(), gc.get_freeze_count()) == before


def test_errors_are_one_line_and_inputs_are_kept(run, saved, clip_folder):
    content = saved.read_bytes()
    for args, message in [
        (("predict", saved, clip_folder, "-o", saved), "one of the inputs"),
        (("train", clip_folder, "-o", "no/such/m"), "folder that exists"),
        (("predict", __file__, clip_folder), "not a skser model"),
        (("evaluate", clip_folder, "--folds", 9), "too few for 9 folds"),
        (("evaluate", "nowhere"), "no such folder"),
    ]:
        status, _, err = run(*args)
        assert (status, err.count("\n")) == (1, 1)
        assert message in err
    assert saved.read_bytes() == content


def test_a_raw_input_is_not_overwritten(run, tmp_path):
    (tmp_path / "a").mkdir()
    (raw := tmp_path / "a" / "0.raw").write_bytes(bytes(100))
    assert "one of the inputs" in run("train", tmp_path, "-o", raw, "--raw-rate", 16000)[2]


def test_progress_bars_show_only_on_a_terminal(saved, clip_folder, monkeypatch):
    monkeypatch.setattr(parallel, "tqdm", lambda *a, **options: tqdm(*a, **options | {"delay": 0}))
    for on_terminal in (True, False):
        monkeypatch.setattr(sys, "stderr", errors := io.StringIO())
        errors.isatty = partial(bool, on_terminal)
        assert main(["predict", str(saved), str(clip_folder)]) == 0
        assert ("/48" in errors.getvalue()) == on_terminal


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "skser", "evaluate", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--noise FILE" in result.stdout
    assert "skser.cli" in result.stderr
    assert "numpy" not in result.stderr


def test_runs_where_no_cache_can_be_written(tmp_path):
    # Files stand where the cache folders would go, which stops even root.
    package = Path(skser.__file__).parent
    copy = shutil.copytree(
        package, tmp_path / "skser", ignore=shutil.ignore_patterns("__pycache__")
    )
    for folder in [path.parent for path in copy.rglob("__init__.py")]:
        (folder / "__pycache__").touch()
    (home := tmp_path / "home").touch()
    environment = {
        **os.environ,
        "HOME": str(home),
        "XDG_CACHE_HOME": str(home),
        "NUMBA_CACHE_DIR": "",
    }
    script = """import skser
print(skser.__file__, skser.GammatoneSpectrogram().fit_transform([[0, 1]])[0].shape)"""
    output = subprocess.check_output(
        [sys.executable, "-c", script], cwd=tmp_path, env=environment, text=True
    )
    assert output.strip() == f"{copy / '__init__.py'} (50, 1)"
