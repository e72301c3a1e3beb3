"""Landmarks at the centres of clusters. They average out noise, so half as many will do."""

import numpy as np

from skser.numerics.learning.kernel_space import squared_norms
from skser.numerics.learning.scaling import class_sums
from skser.parallel import parallel_map

_ROUNDS = 2
_ROWS_PER_CENTRE = 16


def cluster_centres(
    rows: np.ndarray, labels: np.ndarray, seeds: np.ndarray, n_jobs: int | None
) -> np.ndarray:
    """Move each of the rows `seeds` by Lloyd's algorithm, among the rows with its label."""

    def move(label: int) -> None:
        own, members = np.flatnonzero(labels[seeds] == label), np.flatnonzero(labels == label)
        if len(members) > (most := _ROWS_PER_CENTRE * len(own)):
            members = np.random.default_rng(0).choice(members, most, replace=False)
        points = rows[members]
        for _ in range(_ROUNDS * (len(members) > len(own))):
            nearest = (points @ centres[own].T - squared_norms(centres[own]) / 2).argmax(axis=1)
            sums, counts = class_sums(points, nearest)
            used = np.flatnonzero(counts)
            centres[own[used]] = sums[used] / counts[used, None]

    centres = rows[seeds]
    parallel_map(move, np.unique(labels[seeds]).tolist(), n_jobs, "class", local=True)
    return centres
