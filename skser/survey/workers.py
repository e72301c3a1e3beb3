"""Scanning files on threads, or on whichever joblib backend is active."""

import math
import threading
import time
from collections.abc import Generator, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs
from joblib.parallel import get_active_backend

from skser.audio.damage import DamagedRecording
from skser.audio.reading import Recording
from skser.datasets.files import as_source
from skser.detection.stream import Event
from skser.parallel import in_batches, progress, single_threaded_blas
from skser.survey.search import Search

_ONSET = attrgetter("onset")
_FILES_PER_JOB = 8  # In each round, on a backend that gives its results only at the end.


class Scanned(NamedTuple):
    """One recording's events and rate. A damaged one has a problem too, and a bad one only that."""

    file: Path
    events: list[Event] | None
    sample_rate: float = 0
    problem: str | None = None


@dataclass
class _Job:
    search: Search
    raw_rate: float | None
    folder: Path  # Other processes may have another working folder.
    is_cancelled: bool = False
    busy_threads: set[int] = field(default_factory=set)  # In this process.

    def stop(self) -> None:
        """joblib leaves its threads running, and one in compiled code can abort Python's exit."""
        self.is_cancelled = True
        while self.busy_threads - {threading.get_ident()}:
            time.sleep(0.005)


def scan_files(
    search: Search, files: Sequence[Path], raw_rate: float | None, n_jobs: int | None
) -> Generator[Scanned, None, None]:
    """Each file's result, as soon as it is finished."""
    job = _Job(search, raw_rate, Path.cwd())
    if len(files) < 2:
        yield from (_scan(job, file) for file in files)
        return
    try:
        with single_threaded_blas():
            yield from progress(_in_parallel(job, files, n_jobs), len(files), "recording")
    finally:
        job.stop()


def _in_parallel(job: _Job, files: Sequence[Path], n_jobs: int | None) -> Iterator[Scanned]:
    if not get_active_backend(prefer="threads")[0].supports_return_generator:
        for part in in_batches(files, _FILES_PER_JOB * effective_n_jobs(n_jobs)):
            yield from Parallel(n_jobs)(delayed(_scan)(job, file) for file in part)
        return
    run = Parallel(n_jobs, prefer="threads", return_as="generator_unordered")
    results = run(delayed(_scan)(job, file) for file in files)
    try:
        while scanned := next(results, None):
            yield scanned
    finally:
        with suppress(InterruptedError):  # If it were closed, joblib would warn of wasted work.
            results.throw(InterruptedError())


def _scan(job: _Job, file: Path) -> Scanned:
    name = f"The recording ({file})"
    events: list[Event] = []
    job.busy_threads.add(threading.get_ident())
    try:
        if job.is_cancelled:
            return Scanned(file, None)
        recording = Recording(as_source(job.folder / file, job.raw_rate), name)
        with single_threaded_blas():
            for event in job.search.events(_blocks(recording, job), recording.rate):
                events.append(event)
    except DamagedRecording as damage:
        return Scanned(file, sorted(events, key=_ONSET), recording.rate, str(damage))
    except Exception as error:  # Whatever one file does to a decoder, the others go on.
        problem = str(error) if name in str(error) else f"{name} cannot be scanned: {error}"
        return Scanned(file, None, problem=problem)
    finally:
        job.busy_threads.discard(threading.get_ident())
    return Scanned(file, sorted(events, key=_ONSET), recording.rate)


def _blocks(recording: Recording, job: _Job) -> Iterator[np.ndarray]:
    minutes = progress(count(1), math.ceil(recording.seconds / 60), "minute")
    n_samples = n_minutes = 0
    for samples in recording.read():
        if job.is_cancelled:
            raise InterruptedError("the scan was stopped")
        n_samples += len(samples)
        while n_minutes * 60 * recording.rate < n_samples:
            n_minutes = next(minutes)
        yield samples
