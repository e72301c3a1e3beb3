"""The peer, the papers' systems and SoundEventClassifier: `python -m benchmarks.accuracy`."""

from typing import Any, ClassVar

import numpy as np

from benchmarks.common import (
    NOISES,
    RATE,
    SETS,
    accuracy,
    calibration_error,
    evaluation,
    header,
    pair,
    real_set,
    row,
)
from benchmarks.peer import Peer
from skser import SoundEventClassifier
from skser.methods import make_method


class Recorded(SoundEventClassifier):
    """Keeps the confidence of each prediction, in the order in which `evaluate` asks."""

    confidences: ClassVar[list[np.ndarray]] = []

    def predict(self, X: Any, noise: Any = None) -> np.ndarray:
        probabilities = self.predict_proba(X, noise)
        self.confidences.append(probabilities.max(axis=1))
        return self.classes_[probabilities.argmax(axis=1)]


def pooled_calibration(name: str, known: bool) -> str:
    """Expected calibration error in 10 bins, pooled over the four conditions."""
    Recorded.confidences.clear()
    result, folds = evaluation(Recorded(), name, known=known), real_set(name).folds
    right = np.concatenate(
        [
            (predicted == result.target)[folds == fold]
            for fold in np.unique(folds)
            for predicted in result.predictions.values()
        ]
    )
    return calibration_error(np.concatenate(Recorded.confidences), right)


def main() -> None:
    models = {"Peer": Peer(), "`SoundEventClassifier`": SoundEventClassifier()}
    papers = {f"`{name}`": make_method(name, RATE, -1) for name in ("spd", "sif-svm", "maps")}
    scores = {
        label: [[accuracy(model, name, known=known) for known in (True, False)] for name in SETS]
        for label, model in (models | papers).items()
    }
    for condition in ("mean", "clean", "0 dB"):
        header(f"`cafe`, {condition}", *(f"`{name}`" for name in SETS))
        for label, by_set in scores.items():
            row(label, *(pair([score[condition] for score in both]) for both in by_set))
    header("Other noises, mean", *(f"`{name}`" for name in SETS))
    for noise in NOISES[1:]:
        for label, model in models.items():
            means = [
                [accuracy(model, name, noise, k)["mean"] for k in (True, False)] for name in SETS
            ]
            row(f"`{noise}`, {label}", *map(pair, means))
    header("Calibration", *(f"`{name}`" for name in SETS))
    errors = [[pooled_calibration(name, known) for known in (True, False)] for name in SETS]
    row("Expected calibration error", *map(" / ".join, errors))


if __name__ == "__main__":
    main()
