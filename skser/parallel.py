"""Running one function over many items, on threads or on whichever joblib backend is active."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from functools import cache, partial
from typing import Any

from joblib import Parallel, cpu_count, delayed, effective_n_jobs
from joblib.parallel import ThreadingBackend, get_active_backend
from threadpoolctl import ThreadpoolController
from tqdm import tqdm

_CHUNKS_PER_JOB = 8
_MAX_CHUNK = 64
_show_progress: ContextVar[bool] = ContextVar("show_progress", default=False)


def parallel_map(
    function: Callable[[Any], Any],
    items: Sequence[Any],
    n_jobs: int | None,
    unit: str = "clip",
    local: bool = False,
) -> Iterator[Any]:
    """Yield `function(item)` in order. Workers get slices of `items`, never all of them.

    `local` work shares too much data to leave this process, and always runs on threads.
    """
    n_jobs = effective_n_jobs(n_jobs) if len(items) > 1 else 1
    return progress(_results(function, items, n_jobs, local), len(items), unit)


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


def single_threaded_blas() -> AbstractContextManager[Any]:
    """BLAS threads fight ours for the cores, even just after a call, and change its rounding."""
    return _blas_pools().limit(limits=1)


def _results(
    function: Callable[[Any], Any], items: Sequence[Any], n_jobs: int, local: bool
) -> Iterator[Any]:
    with single_threaded_blas():
        if n_jobs == 1:
            yield from map(function, items)
            return
        size = 1 if local else min(_MAX_CHUNK, max(1, len(items) // (_CHUNKS_PER_JOB * n_jobs)))
        chunks = (items[start : start + size] for start in range(0, len(items), size))
        if local or isinstance(get_active_backend(prefer="threads")[0], ThreadingBackend):
            # joblib polls its threads, which adds about 10 ms to each call.
            with ThreadPoolExecutor(min(n_jobs, cpu_count()) if local else n_jobs) as pool:
                for results in pool.map(partial(_apply, function), chunks):
                    yield from results
        else:
            tasks = (delayed(_apply)(function, chunk) for chunk in chunks)
            for results in Parallel(n_jobs, return_as="generator")(tasks):
                yield from results


def _apply(function: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
    return [function(item) for item in items]


@cache
def _blas_pools() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")
