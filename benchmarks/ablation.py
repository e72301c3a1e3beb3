"""What each part of SoundEventClassifier earns: `python -m benchmarks.ablation`.

Each row changes one thing. `python -m benchmarks.field segment` has the segment's part.
"""

from contextlib import AbstractContextManager, nullcontext
from unittest.mock import patch

from benchmarks import field
from benchmarks.common import SETS, accuracy, header, row
from skser import SoundEventClassifier, sound_event_classifier
from skser.numerics.texture import copies, margins


def without(*treatments: str) -> AbstractContextManager[object]:
    return patch.dict(copies._SHARES, dict.fromkeys(treatments, 0))


def main() -> None:
    variants = {
        "As shipped": nullcontext(),
        "No noisy copies": without("noise"),
        "No rooms": without("room"),
        "No microphones or cut tops": without("microphone", "cut"),
        "No cropping": patch.object(margins, "_LONG_MARGIN", 10**6),
        "All features weigh the same": patch.object(sound_event_classifier, "_RELEVANCE", 0),
    }
    header("Unknown noise / field", *field.NAMES)
    for label, change in variants.items():
        field.models.cache_clear()
        with change:
            noisy = [accuracy(SoundEventClassifier(), name, known=False)["mean"] for name in SETS]
            far = [100 * field.field_results(name)[:, 0].mean() for name in SETS]
        row(label, *(f"{a:.1f} / {b:.1f}" for a, b in zip(noisy, far, strict=True)))


if __name__ == "__main__":
    main()
