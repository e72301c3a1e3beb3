"""Timing on a chosen number of cores, with peak memory. Linux only."""

import os
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from benchmarks.common import header, row

_ALL_CORES = sorted(os.sched_getaffinity(0))
_PEAK_OF_CHILD = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


@contextmanager
def cores(count: int) -> Iterator[None]:
    os.sched_setaffinity(0, _ALL_CORES[:count])
    try:
        with threadpool_limits(count):
            yield
    finally:
        os.sched_setaffinity(0, _ALL_CORES)


def seconds(job: Callable[[], Any], budget: float = 0.4) -> float:
    """The fastest of as many runs as fit the budget, and of at least two unless one takes 10 s."""
    times: list[float] = []
    while sum(times) < budget or (len(times) < 2 and sum(times) < 10):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return min(times)


def compare(
    case: str, ours: Callable[[], Any], peer_name: str = "", peer_seconds: float = 0
) -> float:
    """Print a row with our time, its ratio to the peer's, and how far the job raised memory."""
    before = _status_megabytes("VmRSS")
    Path("/proc/self/clear_refs").write_text("5")
    ours_seconds = seconds(ours)
    report(case, ours_seconds, peer_name, peer_seconds, max(0, _status_megabytes("VmHWM") - before))
    return ours_seconds


def start_table(memory: str = "Added MB") -> None:
    header("Case", "skser (ms)", "Peer", "Peer (ms)", "Times as fast", memory)


def report(case: str, ours: float, peer_name: str, peer: float, megabytes: int) -> None:
    peer_cells = (peer_name, _milliseconds(peer), peer / ours) if peer else ("", "", "")
    row(case, _milliseconds(ours), *peer_cells, megabytes)


def run_python(*arguments: Any, **environment: str) -> tuple[float, int]:
    """The seconds and peak megabytes of a new Python process."""
    # A small process in between starts it: a child's peak is never below its parent's size.
    command = [sys.executable, "-S", "-c", _PEAK_OF_CHILD, sys.executable, *map(str, arguments)]
    start = time.perf_counter()
    kilobytes = subprocess.check_output(command, env=os.environ | environment)
    return time.perf_counter() - start, int(kilobytes) // 1024


def _milliseconds(value: float) -> str:
    return f"{1000 * value:.0f}" if value > 0.1 else f"{1000 * value:.3g}"


def _status_megabytes(name: str) -> int:
    return int(re.findall(rf"{name}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) // 1024
