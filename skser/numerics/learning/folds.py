"""Folds in which each class is spread evenly."""

import numpy as np


def dealt_folds(labels: np.ndarray, n_folds: int, random: np.random.RandomState) -> np.ndarray:
    """Each sample's fold, dealing out one shuffled class after another."""
    return np.argsort(np.lexsort((random.rand(len(labels)), labels))) % n_folds
