"""Opening a saved model of any kind."""

import os

from skser.detection.detector import SoundEventDetector
from skser.persistence.container import reporting_damage
from skser.persistence.formats import read_saved_model
from skser.sound_event_classifier import SoundEventClassifier

SavedKind = SoundEventClassifier | SoundEventDetector
_CLASSES: dict[str, type[SavedKind]] = {
    SoundEventClassifier.KIND: SoundEventClassifier,
    SoundEventDetector.KIND: SoundEventDetector,
}


def load_model(path: str | os.PathLike) -> SavedKind:
    """Read a model that `save` wrote, in this release or an earlier one.

    No code from the file is run.
    """
    saved = read_saved_model(path)
    cls = _CLASSES.get(saved.kind)
    if cls is None or saved.feature_version not in cls.FEATURE_VERSIONS:
        raise ValueError(
            f"{path} holds a {saved.kind!r} model with feature version {saved.feature_version}, "
            "which this release does not know. Upgrade skser."
        )
    with reporting_damage(path):
        return cls.from_state(saved)
