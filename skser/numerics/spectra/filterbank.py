"""Fourth-order gammatone filterbank that gives the power envelope of each band.

A band is four cascaded complex one-pole sections, `1 / (1 - pole / z)^4`. Within a run of 16
samples, dividing sample `n` by `pole^n` turns each section into a running sum, which needs no
multiplication. Between runs, the sums are multiplied by `pole^16`. The envelope is smooth, so it is
taken only at every fourth sample.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from skser.numerics.compiled import LANES, in_order_kernel, inlined, padded

Complex = tuple[np.float32, np.float32]
Sums = tuple[Complex, Complex, Complex, Complex]

STRIDE = 4
"""Audio samples for each envelope sample."""
POWER_FLOOR = 1e-20
"""Added to all powers, so that digital silence has a logarithm."""

_EAR_Q, _MIN_BANDWIDTH = 9.26449, 24.7  # Glasberg and Moore's ERB scale
_STEPS = 4  # Envelope samples computed together, with the filter state held in registers.
_RUN = _STEPS * STRIDE
_RESTING_AMPLITUDE = 1e-15  # A constant input holds decaying states here, clear of slow denormals.

# The kernel works in one table with a row of `_WIDTH` bands for each quantity. Fixed offsets into
# one array let the compiler see that the rows do not overlap, which it must before it vectorises.
_WIDTH = 8 * LANES
# Complex quantities take two rows. First comes the gain over `pole^n`, for each sample of a run.
_WIND = 2 * _RUN  # pole^16
_DECAY = _WIND + 2  # |pole|^2n at each step
_TRICKLE = _DECAY + _STEPS  # The constant input.
_STATE = _TRICKLE + 1
_POWER = _STATE + 8
_TOTAL = _POWER + _STEPS
_ROWS = _TOTAL + 1


@dataclass(frozen=True)
class Bands:
    """The layout of a filterbank, and frames of `hop` samples, a multiple of `STRIDE`.

    A sine of amplitude 1 at a band's centre has power 1 in that band. A frame is the mean of the
    power envelope.
    """

    sample_rate: float
    n_bands: int
    fmin: float
    fmax: float
    hop: int

    def __post_init__(self) -> None:
        if not self.fmin < self.fmax <= self.sample_rate / 2:
            raise ValueError(
                f"fmax ({self.fmax:g} Hz) must be above fmin ({self.fmin:g} Hz) and at most the "
                f"Nyquist frequency ({self.sample_rate / 2:g} Hz). Change them or sample_rate."
            )

    @classmethod
    def spanning(cls, sample_rate: float, n_bands: int, frame_seconds: float) -> "Bands":
        """Bands from 50 Hz (less at very low rates) to Nyquist, and frames about that long."""
        hop = STRIDE * max(1, round(frame_seconds * sample_rate / STRIDE))
        return cls(sample_rate, n_bands, min(50.0, sample_rate / 40), sample_rate / 2, hop)

    @property
    def centres(self) -> np.ndarray:
        """Slaney's ERB spacing in Hz, rising from `fmin` to one step below `fmax`."""
        offset = _EAR_Q * _MIN_BANDWIDTH
        start, stop = self.fmin + offset, self.fmax + offset
        return np.geomspace(start, stop, self.n_bands, endpoint=False) - offset

    @property
    def bandwidths(self) -> np.ndarray:
        """The gammatone bandwidth parameter of each band, in Hz."""
        return 1.019 * (self.centres / _EAR_Q + _MIN_BANDWIDTH)

    @property
    def frame_seconds(self) -> float:
        return self.hop / self.sample_rate

    def power(self, samples: np.ndarray) -> np.ndarray:
        """The spectrogram, (n_frames, n_bands). A last partial frame is filled with silence."""
        return self.stream().close(samples)

    def stream(self) -> "BandStream":
        """A filterbank at rest, for audio that arrives in blocks."""
        return BandStream(self)


class BandStream:
    """A running filterbank. Its frames are the same, bit for bit, however the audio is split.

    It works on runs of 16 samples, so a frame can come up to 15 samples after its end.
    """

    def __init__(self, bands: Bands):
        self.bands = bands
        self._tables = _design(bands).copy()
        self._held = np.zeros(0, np.float32)  # Samples not yet filtered.
        self._n_summed = 0  # Steps taken in the unfinished frame.
        self._closed = False

    def push(self, samples: np.ndarray) -> np.ndarray:
        """The frames that these samples finish, (n_frames, n_bands)."""
        signal = np.concatenate([self._held, samples], dtype=np.float32)
        n_steps = len(signal) // _RUN * _STEPS
        power = self._advance(signal, n_steps)
        self._held = signal[n_steps * STRIDE :].copy()
        return power

    def close(self, samples: np.ndarray | tuple[()] = ()) -> np.ndarray:
        """The remaining frames, after any last `samples`. Silence fills a partial one."""
        hop, n_summed = self.bands.hop, self._n_summed
        n_samples = n_summed * STRIDE + len(self._held) + len(samples)
        silence = np.zeros(hop + _RUN, np.float32)
        signal = np.concatenate([self._held, samples, silence], dtype=np.float32)
        power = self._advance(signal, padded(n_samples, hop) // STRIDE - n_summed)
        self._closed = True
        return power

    def _advance(self, signal: np.ndarray, n_steps: int) -> np.ndarray:
        if self._closed:
            raise ValueError("The stream is closed. Start a new one.")
        steps_per_frame = self.bands.hop // STRIDE
        n_frames, left_over = divmod(self._n_summed + n_steps, steps_per_frame)
        power = np.empty((n_frames, self.bands.n_bands), np.float32)
        for group, table in enumerate(self._tables):
            _run(signal, table, n_steps, steps_per_frame, self._n_summed, power, group * _WIDTH)
        self._n_summed = left_over
        return power


@lru_cache(maxsize=32)
def _design(bands: Bands) -> np.ndarray:
    """One flat table of coefficients and zeroed state for each group of `_WIDTH` bands."""
    n_bands = bands.n_bands
    poles = np.exp(2 * np.pi * (1j * bands.centres - bands.bandwidths) / bands.sample_rate)
    moments = np.arange(_RUN)[:, None]
    coefficients = np.vstack([2 * (1 - np.abs(poles)) ** 4 * poles**-moments, poles**_RUN])
    rows = np.zeros((_ROWS, padded(n_bands, _WIDTH)), np.float32)
    rows[0:_DECAY:2, :n_bands], rows[1:_DECAY:2, :n_bands] = coefficients.real, coefficients.imag
    rows[_DECAY:_TRICKLE, :n_bands] = np.abs(poles) ** (2 * moments[STRIDE - 1 :: STRIDE])
    rows[_TRICKLE, :n_bands] = _RESTING_AMPLITUDE * np.abs((1 - poles) ** 3 * (1 - poles**_RUN))
    return rows.reshape(_ROWS, -1, _WIDTH).swapaxes(0, 1).reshape(-1, _ROWS * _WIDTH)


@inlined
def _at(row: int, band: int) -> np.uint64:
    """An unsigned index, because Numba's test for negative ones stops vectorisation."""
    return np.uint64(row * _WIDTH + band)


@inlined
def _read(table: np.ndarray, row: int, band: int) -> Complex:
    return table[_at(row, band)], table[_at(row + 1, band)]


@inlined
def _times(x: Complex, y: Complex) -> Complex:
    return x[0] * y[0] - x[1] * y[1], x[0] * y[1] + x[1] * y[0]


@inlined
def _plus(x: Complex, y: Complex) -> Complex:
    return x[0] + y[0], x[1] + y[1]


@inlined
def _step(
    sums: Sums, signal: np.ndarray, start: int, table: np.ndarray, step: int, band: int
) -> Sums:
    """Take in the samples of one step of the run from `start`, and write that step's power."""
    a, b, c, d = sums
    for n in range(STRIDE):
        moment = step * STRIDE + n
        sample, gain = signal[np.uint64(start + moment)], _read(table, 2 * moment, band)
        a = a[0] + sample * gain[0], a[1] + sample * gain[1]
        b = _plus(b, a)
        c = _plus(c, b)
        d = _plus(d, c)
    power = table[_at(_DECAY + step, band)] * (d[0] * d[0] + d[1] * d[1])
    table[_at(_POWER + step, band)] = np.float32(POWER_FLOOR) + power
    return a, b, c, d


@inlined
def _write(table: np.ndarray, row: int, band: int, value: Complex) -> None:
    table[_at(row, band)], table[_at(row + 1, band)] = value


@in_order_kernel
def _run(
    signal: np.ndarray,
    carried: np.ndarray,
    n_steps: int,
    steps_per_frame: int,
    n_summed: int,
    power: np.ndarray,
    first_band: int,
) -> None:
    table = carried.copy()  # Numba aligns its arrays for vector loads, and NumPy does not.
    n_bands = min(_WIDTH, power.shape[1] - first_band)
    n_lanes = min(_WIDTH, (n_bands + LANES - 1) // LANES * LANES)
    scale = np.float32(1 / steps_per_frame)
    frame = 0
    for start in range(0, n_steps * STRIDE, _RUN):
        for band in range(n_lanes):
            sums = (
                _read(table, _STATE, band),
                _read(table, _STATE + 2, band),
                _read(table, _STATE + 4, band),
                _read(table, _STATE + 6, band),
            )
            sums = _step(sums, signal, start, table, 0, band)
            sums = _step(sums, signal, start, table, 1, band)
            sums = _step(sums, signal, start, table, 2, band)
            a, b, c, d = _step(sums, signal, start, table, 3, band)
            wind, trickle = _read(table, _WIND, band), table[_at(_TRICKLE, band)]
            _write(table, _STATE, band, _plus(_times(a, wind), (trickle, trickle)))
            _write(table, _STATE + 2, band, _times(b, wind))
            _write(table, _STATE + 4, band, _times(c, wind))
            _write(table, _STATE + 6, band, _times(d, wind))
        for row in range(_POWER, _POWER + _STEPS):
            source = row
            if steps_per_frame > 1:
                source, keep = _TOTAL, np.float32(n_summed > 0)
                for band in range(_WIDTH):
                    total = keep * table[_at(_TOTAL, band)]
                    table[_at(_TOTAL, band)] = total + scale * table[_at(row, band)]
            n_summed += 1
            if n_summed == steps_per_frame and frame < len(power):
                for band in range(n_bands):
                    power[np.uint64(frame), np.uint64(first_band + band)] = table[_at(source, band)]
                frame, n_summed = frame + 1, 0
    for cell in range(_STATE * _WIDTH, _ROWS * _WIDTH):
        carried[cell] = table[cell]
