"""Times detection and the survey's tools: `python -m benchmarks.survey [PART ...]` (Linux only).

Only `peer` needs the real recordings, and PyTorch.
"""

import time
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import av
import numpy as np
import soundfile
import soxr

import skser
from benchmarks.common import RATE, header, real_set, row, run_parts
from benchmarks.conditions import SCENES, site
from benchmarks.detection import scene_row
from benchmarks.inputs import NOISE, SCRATCH
from benchmarks.timing import cores, race, run_python
from skser.datasets import load_recordings, make_scene, make_sound_events

FOLDER = Path(SCRATCH.name)
_MOST_EVENTS = 100_000


def seconds(job: Callable[[], Any]) -> float:
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


@cache
def model() -> skser.SoundEventDetector:
    fitted = skser.SoundEventDetector().fit(*make_sound_events(10, 20, random_state=77), NOISE)
    fitted.save(FOLDER / "model.skser")
    return fitted


@cache
def minute(rate: int) -> np.ndarray:
    """An event every 2.5 s, in babble."""
    scene, _ = make_scene(*make_sound_events(10, 3, random_state=77), NOISE)
    return soxr.resample(scene.samples[: 60 * RATE], RATE, rate) * 0.9


@cache
def recording(n_minutes: int, suffix: str, rate: int = 44100) -> str:
    path = FOLDER / f"{n_minutes}-{rate}{suffix}"
    if suffix == ".m4a":
        with av.open(path, "w") as file:
            stream = file.add_stream("aac", rate, layout="mono")
            frame = av.AudioFrame.from_ndarray(
                np.tile(minute(rate), n_minutes)[None], "fltp", "mono"
            )
            frame.sample_rate = rate
            file.mux(stream.encode(frame) + stream.encode(None))
    else:
        with soundfile.SoundFile(path, "w", rate, 1) as file:
            for _ in range(n_minutes):
                file.write(minute(rate))
    return str(path)


def folder_of(count: int) -> Path:
    """Recordings of 10 s."""
    (folder := FOLDER / f"{count} recordings").mkdir()
    for index in range(count):
        soundfile.write(folder / f"{index}.wav", minute(44100).reshape(6, -1)[index % 6], 44100)
    return folder


def in_blocks(samples: np.ndarray, rate: int) -> None:
    stream = model().stream(rate)
    for block in samples.reshape(-1, rate // 100):
        stream.push(block)
    stream.close()


def detection() -> None:
    """From Python, on one core."""
    skser.detect_events(model(), recording(1, ".flac"))
    header("One core, decoding included", "Times real time")
    cases = {
        f"44.1 kHz `{s}`": partial(skser.detect_events, model(), recording(5, s))
        for s in (".wav", ".flac", ".m4a")
    }
    cases["A 48 kHz stream in 10 ms blocks"] = partial(in_blocks, np.tile(minute(48000), 5), 48000)
    with cores(1):
        for label, job in cases.items():
            row(label, round(300 / min(seconds(job), seconds(job))))


def commands() -> None:
    """Whole processes, on two cores."""
    model()
    header("`skser detect`", "Seconds", "Peak MB")
    cases = {f"{n} recordings of 10 s": partial(folder_of, n) for n in (100, 1000)}
    cases |= {f"{n} h of 16 kHz WAV": partial(recording, 60 * n, ".wav", RATE) for n in (1, 10)}
    for label, make in cases.items():
        row(
            label,
            *run_python(
                "-m", "skser", "detect", FOLDER / "model.skser", make(), "-o", FOLDER / "o.csv"
            ),
        )


def repeated(job: Callable[[], Any], turns: int) -> None:
    for _ in range(turns):
        job()


def annotations(count: int) -> tuple[float, float]:
    """The seconds to load and to score a table of that many events."""
    path, table = recording(1, ".flac"), FOLDER / f"{count}.csv"
    rows = [
        f"{path},{59 * i / count:.4f},{59 * i / count + 0.5:.4f},c{i % 200}" for i in range(count)
    ]
    table.write_text("\n".join(["file,onset,offset,label", *rows]))
    events = load_recordings(table).target[0]
    jobs = partial(load_recordings, table), partial(skser.score_events, events, events)
    # A small table is timed over as many events in all, so that it pays its share of collections.
    turns = _MOST_EVENTS // count
    loading, scoring = race(*(partial(repeated, job, turns) for job in jobs))
    return loading.seconds / turns, scoring.seconds / turns


def growth() -> None:
    header("Seconds", "Small", "Ten times that")
    loading, scoring = zip(*map(annotations, (_MOST_EVENTS // 10, _MOST_EVENTS)), strict=True)
    row("`load_recordings`, 10,000 events", *(f"{value:.3f}" for value in loading))
    row("`score_events`, 10,000 events", *(f"{value:.3f}" for value in scoring))
    sets = [make_sound_events(n, 10, random_state=77) for n in (20, 200)]
    for kind in (skser.SoundEventClassifier, skser.SoundEventDetector):
        fitted = [kind(), kind()]
        times = [seconds(partial(each.fit, *data)) for each, data in zip(fitted, sets, strict=True)]
        row(f"`{kind.__name__}.fit`, 20 classes of 10 clips", *times)
    with cores(1):
        times = [
            seconds(partial(skser.detect_events, each, recording(5, ".wav"))) for each in fitted
        ]
    row("Detecting those 20 classes in 5 minutes, one core", *(f"{value:.2f}" for value in times))


def peer() -> None:
    """The first fold of `office`, with two cores to train and one to detect."""
    import torch

    from benchmarks.convolutional import ConvolutionalDetector

    data, path = real_set("office"), recording(5, ".flac")
    train = data.folds != data.folds.min()
    ours, theirs = skser.SoundEventDetector(), ConvolutionalDetector()
    skser.SoundEventDetector(n_scenes=5).fit(data.data[:40], data.target[:40])  # Compiles.
    cases = {
        "`SoundEventDetector`": (ours, partial(skser.detect_events, ours)),
        "Convolutional peer": (theirs, theirs.detect),
    }
    header("Speed", "Seconds to train", "Times real time")
    for label, (each, detect) in cases.items():
        training = seconds(partial(each.fit, data.data[train], data.target[train], site().heard))
        torch.set_num_threads(1)
        with cores(1):
            row(label, training, round(300 / min(seconds(partial(detect, path)) for _ in range(3))))
        torch.set_num_threads(2)
    header("F1", *SCENES, "Mean", "Calibration error")
    for label, (_, detect) in cases.items():
        scene_row(label, "office", [detect])


if __name__ == "__main__":
    run_parts(detection, commands, growth, peer)
