"""Running one function over many items, on threads or on whichever joblib backend is active."""

from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, partial
from time import perf_counter
from typing import Any

from joblib import Parallel, cpu_count, delayed, effective_n_jobs
from joblib.parallel import ThreadingBackend, get_active_backend
from threadpoolctl import ThreadpoolController
from tqdm import tqdm

_CHUNKS_PER_JOB = 8
_MAX_CHUNK = 64
_MANY_ITEMS = 32
_QUICK_SECONDS, _SLACK_SECONDS = 2e-4, 5e-4
_show_progress: ContextVar[bool] = ContextVar("show_progress", default=False)


def parallel_map(
    function: Callable[[Any], Any],
    items: Sequence[Any],
    n_jobs: int | None,
    unit: str = "clip",
    local: bool = False,
    uses_blas: bool = True,
) -> Iterator[Any]:
    """Yield `function(item)` in order. Workers get slices of `items`, never all of them.

    `local` work shares too much data to leave this process, whatever the backend. Many quick items
    stay on this thread. Unless `uses_blas` is false, BLAS is held to one thread meanwhile.
    """
    n_jobs = effective_n_jobs(n_jobs) if len(items) > 1 else 1
    results = _results(function, items, n_jobs, local)
    return progress(_on_one_blas_thread(results) if uses_blas else results, len(items), unit)


def in_batches(items: Any, size: int) -> list[Any]:
    """Consecutive slices of at most `size` items."""
    return [items[start : start + size] for start in range(0, len(items), size)]


def progress(items: Iterator[Any], total: int, unit: str) -> Iterator[Any]:
    """Pass `items` on, with a progress bar inside `progress_bars()` on a terminal."""
    if not _show_progress.get():
        return items
    return iter(tqdm(items, total=total, unit=unit, leave=False, disable=None, delay=0.3))


@contextmanager
def progress_bars() -> Iterator[None]:
    token = _show_progress.set(True)
    try:
        yield
    finally:
        _show_progress.reset(token)


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """BLAS threads fight ours for the cores, even just after a call, and change its rounding."""
    # Unlike `limit`, this leaves alone a pool that another thread has limited and will restore.
    threaded = [(pool, count) for pool in _blas_pools() if (count := pool.num_threads) != 1]
    for pool, _ in threaded:
        pool.set_num_threads(1)
    try:
        yield
    finally:
        for pool, count in threaded:
            pool.set_num_threads(count)


def _on_one_blas_thread(results: Iterator[Any]) -> Iterator[Any]:
    with single_threaded_blas():
        yield from results


def _results(
    function: Callable[[Any], Any], items: Sequence[Any], n_jobs: int, local: bool
) -> Iterator[Any]:
    if n_jobs == 1:
        yield from map(function, items)
        return
    on_threads = local or isinstance(get_active_backend(prefer="threads")[0], ThreadingBackend)
    if on_threads and len(items) >= _MANY_ITEMS:
        items = yield from _while_quick(function, items)
    size = 1 if local else min(_MAX_CHUNK, max(1, len(items) // (_CHUNKS_PER_JOB * n_jobs)))
    chunks = in_batches(items, size)
    if on_threads:
        # joblib polls its threads, which adds about 10 ms to each call.
        with ThreadPoolExecutor(min(n_jobs, cpu_count()) if local else n_jobs) as pool:
            for results in pool.map(partial(_apply, function), chunks):
                yield from results
    else:
        tasks = (delayed(_apply)(function, chunk) for chunk in chunks)
        for results in Parallel(n_jobs, return_as="generator")(tasks):
            yield from results


def _while_quick(
    function: Callable[[Any], Any], items: Sequence[Any]
) -> Generator[Any, None, Sequence[Any]]:
    """Yield results until the items prove slow, and return the rest.

    Quick items mostly hold the GIL, and threads would take longer over them.
    """
    spare = _SLACK_SECONDS
    for index, item in enumerate(items):
        if spare < 0:
            return items[index:]
        start = perf_counter()
        result = function(item)
        spare += _QUICK_SECONDS - (perf_counter() - start)
        yield result
    return []


def _apply(function: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
    return [function(item) for item in items]


@cache
def _blas_pools() -> list[Any]:
    return ThreadpoolController().select(user_api="blas").lib_controllers
