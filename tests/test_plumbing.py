import gc
import threading
import time

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.preprocessing import StandardScaler
from sklearn.utils.validation import validate_data
from threadpoolctl import threadpool_info, threadpool_limits

import skser
from skser import GammatoneSpectrogram
from skser.garbage import collection_paused
from skser.numerics.recycling import Recycler
from skser.parallel import parallel_map, single_threaded_blas
from skser.validation import validate_queries


def test_memory_is_reused_only_when_no_view_of_it_is_left():
    memory = Recycler()
    array = memory.empty((10, 5))
    address, view = array.ctypes.data, array.T[1:, ::2]
    del array
    second = memory.empty((10, 5))
    assert not np.shares_memory(second, view)
    del view
    assert memory.empty((8, 5)).ctypes.data == address
    assert memory.empty((11, 5)).shape == (11, 5)


def test_parts_kept_of_earlier_spectrograms_stay_as_they_were(random):
    spectrograms = GammatoneSpectrogram().fit_transform(list(random.normal(size=(9, 400))))
    kept = [power[3] if i % 3 == 0 else power[3].copy() for i, power in enumerate(spectrograms)]
    np.testing.assert_array_equal(kept, [spectrograms[i][3] for i in range(9)])


@pytest.mark.parametrize("first_slow", [0, 20, 99, 100])
def test_order_is_kept_wherever_threads_take_over(first_slow):
    def work(item):
        if item == first_slow:
            time.sleep(0.03)
        return item, threading.current_thread() is threading.main_thread()

    items, on_main = zip(*parallel_map(work, range(100), 2), strict=True)
    assert items == tuple(range(100))
    assert on_main[0] and not any(on_main[first_slow + 1 :])


def test_blas_threads_and_the_collector_come_back_after_an_error():
    def counts():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    with threadpool_limits(2):
        before = counts()
        with pytest.raises(KeyError), single_threaded_blas(), collection_paused():
            with single_threaded_blas(), collection_paused():
                pass
            assert counts() <= {1} and not gc.isenabled()
            raise KeyError
        assert counts() == before and gc.isenabled()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("named", [False, True])
@pytest.mark.parametrize("allow_nan", [False, True])
@pytest.mark.parametrize("dtypes", [(np.float64,), (np.float32,), (np.float64, np.float32)])
def test_the_quick_check_agrees_with_scikit_learns(dtypes, allow_nan, named):
    def outcome(check, *arguments, **options):
        try:
            array = check(*arguments, **options)
        except (ValueError, Warning) as error:
            return str(error)
        return array.dtype, array.shape, array.tobytes()

    good = np.arange(6.0).reshape(3, 2)
    fitted = StandardScaler().fit(pd.DataFrame(good, columns=["a", "b"]) if named else good)
    queries = [good.astype(dtype) for dtype in ("f2", "f4", "f8", ">f8", "i4", "c8")]
    queries += [good * 1e300, good + np.nan, good - np.inf, good[:0], good[0], good.T]
    queries += [good[..., None], good.tolist()]
    finite = "allow-nan" if allow_nan else True
    for X in queries:
        expected = outcome(
            validate_data, fitted, X, reset=False, dtype=dtypes, ensure_all_finite=finite
        )
        assert outcome(validate_queries, fitted, X, dtypes, allow_nan) == expected


@pytest.mark.parametrize(
    "name",
    ["HKWDA", "CalibratedKernelRidge", "KernelWeightedFisherSRC", "SparseRepresentationClassifier"],
)
def test_a_failed_fit_does_not_count(name):
    model = getattr(skser, name)()
    with pytest.raises(ValueError, match="1 class"):
        model.fit(np.eye(4), np.zeros(4, int))
    with pytest.raises(NotFittedError):
        model.predict(np.eye(4))
