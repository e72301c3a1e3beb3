"""Taking the DC offset and a dead microphone's flicker out of running audio."""

import math

import numpy as np

from skser.numerics.compiled import in_order_kernel

_BLOCK = 256
_DEAD_LEVELS, _DEAD_SPAN = 3, 2**-6  # The last bit of 8-bit audio, either way.
_CORNER_HZ = 5.0


class Conditioner:
    """Gives the same samples however the audio is split. It holds back less than a block.

    Features ignore loudness, so a flipping last bit would be heard as clicks. A quiet block with
    no more than three different values becomes silence. Audio in units far from 1, such as metres,
    is scaled by its first sound to where float32 powers have room.
    """

    def __init__(self, sample_rate: float):
        self._pole = math.exp(-2 * math.pi * min(_CORNER_HZ / sample_rate, 1e-3))
        self._state = np.zeros(4)  # Whether it has begun, the last input and output, and the gain.
        self._held = np.zeros(0, np.float32)

    def push(self, samples: np.ndarray, last: bool = False) -> np.ndarray:
        signal = np.concatenate([self._held, samples], dtype=np.float32)
        ready, self._held = np.split(signal, [len(signal) - (0 if last else len(signal) % _BLOCK)])
        _condition(ready, self._pole, self._state)
        return ready


@in_order_kernel
def _condition(samples: np.ndarray, pole: float, state: np.ndarray) -> None:
    before, output, gain = state[1], state[2], state[3]
    levels = np.empty(_DEAD_LEVELS + 1, np.float32)
    for start in range(0, len(samples), _BLOCK):
        block, n_levels = samples[start : start + _BLOCK], 0
        low = high = block[0]
        for sample in block:
            is_new = True
            for known in range(n_levels):
                is_new &= sample != levels[known]
            if is_new:
                levels[n_levels], n_levels = sample, n_levels + 1
                low, high = min(low, sample), max(high, sample)
                if n_levels > _DEAD_LEVELS:
                    break
        is_dead = n_levels <= _DEAD_LEVELS and high - low <= _DEAD_SPAN
        if not state[0]:
            state[0], before = 1, block[0]
        if not (gain or is_dead):
            span = np.float64(high) - low
            gain = 1.0 if 1e-6 < span < 1e7 else 1e-3 / span
        # Silence stays where the audio left off, unless that is not among its values.
        held = min(max(before, low), high)
        output = output if abs(output * gain) > 1e-15 else 0.0  # Never denormal.
        for i in range(len(block)):
            sample = held if is_dead else block[i]
            output, before = sample - before + pole * output, sample
            block[i] = output * gain
    state[1], state[2], state[3] = before, output, gain
