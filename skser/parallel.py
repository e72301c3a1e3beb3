"""Running one function over many items, on threads or on whichever joblib backend is active."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, nullcontext
from contextvars import ContextVar
from functools import cache, partial
from multiprocessing import current_process
from threading import Lock
from typing import Protocol, TypeVar

from joblib import Parallel, cpu_count, delayed, effective_n_jobs
from joblib.parallel import (
    LokyBackend,
    MultiprocessingBackend,
    SequentialBackend,
    ThreadingBackend,
    get_active_backend,
)
from threadpoolctl import ThreadpoolController
from tqdm import tqdm

_CHUNKS_PER_JOB = 8
_MAX_CHUNK = 64
_show_progress: ContextVar[bool] = ContextVar("show_progress", default=False)
_changing_blas_limit = Lock()

Item = TypeVar("Item")
Result = TypeVar("Result")
Rows = TypeVar("Rows", bound="_Sliceable")


class _Sliceable(Protocol):
    def __len__(self) -> int: ...
    def __getitem__(self: Rows, key: slice, /) -> Rows: ...


def parallel_map(
    function: Callable[[Item], Result],
    items: Sequence[Item],
    n_jobs: int | None,
    unit: str = "clip",
    local: bool = False,
    uses_blas: bool = True,
) -> list[Result]:
    """`function(item)` of each item, in order. Workers get slices of `items`, never all of them.

    `local` work shares too much data to leave this process, whatever the backend. Unless
    `uses_blas` is false, BLAS is held to one thread meanwhile.
    """
    batches = parallel_batches(function, items, n_jobs, len(items) or 1, unit, local, uses_blas)
    return [result for batch in batches for result in batch]


def parallel_batches(
    function: Callable[[Item], Result],
    items: Sequence[Item],
    n_jobs: int | None,
    items_per_job: int,
    unit: str = "clip",
    local: bool = False,
    uses_blas: bool = True,
) -> Iterator[list[Result]]:
    """As `parallel_map`, in batches of `items_per_job` results for each worker, to bound memory.

    Nothing runs, and BLAS is not limited, while the caller has a batch.
    """
    n_jobs, on_threads = _workers(n_jobs, local) if len(items) > 1 else (1, True)
    with _counter(len(items), unit) as count:
        for batch in in_batches(items, items_per_job * n_jobs):
            results: list[Result] = []
            with single_threaded_blas() if uses_blas else nullcontext():
                if n_jobs == 1:
                    parts: Iterator[list[Result]] = ([function(item)] for item in batch)
                else:
                    size = min(_MAX_CHUNK, max(1, len(batch) // (_CHUNKS_PER_JOB * n_jobs)))
                    run = _on_threads if on_threads else _on_backend
                    work = partial(_apply, function, uses_blas)
                    parts = run(work, in_batches(batch, 1 if local else size), n_jobs)
                for part in parts:
                    results += part
                    count(len(part))
            yield results


def in_batches(items: Rows, size: int) -> list[Rows]:
    """Consecutive slices of at most `size` items."""
    return [items[start : start + size] for start in range(0, len(items), size)]


def progress(items: Iterator[Item], total: int, unit: str) -> Iterator[Item]:
    """Pass `items` on, with a progress bar inside `progress_bars()` on a terminal."""
    with _counter(total, unit) as count:
        for item in items:
            yield item
            count(1)


@contextmanager
def progress_bars() -> Iterator[None]:
    token = _show_progress.set(True)
    try:
        yield
    finally:
        _show_progress.reset(token)


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """BLAS threads fight ours for the cores, even just after a call, and change its rounding.

    A limit can be process-wide. One that another thread has set is left to that thread, or
    whichever ended last would restore the other's limit for good.
    """
    limit = ExitStack()
    try:
        with _changing_blas_limit:
            if _blas_is_threaded():
                limit.enter_context(_blas().limit(limits=1))
                if _blas_is_threaded():  # threadpoolctl ignored it: another thread is in control.
                    limit.close()
        yield
    finally:
        with _changing_blas_limit:
            # Older threadpoolctl lets another thread replace the limit, and its setting stands.
            if not _blas_is_threaded():
                limit.close()


def _workers(n_jobs: int | None, local: bool) -> tuple[int, bool]:
    """How many workers to use, and whether they are threads of this process."""
    backend = get_active_backend(prefer="threads")[0]
    if isinstance(backend, SequentialBackend):
        return 1, True
    # A worker of a `multiprocessing.Pool` may not start processes, and joblib warns if asked.
    barred = current_process().daemon and isinstance(backend, LokyBackend | MultiprocessingBackend)
    if not (local or barred or isinstance(backend, ThreadingBackend)):
        return effective_n_jobs(n_jobs), False
    wanted = (get_active_backend()[1] or 1) if n_jobs is None else n_jobs
    n_threads = ThreadingBackend().effective_n_jobs(wanted)
    return min(n_threads, cpu_count()) if local else n_threads, True


def _on_threads(
    work: Callable[[Item], Result], chunks: list[Item], n_jobs: int
) -> Iterator[Result]:
    """joblib polls its threads, which would add about 10 ms to each call."""
    with ThreadPoolExecutor(n_jobs) as pool:
        yield from pool.map(work, chunks)


def _on_backend(
    work: Callable[[Item], Result], chunks: list[Item], n_jobs: int
) -> Iterator[Result]:
    return_as = "generator" if get_active_backend()[0].supports_return_generator else "list"
    return iter(Parallel(n_jobs, return_as=return_as)(delayed(work)(chunk) for chunk in chunks))


def _apply(
    function: Callable[[Item], Result], uses_blas: bool, items: Sequence[Item]
) -> list[Result]:
    """A worker sets its own limit: it may be another process, and some limits are by thread."""
    with single_threaded_blas() if uses_blas else nullcontext():
        return [function(item) for item in items]


@contextmanager
def _counter(total: int, unit: str) -> Iterator[Callable[[int], object]]:
    if not _show_progress.get():
        yield lambda count: None
        return
    with tqdm(total=total, unit=unit, leave=False, disable=None, delay=0.3) as bar:
        yield bar.update


def _blas_is_threaded() -> bool:
    return any(library.num_threads != 1 for library in _blas().lib_controllers)


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")
