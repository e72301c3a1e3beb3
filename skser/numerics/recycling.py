"""Reusing the memory of large arrays that nothing refers to any more."""

import math
import weakref
from collections import deque
from contextlib import suppress

import numpy as np


def keep_freed_memory() -> None:
    """Free one large, untouched block, after which glibc reuses blocks up to that size.

    Otherwise each clip's temporary arrays can be returned to the system and cleared again, which
    takes as long as the features. See the dynamic `M_MMAP_THRESHOLD` in mallopt(3).
    """
    np.empty(30 << 20, np.uint8)  # The threshold stops at 32 MB.


class Recycler:
    """A source of uninitialised float32 arrays, which threads can share.

    `malloc` always returns blocks over 32 MB to the system, which clears them again. For a long
    clip's spectrogram, that adds 40% to the time of the filterbank.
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
