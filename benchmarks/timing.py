"""Timing on a chosen number of cores, with peak memory. Linux only."""

import os
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from threadpoolctl import threadpool_limits

from benchmarks.common import header, row

Job = Callable[[], Any]

_ALL_CORES = sorted(os.sched_getaffinity(0))
_MIN_ROUNDS, _SECONDS_PER_JOB, _SECONDS_PER_TURN = 4, 0.6, 0.04
_MEASURE_CHILD = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


@contextmanager
def cores(count: int) -> Iterator[None]:
    os.sched_setaffinity(0, _ALL_CORES[:count])
    try:
        with threadpool_limits(count):
            yield
    finally:
        os.sched_setaffinity(0, _ALL_CORES)


class Timing(NamedTuple):
    seconds: float
    megabytes: int


class Rival(NamedTuple):
    """A peer's job. One that takes clips one by one can do a part of them, and be scaled up."""

    name: str
    job: Job
    scale: float = 1


def race(*jobs: Job) -> list[Timing]:
    """Each job's fastest run, and the most that it raised memory.

    The jobs take turns, so that a slow spell of the machine does not fall on one alone. The first
    round also warms them up.
    """
    times, rises = [[] for _ in jobs], [0] * len(jobs)
    n_rounds, end = 0, time.perf_counter() + _SECONDS_PER_JOB * len(jobs)
    while n_rounds < _MIN_ROUNDS or time.perf_counter() < end:
        n_rounds += 1
        for index, job in enumerate(jobs):
            before = _status_megabytes("VmRSS")
            Path("/proc/self/clear_refs").write_text("5")
            times[index] += _turn(job)
            rises[index] = max(rises[index], _status_megabytes("VmHWM") - before)
    return [Timing(min(runs), rise) for runs, rise in zip(times, rises, strict=True)]


def compare(cases: dict[str, Job], peer: Rival | None = None) -> None:
    """Print a row for each case: its time, its ratio to the peer's, and the memory it added."""
    timings = race(*cases.values(), *([peer.job] if peer else []))
    theirs = (peer.name, timings.pop().seconds * peer.scale) if peer else ()
    for case, timing in zip(cases, timings, strict=True):
        report(case, timing, *theirs)


def start_table(memory: str = "Added MB") -> None:
    header("Case", "skser (ms)", "Peer", "Peer (ms)", "Times as fast", memory)


def report(case: str, ours: Timing, peer_name: str = "", peer: float = 0) -> None:
    peer_cells = (peer_name, milliseconds(peer), peer / ours.seconds) if peer else ("", "", "")
    row(case, milliseconds(ours.seconds), *peer_cells, ours.megabytes)


def race_python(*commands: Sequence[Any], rounds: int = 5) -> list[Timing]:
    """The fastest of each command's runs, taken in turns."""
    runs = [[run_python(*arguments) for arguments in commands] for _ in range(rounds)]
    return [min(timings) for timings in zip(*runs, strict=True)]


def run_python(*arguments: Any, **environment: str) -> Timing:
    """The seconds and peak megabytes of a new Python process."""
    # A small process in between starts it: a child's peak is never below its parent's size.
    command = [sys.executable, "-S", "-c", _MEASURE_CHILD, sys.executable, *map(str, arguments)]
    seconds, kilobytes = subprocess.check_output(command, env=os.environ | environment).split()
    return Timing(float(seconds), int(kilobytes) // 1024)


def milliseconds(value: float) -> str:
    return f"{1000 * value:.0f}" if value > 0.1 else f"{1000 * value:.3g}"


def _turn(job: Job) -> list[float]:
    times: list[float] = []
    while sum(times) < _SECONDS_PER_TURN:
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return times


def _status_megabytes(name: str) -> int:
    return int(re.findall(rf"{name}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) // 1024
