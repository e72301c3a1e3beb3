"""Checking what an estimator is given."""

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted, validate_data


def check_fitted(estimator: BaseEstimator, attribute: str) -> None:
    """`check_is_fitted` for methods that run once a clip, where building its tags would show.

    Name an attribute that ends in an underscore, since a failed fit removes only those.
    """
    if not hasattr(estimator, attribute):
        check_is_fitted(estimator, attribute)


def validate_training(
    estimator: BaseEstimator,
    X: ArrayLike,
    y: ArrayLike,
    dtypes: tuple[type, ...] = (np.float64,),
    allow_nan: bool = False,
) -> tuple[np.ndarray, np.ndarray]:
    """`X` and `y` as checked arrays, `X` in one of the `dtypes`, by default the first."""
    finite = "allow-nan" if allow_nan else True
    return validate_data(estimator, X, y, dtype=dtypes, ensure_all_finite=finite)


def validate_queries(
    estimator: BaseEstimator,
    X: ArrayLike,
    dtypes: tuple[type, ...] = (np.float64,),
    allow_nan: bool = False,
    allow_nd: bool = False,
) -> np.ndarray:
    """`X` as a checked array of one of the `dtypes`, by default the first.

    scikit-learn's checks take as long as one short clip's arithmetic, so a plain array that they
    would pass skips them.
    """
    if (
        type(X) is np.ndarray
        and X.dtype in (*dtypes, np.float32)
        and (X.ndim == 2 or (allow_nd and X.ndim > 2))
        and X.shape[1] == getattr(estimator, "n_features_in_", None)
        and X.size > 0
        and not hasattr(estimator, "feature_names_in_")
        and (not np.isinf(X).any() if allow_nan else np.isfinite(X).all())
    ):
        return X if X.dtype in dtypes else X.astype(dtypes[0])
    finite = "allow-nan" if allow_nan else True
    return validate_data(
        estimator, X, reset=False, dtype=dtypes, ensure_all_finite=finite, allow_nd=allow_nd
    )
