"""Nearest templates by Euclidean distance over the features that a query has."""

import numpy as np


class EuclideanIndex:
    """Templates of shape (n_templates, n_features)."""

    def __init__(self, templates: np.ndarray):
        self._centre = templates.mean(axis=0, dtype=float)  # Keeps the expanded square accurate.
        self._templates = templates - self._centre
        self._squares = self._templates**2

    def nearest(self, queries: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        """Distances and indices, (n_queries, k). A query's NaN features are left out."""
        reliable = ~np.isnan(queries)
        queries = np.where(reliable, queries - self._centre, 0)
        squares = reliable @ self._squares.T - 2 * queries @ self._templates.T
        squares += (queries**2).sum(axis=1, keepdims=True)
        indices = np.sort(np.argpartition(squares, k - 1, axis=1)[:, :k], axis=1)
        distances = np.sqrt(np.maximum(np.take_along_axis(squares, indices, axis=1), 0))
        order = np.argsort(distances, axis=1, kind="stable")
        return np.take_along_axis(distances, order, 1), np.take_along_axis(indices, order, 1)
