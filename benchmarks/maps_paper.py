"""The maps paper's experiments, on clean clips.

`python -m benchmarks.maps_paper dictionary`, `kernels` or `systems`.
"""

import sys
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from benchmarks.common import RATE, SETS, accuracy, header, row
from skser import MFCC, ScaleFrequencyMap, make_maps_pipeline
from skser.methods import make_method


class SegmentVote(ClassifierMixin, BaseEstimator):
    """System II: an SVM labels each segment's map after PCA and LDA, and the segments vote."""

    def fit(self, X: Any, y: Any) -> "SegmentVote":
        self.classes_, labels = np.unique(y, return_inverse=True)
        segments = self._segments(X)
        steps = StandardScaler(), PCA(0.99), LinearDiscriminantAnalysis(), SVC(C=10)
        labels = np.repeat(labels, [len(maps) for maps in segments])
        self.model_ = make_pipeline(*steps).fit(np.vstack(segments), labels)
        return self

    def predict(self, X: Any) -> np.ndarray:
        return self.classes_[
            [np.bincount(self.model_.predict(maps)).argmax() for maps in self._segments(X)]
        ]

    def _segments(self, X: Any) -> list[np.ndarray]:
        """Segments within 40 dB of the clip's loudest: silence has no class."""
        segments = ScaleFrequencyMap().fit(X).segment_maps(X)
        return [maps[maps.max(axis=1) > maps.max() - np.log(1e4)] for maps in segments]


def system_v(**settings: Any) -> Any:
    named = {f"classifier__{name}": value for name, value in settings.items()}
    return make_maps_pipeline(mfcc=False, n_jobs=-1).set_params(**named)


def dictionary() -> list[tuple[str, Any, Any]]:
    # The paper gives these in a figure only.
    return [(f"{n}/8", "", system_v(kernel="poly", dictionary_size=n / 8)) for n in range(3, 9)]


def kernels() -> list[tuple[str, Any, Any]]:
    paper = {"rbf": 82.77, "poly": 80.31, "linear": 64.21, "sigmoid": 64.42}
    return [(kernel, figure, system_v(kernel=kernel)) for kernel, figure in paper.items()]


def systems() -> list[tuple[str, Any, Any]]:
    as_published = make_maps_pipeline(n_jobs=-1)
    as_published.set_params(features__mfcc=MFCC(), features__mfcc_weight=1)
    return [
        (label, figure, make_method(method, RATE, -1) if method else SegmentVote())
        for label, figure, method in [
            ("I: MFCC, SVM", 74.50, "mfcc-svm"),
            ("II: scale map, PCA, LDA, SVM", 76.70, None),
            ("III: maps, SRC", 80.76, "maps-only-src"),
            ("IV: maps and MFCC, SRC", 83.67, "maps-src"),
            ("V: maps, HKWDA, SRC", 82.77, "maps-only"),
            ("VI, with skser's 20 weighted MFCCs", "", "maps"),
        ]
    ] + [("VI, with the paper's 13, unweighted", 87.70, as_published)]


if __name__ == "__main__":
    for experiment in (dictionary, kernels, systems):
        if experiment.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            header(
                experiment.__name__.capitalize(), "Paper", *(f"`{name}`" for name in SETS), "Mean"
            )
            for label, figure, model in experiment():
                scores = [accuracy(model, name, known=False, snrs_db=())["clean"] for name in SETS]
                row(label, figure, *scores, np.mean(scores))
