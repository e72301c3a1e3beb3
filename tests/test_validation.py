import numpy as np
import pandas as pd
import pytest
from sklearn.preprocessing import StandardScaler
from sklearn.utils.validation import validate_data

from skser.validation import validate_queries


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
