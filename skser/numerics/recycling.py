"""Reusing the memory of large arrays that nothing refers to any more."""

import math
import weakref
from collections import deque
from contextlib import suppress

import numpy as np


class Recycler:
    """A source of uninitialised float32 arrays, which threads can share.

    `malloc` returns large blocks to the system, which clears them again for the next array. For a
    long clip's spectrogram, that adds 40% to the time of the filterbank.
    """

    def __init__(self) -> None:
        self._free: deque[np.ndarray] = deque(maxlen=2)

    def empty(self, shape: tuple[int, ...]) -> np.ndarray:
        size = math.prod(shape)
        memory = self._take(size)
        # Through a memoryview, all views of `array` refer to it and not to `memory`.
        array = np.frombuffer(memory.data, np.float32, size)
        weakref.finalize(array, self._free.append, memory)
        return array.reshape(shape)

    def _take(self, size: int) -> np.ndarray:
        with suppress(IndexError):
            if size <= len(memory := self._free.pop()) <= 2 * size:
                return memory
        return np.empty(size, np.float32)
