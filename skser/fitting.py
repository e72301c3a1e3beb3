"""The one rule for a `fit` that fails: the estimator is left unfitted."""

from collections.abc import Callable
from functools import wraps
from typing import Concatenate, ParamSpec, TypeVar

from sklearn.base import BaseEstimator, clone

Estimator = TypeVar("Estimator", bound=BaseEstimator)
Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def unfitted_on_failure(
    fit: Callable[Concatenate[Estimator, Arguments], Result],
) -> Callable[Concatenate[Estimator, Arguments], Result]:
    """Decorate each method that fits, so that parts of an old and a new fit are never paired.

    Going back to the old fit would not do, since the parameters may have changed.
    """

    @wraps(fit)
    def guarded(self: Estimator, /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        try:
            return fit(self, *args, **kwargs)
        except BaseException:  # Ctrl-C too.
            for name in [name for name in vars(self) if name.endswith("_")]:
                delattr(self, name)
            vars(self).update(vars(clone(self)))  # A pipeline's steps hold its fit.
            raise

    return guarded
