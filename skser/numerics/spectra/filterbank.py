"""Fourth-order gammatone filterbank that gives the power envelope of each band.

A band is four cascaded complex one-pole sections, `1 / (1 - q)^4` with `q = pole / z`. The
envelope is smooth, so it is needed only at every fourth sample, and the identity

    1 / (1 - q)^4 = (1 + q + q^2 + q^3)^4 / (1 - q^4)^4

gives those samples exactly: a 13-tap FIR filter, then the four sections at a quarter of the rate.
Within a run of four such steps, dividing step `k` by `pole^4k` turns each section into a running
sum, which needs no multiplication.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from skser.numerics.compiled import LANES, in_order_kernel, inlined, padded

Complex = tuple[np.float32, np.float32]

STRIDE = 4
"""Audio samples for each envelope sample."""
POWER_FLOOR = 1e-20
"""Added to all powers, so that digital silence has a logarithm."""

_EAR_Q, _MIN_BANDWIDTH = 9.26449, 24.7  # Glasberg and Moore's ERB scale
_TAPS = 4 * STRIDE - 3
_STEPS = 4  # Envelope samples computed together, with the filter state held in registers.
_HISTORY = _TAPS - STRIDE  # Earlier samples that a step's FIR filter needs.
_NO_DENORMALS = 1e-18  # A constant input that keeps decaying states out of the slow float range.

# The kernel works in one table with a row of `_WIDTH` bands for each quantity. Fixed offsets into
# one array let the compiler see that the rows do not overlap, which it must before it vectorises.
_WIDTH = 8 * LANES
# Complex quantities take two rows, and the taps come first. With `P = pole^4`:
_UNWIND = 2 * _TAPS  # 1 / P, 1 / P^2 and 1 / P^3
_WIND = _UNWIND + 6  # P^4
_DECAY = _WIND + 2  # |P|^2, |P|^4 and |P|^6
_STATE = _DECAY + 3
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
        self._held = np.zeros(_HISTORY, np.float32)  # The history, then samples not yet filtered.
        self._n_summed = 0  # Steps taken in the unfinished frame.
        self._closed = False

    def push(self, samples: np.ndarray) -> np.ndarray:
        """The frames that these samples finish, (n_frames, n_bands)."""
        signal = np.concatenate([self._held, samples], dtype=np.float32)
        n_steps = (len(signal) - _HISTORY) // (_STEPS * STRIDE) * _STEPS
        power = self._advance(signal, n_steps)
        self._held = signal[n_steps * STRIDE :].copy()
        return power

    def close(self, samples: np.ndarray | tuple[()] = ()) -> np.ndarray:
        """The remaining frames, after any last `samples`. Silence fills a partial one."""
        hop, n_summed = self.bands.hop, self._n_summed
        n_samples = n_summed * STRIDE + len(self._held) - _HISTORY + len(samples)
        silence = np.zeros(hop + _STEPS * STRIDE, np.float32)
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
    box = (np.polynomial.Polynomial(np.ones(STRIDE)) ** 4).coef
    taps = 2 * (1 - np.abs(poles)) ** 4 * box[:, None] * poles ** np.arange(_TAPS)[:, None]
    coefficients = np.vstack([taps[::-1], poles ** (STRIDE * np.c_[[-1, -2, -3, 4]])])
    rows = np.zeros((_ROWS, padded(n_bands, _WIDTH)), np.float32)
    rows[0:_DECAY:2, :n_bands], rows[1:_DECAY:2, :n_bands] = coefficients.real, coefficients.imag
    rows[_DECAY:_STATE, :n_bands] = np.abs(poles) ** (2 * STRIDE * np.c_[[1, 2, 3]])
    return rows.reshape(_ROWS, -1, _WIDTH).swapaxes(0, 1).reshape(-1, _ROWS * _WIDTH)


@inlined
def _at(row: int, band: int) -> np.uint64:
    """An unsigned index, because Numba's test for negative ones stops vectorisation."""
    return np.uint64(row * _WIDTH + band)


@inlined
def _read(table: np.ndarray, row: int, band: int) -> Complex:
    return table[_at(row, band)], table[_at(row + 1, band)]


@inlined
def _fir(signal: np.ndarray, table: np.ndarray, step: int, band: int) -> tuple[Complex, Complex]:
    """The FIR filter's output at this step and the next, which share each load of a tap."""
    re = im = next_re = next_im = np.float32(_NO_DENORMALS)
    for tap in range(_TAPS - 1):
        sample = signal[np.uint64(step * STRIDE + tap)]
        tap_re, tap_im = _read(table, 2 * tap, band)
        re, im = re + sample * tap_re, im + sample * tap_im
        sample = signal[np.uint64((step + 1) * STRIDE + tap)]
        next_re, next_im = next_re + sample * tap_re, next_im + sample * tap_im
    last = table[_at(2 * _TAPS - 2, band)]  # The newest sample's tap is real.
    re += signal[np.uint64(step * STRIDE + _TAPS - 1)] * last
    next_re += signal[np.uint64((step + 1) * STRIDE + _TAPS - 1)] * last
    return (re, im), (next_re, next_im)


@inlined
def _times(x: Complex, y: Complex) -> Complex:
    return x[0] * y[0] - x[1] * y[1], x[0] * y[1] + x[1] * y[0]


@inlined
def _plus(x: Complex, y: Complex) -> Complex:
    return x[0] + y[0], x[1] + y[1]


@inlined
def _power(x: Complex, decay: np.float32) -> np.float32:
    return np.float32(POWER_FLOOR) + decay * (x[0] * x[0] + x[1] * x[1])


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
    for step in range(0, n_steps, _STEPS):
        for band in range(n_lanes):
            x0, x1 = _fir(signal, table, step, band)
            x2, x3 = _fir(signal, table, step + 2, band)
            x1 = _times(x1, _read(table, _UNWIND, band))
            x2 = _times(x2, _read(table, _UNWIND + 2, band))
            x3 = _times(x3, _read(table, _UNWIND + 4, band))
            wind = _read(table, _WIND, band)
            for section in range(4):
                row = _STATE + 2 * section
                x0 = _plus(x0, _read(table, row, band))
                x1 = _plus(x1, x0)
                x2 = _plus(x2, x1)
                x3 = _plus(x3, x2)
                table[_at(row, band)], table[_at(row + 1, band)] = _times(x3, wind)
            table[_at(_POWER, band)] = _power(x0, np.float32(1))
            table[_at(_POWER + 1, band)] = _power(x1, table[_at(_DECAY, band)])
            table[_at(_POWER + 2, band)] = _power(x2, table[_at(_DECAY + 1, band)])
            table[_at(_POWER + 3, band)] = _power(x3, table[_at(_DECAY + 2, band)])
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
