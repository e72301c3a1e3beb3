"""The results of `evaluate`."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from skser.audio.clip import DEFAULT_SAMPLE_RATE, Excerpt, Source
from skser.detection.scoring import Tally
from skser.evaluation.review import THRESHOLDS, Curves, Mistake, name_of, with_overall
from skser.protocols import Label
from skser.text import Output, open_output, write_csv


@dataclass(frozen=True)
class Evaluation:
    """Held-out predictions of each clip in each condition: `clean`, `20 dB` and so on.

    Attributes
    ----------
    target : ndarray of shape (n_clips,)
    predictions : dict of ndarray
    classes : ndarray of shape (n_classes,) or None
    probabilities : ndarray of shape (n_clips, n_classes) or None
        Of the clean clips, if the model has `predict_proba`.
    sources : list
        The clips as they were given.
    bare_rate, heard_rate : float
        The rate of bare arrays, and the rate at which the model heard the clips.
    """

    target: np.ndarray
    predictions: dict[str, np.ndarray]
    classes: np.ndarray | None = None
    probabilities: np.ndarray | None = None
    sources: Sequence[Source] = field(default=(), repr=False)
    bare_rate: float = DEFAULT_SAMPLE_RATE
    heard_rate: float = DEFAULT_SAMPLE_RATE

    def accuracy(self, label: Label | None = None) -> dict[str, float]:
        """Percent right in each condition and their `mean`, over all clips or one class's."""
        chosen = slice(None) if label is None else self.target == label
        scores = {
            condition: 100 * float(np.mean(predicted[chosen] == self.target[chosen]))
            for condition, predicted in self.predictions.items()
        }
        return {**scores, "mean": float(np.mean(list(scores.values())))}

    def confusions(self) -> Counter[tuple[Label | None, Label | None]]:
        """How many clean clips have each pair of a label and a prediction."""
        return Counter(zip(self.target.tolist(), self.predictions["clean"].tolist(), strict=True))

    def mistakes(self) -> list[Mistake]:
        """The clean clips that got another label, the likeliest mislabels first."""
        labels, found = self.target.tolist(), self.predictions["clean"].tolist()
        scores, label_scores = self._probability_of(found), self._probability_of(labels)
        wrong = [
            Mistake(
                clip,
                name_of(clip, "Clip", i),
                None,
                labels[i],
                found[i],
                scores[i],
                label_scores[i],
            )
            for i, clip in enumerate(self.sources)
            if labels[i] != found[i]
        ]
        # A clip that is unlike every class is less suspect than one that is just like another.
        return sorted(wrong, key=lambda m: (m.label_score or 0) - (m.score or 0))

    def curves(self) -> Curves:
        """Precision against recall. A clean clip counts for each class that is probable enough."""
        if self.classes is None or self.probabilities is None:
            return {}
        curves = {}
        for label, column in zip(self.classes.tolist(), self.probabilities.T, strict=True):
            own = column[self.target == label]
            curves[label] = [
                Tally(int((own >= least).sum()), int((column >= least).sum()), len(own))
                for least in THRESHOLDS
            ]
        return with_overall(curves)

    def columns(self) -> dict[str, Sequence[object]]:
        """A table with a row for each clip, as `pandas.DataFrame` takes it."""
        labels, found = self.target.tolist(), self.predictions["clean"].tolist()
        table: dict[str, Sequence[object]] = {
            "file": [name_of(clip, "Clip", i) for i, clip in enumerate(self.sources)]
        }
        if any(isinstance(clip, Excerpt) for clip in self.sources):
            for end in ("onset", "offset"):
                table[f"clip_{end}"] = [getattr(clip, end, None) for clip in self.sources]
        table.update(
            label=labels,
            predicted=found,
            score=self._probability_of(found),
            label_score=self._probability_of(labels),
        )
        noisy = {name: cells for name, cells in self.predictions.items() if name != "clean"}
        return table | {f"predicted at {name}": cells.tolist() for name, cells in noisy.items()}

    def save_csv(self, path: Output) -> None:
        """Write `columns` to a file."""
        table = self.columns()
        with open_output(path) as file:
            write_csv(file, list(table), zip(*table.values(), strict=True))

    def _probability_of(self, labels: list[Label]) -> list[float | None]:
        if self.classes is None or self.probabilities is None:
            return [None] * len(labels)
        columns = {label: index for index, label in enumerate(self.classes.tolist())}
        return [
            float(row[columns[label]]) if label in columns else None
            for row, label in zip(self.probabilities, labels, strict=True)
        ]
