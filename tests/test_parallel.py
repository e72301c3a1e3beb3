import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import skser
from skser.audio.clip import Entry
from skser.features.base import jobs_for
from skser.parallel import parallel_batches, parallel_map, single_threaded_blas

IN_A_POOL = """
import multiprocessing, numpy, skser

def work(seed):
    X = numpy.random.default_rng(seed).normal(size=(4, 8000))
    return len(skser.SoundEventClassifier(n_jobs=2).fit(X, [0, 0, 1, 1]).predict(X))

if __name__ == "__main__":
    with multiprocessing.Pool(1) as pool:
        print(pool.map(work, [0]))
"""


def blas_threads(_=None):
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


@pytest.fixture
def two_blas_threads():
    """Set on a thread that then ends, so that no thread is in control of the limit."""

    def set_limit(limit):
        with ThreadPoolExecutor(1) as pool:
            pool.submit(threadpool_limits, limit, "blas").result()

    before = blas_threads()
    with threadpool_limits(1):  # Its end gives up any control that this thread has.
        pass
    set_limit(2)
    if blas_threads() != {2}:
        pytest.skip("This BLAS has no process-wide thread limit")
    yield
    set_limit(max(before))


def test_order_is_kept_and_quick_items_still_go_to_threads():
    items, threads = zip(
        *parallel_map(lambda item: (item, threading.current_thread()), range(100), 2), strict=True
    )
    assert items == tuple(range(100))
    assert threading.current_thread() not in threads


def test_size_alone_keeps_short_clips_off_the_threads():
    sources = np.zeros(800), skser.Clip(np.zeros(800), 8000), np.zeros(16000), "a.wav"
    assert [jobs_for([Entry(source)] * 40, 2) for source in sources] == [1, 1, 2, 2]


def test_batches_are_computed_only_when_asked_for():
    started = []
    batches = parallel_batches(started.append, range(100), 2, 5)
    assert len(next(batches)) == len(started) == 10
    assert sum(map(len, batches)) == 90


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_no_limit_is_held_between_batches(n_jobs, two_blas_threads):
    for batch in parallel_batches(blas_threads, range(4), n_jobs, 1):
        assert batch == [{1}] * n_jobs
        assert blas_threads() == {2}


def test_blas_threads_come_back_after_an_error(two_blas_threads):
    with pytest.raises(ZeroDivisionError):
        parallel_map(lambda item: 1 / item, range(9), 2)
    assert blas_threads() == {2}


def test_the_users_limit_works_after_a_call_on_a_worker_thread(model, events, two_blas_threads):
    with ThreadPoolExecutor(1) as pool:
        pool.submit(model.predict, events[0][:4]).result()
        with threadpool_limits(1):
            assert blas_threads() == {1}
    assert blas_threads() == {2}


@pytest.mark.parametrize("first", [single_threaded_blas, lambda: threadpool_limits(3)])
def test_a_limit_that_outlasts_another_threads_restores_nothing(first, two_blas_threads):
    second = single_threaded_blas()
    with ThreadPoolExecutor(1) as pool:
        with first():
            pool.submit(second.__enter__).result()
        pool.submit(second.__exit__, None, None, None).result()
    assert blas_threads() == {2}


def test_concurrent_calls_leave_the_users_setting(model, events, two_blas_threads):
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(model.predict, [events[0][i : i + 3] for i in range(40)]))
    assert [labels[0] for labels in found] == model.predict(events[0][:40]).tolist()
    assert blas_threads() == {2}


@pytest.mark.parametrize("backend", ["sequential", "threading", "loky", "multiprocessing"])
@pytest.mark.parametrize("make", [skser.SoundEventClassifier, skser.make_spd_pipeline])
def test_every_backend_gives_the_serial_result(backend, make, events, babble):
    def probabilities(n_jobs):
        fitted = make(n_jobs=n_jobs).fit(events[0][::4], events[1][::4], noise=babble)
        return fitted.predict_proba(events[0])

    expected = probabilities(1)
    with joblib.parallel_config(backend=backend):
        np.testing.assert_array_equal(probabilities(2), expected)


def test_a_call_inside_a_multiprocessing_pool_is_quiet(tmp_path):
    (tmp_path / "script.py").write_text(IN_A_POOL)
    run = subprocess.run([sys.executable, tmp_path / "script.py"], capture_output=True, text=True)
    assert (run.stdout, run.stderr) == ("[4]\n", "")
