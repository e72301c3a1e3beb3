"""What skser asks of a model, whoever wrote it."""

from typing import Protocol, runtime_checkable

import numpy as np

from skser.audio.clip import Audio

Label = str | int | float
"""One class, as a plain Python value."""


@runtime_checkable
class Model(Protocol):
    """A fitted classifier of clips: `SoundEventClassifier`, or a pipeline that takes audio."""

    @property
    def classes_(self) -> np.ndarray: ...
    def get_params(self, deep: bool = True) -> dict[str, object]: ...
    def predict(self, X: Audio) -> np.ndarray: ...
    def predict_proba(self, X: Audio) -> np.ndarray: ...
