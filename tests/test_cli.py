import csv
import gc
import io
import os
import re
import shutil
import subprocess
import sys
from copy import copy
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import soundfile
from sklearn.base import BaseEstimator
from tqdm import tqdm

import skser
from skser import parallel
from skser.cli import main
from skser.cli.arguments import METHODS
from skser.datasets import make_noise, make_scene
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


@pytest.fixture
def trainings(monkeypatch, model):
    """Puts a quick stand-in in the detector's place, and lists what each is given."""
    calls = []

    class StandIn(BaseEstimator):
        def __init__(self, sample_rate=None, n_jobs=None):
            self.sample_rate, self.n_jobs = sample_rate, n_jobs

        def fit(self, X, y, noise=None):
            calls.append((self.sample_rate, list(X), list(y), noise))
            return copy(model)

    for command in ("train", "evaluate"):
        monkeypatch.setattr(f"skser.cli.commands.{command}.SoundEventDetector", StandIn)
    return calls


@pytest.fixture(scope="module")
def annotated(tmp_path_factory, events):
    """Four recordings, each with two impacts, two rings and a label track."""
    folder = tmp_path_factory.mktemp("annotated")
    for take in range(4):
        clips, labels = events[0][take:16:4], events[1][take:16:4]
        scene, truth = make_scene(clips, labels, snr_db=20, random_state=take)
        soundfile.write(folder / f"{take}.flac", scene.samples, 16000)
        (folder / f"{take}.txt").write_text("".join("{}\t{}\t{}\n".format(*e) for e in truth))
    return folder


def overall_f1(out):
    (line,) = (line for line in out.splitlines() if line.startswith("(all)"))
    return float(line.split()[5])


def test_evaluate_without_arguments_does_both_jobs_on_synthetic_sounds(run, tmp_path):
    status, out, _ = run("evaluate", "--report", tmp_path / "report.html")
    assert status == 0
    assert overall_f1(out) > 0.8
    headings = re.findall("<h2>(.*?)</h2>", (tmp_path / "report.html").read_text("utf-8"))
    assert headings == ["Finding events", "Labelling clips"]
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


def test_train_takes_folders_of_noise_and_leaves_the_rate_open(
    run, trainings, clip_folder, tmp_path
):
    noises = sorted(map(str, (clip_folder / "ring_0").iterdir()))
    options = "-o", tmp_path / "m", "--noise", noises[0], clip_folder / "ring_0"
    assert "48 clips in 6 classes" in run("train", clip_folder, *options)[1]
    ((rate, X, _, noise),) = trainings
    assert (rate, len(X), noise) == (None, 48, [noises[0], *noises])
    assert "has no audio files" in run("train", clip_folder, *options, tmp_path)[2]


def test_predict_leaves_the_label_of_background_empty(run, saved, babble, tmp_path, monkeypatch):
    soundfile.write(clip := tmp_path / "clip.wav", babble[:16000], 16000)
    soundfile.write(site := tmp_path / "site.wav", babble[16000:], 16000)
    assert rows(run("predict", saved, clip)[1])[0]["label"] == ""
    closest = skser.load_model(saved).predict([clip])[0]
    assert rows(run("predict", saved, clip, "--closed-set")[1])[0]["label"] == closest
    heard, real = [], skser.SoundEventClassifier.assess
    monkeypatch.setattr(
        skser.SoundEventClassifier, "assess", lambda *args: (heard.append(args[2]), real(*args))[1]
    )
    assert rows(run("predict", saved, clip, "--noise", site)[1])[0]["label"] == ""
    assert np.corrcoef(heard[0].samples, babble[16000:])[0, 1] > 0.999


def test_predict_labels_a_folder(run, saved, clip_folder):
    status, out, err = run("predict", saved, clip_folder, "--jobs", 2)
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


def test_train_on_recordings_then_score_the_model(run, annotated, clip_folder, tmp_path):
    assert (
        "16 events of 2 classes in 4 recordings" in run("train", annotated, "-o", tmp_path / "m")[1]
    )
    assert isinstance(skser.load_model(tmp_path / "m"), skser.SoundEventDetector)
    status, out, _ = run("evaluate", annotated, "--model", tmp_path / "m")
    assert (status, overall_f1(out)) == (0, 1)
    out = run("predict", tmp_path / "m", clip_folder / "ring_0", "--closed-set")[1]
    assert [row["label"] for row in rows(out)] == ["ring_0"] * 8
    for name in ("0.txt", "0.flac"):
        assert "one of the inputs" in run("train", annotated, "-o", annotated / name)[2]


def test_evaluate_cross_validates_by_recording(run, trainings, annotated, tmp_path):
    table, details, page = (tmp_path / name for name in ("t.csv", "d.csv", "r.html"))
    status, out, _ = run(
        "evaluate", annotated, "--csv", table, "--details", details, "--report", page
    )
    assert (status, overall_f1(out)) == (0, 1)
    assert [(len(X), len(y[0])) for _, X, y, _ in trainings] == [(3, 4)] * 4
    figures = [(row["class"], row["true"], row["f1"]) for row in rows(table.read_text())]
    assert figures == [
        ("impact_0", "8", "1.0000"),
        ("ring_0", "8", "1.0000"),
        ("(all)", "16", "1.0000"),
    ]
    assert [row["outcome"] for row in rows(details.read_text())] == ["right"] * 16
    assert "16 annotated, 16 found, 16 right" in page.read_text("utf-8")


def test_evaluate_can_take_annotated_events_as_clips(run, annotated):
    status, out, _ = run("evaluate", annotated, "--folds", 2, "--snr", 20)
    assert (status, out.split()[-1]) == (0, "100.0")
    assert "keeping each recording" in out


def test_evaluate_scores_a_saved_model_on_clips(run, saved, clip_folder, tmp_path):
    shutil.copytree(clip_folder / "ring_0", tmp_path / "clips" / "ring_0")
    slip = shutil.copy(clip_folder / "impact_0" / "00.wav", tmp_path / "clips" / "ring_0")
    details = tmp_path / "details.csv"
    status, out, _ = run("evaluate", tmp_path / "clips", "--model", saved, "--details", details)
    assert (status, out.splitlines()[-1].split()[:2]) == (0, ["model.skser", "88.9"])
    wrong = [row for row in rows(details.read_text()) if row["label"] != row["predicted"]]
    assert [(row["file"], row["predicted"]) for row in wrong] == [(str(slip), "impact_0")]


def test_detect_scans_folders(run, saved, annotated, tmp_path):
    status, out, err = run("detect", saved, annotated, "gone.wav", "--exclude", "ring_0")
    assert (status, out.splitlines()[0]) == (1, "file,onset,offset,label,score")
    assert "gone.wav" in err
    assert [row["label"] for row in rows(out)] == ["impact_0"] * 8
    out = run("detect", saved, annotated, "--min-score", 1, "--min-score", "ring_0=0.5")[1]
    assert [row["label"] for row in rows(out)] == ["ring_0"] * 8
    status, _, err = run("detect", saved, annotated, "--format", "audacity")
    assert (status, err.count("is left as it is")) == (1, 4)
    for paths in ([annotated], [annotated / "0.flac"]):
        (folder := tmp_path / paths[0].stem).mkdir()
        assert run("detect", saved, *paths, "--format", "raven", "-o", folder) == (0, "", "")
        assert len(skser.datasets.load_recordings(folder).target[0]) == 4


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
        (("evaluate", "--model", saved), "needs DATA"),
        (("evaluate", clip_folder, "--model", saved, "--report", saved), "one of the inputs"),
        (("evaluate", clip_folder, "--csv", "same", "--details", "same"), "the same file"),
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
        assert main(["detect", str(saved), str(clip_folder / "ring_0")]) == 0
        assert [total in errors.getvalue() for total in ("/48", "/8 ")] == [on_terminal] * 2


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
