"""Checks of estimator parameters. With `optional`, a parameter may also be None."""

import math
import numbers
from collections.abc import Collection

import numpy as np

Seed = int | np.random.RandomState | None
"""A `random_state` parameter."""


def check_counts(estimator: object, *names: str, minimum: int = 1, optional: bool = False) -> None:
    for name in names:
        value = getattr(estimator, name)
        valid = isinstance(value, numbers.Integral) and int(value) >= minimum
        wanted = f"a whole number of at least {minimum}"
        _require(valid or (optional and value is None), estimator, name, wanted)


def check_positive(
    estimator: object,
    *names: str,
    maximum: float = math.inf,
    allow_zero: bool = False,
    optional: bool = False,
) -> None:
    wanted = "0 or more" if allow_zero else "above 0"
    wanted += f" and at most {maximum}" if maximum < math.inf else ""
    for name in names:
        value = getattr(estimator, name)
        valid = isinstance(value, numbers.Real) and math.isfinite(value) and float(value) <= maximum
        valid = valid and (value > 0 or (allow_zero and value == 0))
        _require(valid or (optional and value is None), estimator, name, wanted)


def check_values(estimator: object, name: str, low: float, high: float) -> None:
    """The parameter is a non-empty sequence of numbers strictly between `low` and `high`."""
    values = getattr(estimator, name)
    valid = isinstance(values, Collection) and len(values) > 0
    valid = valid and all(isinstance(v, numbers.Real) and low < float(v) < high for v in values)
    _require(valid, estimator, name, f"a list of numbers above {low:g} and below {high:g}")


def check_option(estimator: object, name: str, options: Collection[object]) -> None:
    wanted = "one of " + ", ".join(map(repr, options))
    _require(getattr(estimator, name) in list(options), estimator, name, wanted)


def _require(valid: bool, estimator: object, name: str, wanted: str) -> None:
    if not valid:
        raise ValueError(
            f"The {name!r} parameter of {type(estimator).__name__} must be {wanted}, "
            f"not {getattr(estimator, name)!r}."
        )
