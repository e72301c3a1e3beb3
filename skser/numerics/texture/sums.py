"""One compiled pass over a gammatone spectrogram, for the sums behind the texture features.

Spectrograms are (n_frames, N_BANDS) and handled flat, so that a shift in time or band is a slice.
"""

from collections.abc import Iterable

import numpy as np

from skser.numerics.compiled import fast_exp2, fast_log2, kernel, subroutine
from skser.numerics.spectra.short_time import dct_basis
from skser.numerics.texture.envelopes import BEAT_EDGES, N_QUARTERS, SWELL_LAGS, add_envelopes

N_BANDS = 48
N_ZONES = 8  # Runs of neighbouring bands.
N_CEPSTRA = 24
N_PHASES = 4  # Overlapping parts of the sound, from its start to its end.
N_SCALES = 8  # Each has frames twice as long as the one before.
N_LAGS = 512
SWEEP_SCALES = (1, 3)
TONE_LAGS = (0, 1, 6, 16, 40)
BAND_LAGS = (1, 2, 3, 4, 6)
PEAK_EDGES = (-40, -10, -2, 2, 6, 14, 30, 62, 126)  # Frames after the loudest one.
LOUDNESS_STEPS = (0.5, 0.2, 0.05, 0.01, 0.001, 0.0)

# The rows of `products`, which one loop fills because three would take longer to compile.
_LAGS = (0, *(lag * N_BANDS for lag in TONE_LAGS), *BAND_LAGS)
AMPLITUDE_SQUARES = slice(0, 1)
RIDGE_ALONG_TIME = slice(1, 1 + len(TONE_LAGS))
RIDGE_ALONG_BANDS = slice(1 + len(TONE_LAGS), len(_LAGS))

_FLOOR = 1e-6  # 60 dB below the peak.
_EXPONENT = 0.3
_TO_CEPSTRA = dct_basis(N_BANDS, N_CEPSTRA)
ZONES = np.repeat(np.eye(N_ZONES, dtype=np.float32), N_BANDS // N_ZONES, axis=0)

# `level` is log power and `amplitude` compressed power. `change` is the amplitude's difference
# along time, `slope` along bands, and `ridge` its excess over the two bands beside it.
SUMS = np.dtype(
    [
        ("phase_weight", np.float32, N_PHASES),
        ("phase_level", np.float32, (N_PHASES, N_BANDS)),
        ("loud_amplitude", np.float32, N_BANDS),
        ("cepstrum_mean", np.float32, N_CEPSTRA),
        ("cepstrum_squares", np.float32, (2, N_CEPSTRA)),  # About the mean, and of the delta.
        ("around_peak", np.float32, (len(PEAK_EDGES) - 1, N_BANDS)),
        ("frames_above", np.float32, len(LOUDNESS_STEPS)),
        ("onset_correlation", np.float32, N_LAGS),
        ("products", np.float32, (len(_LAGS), N_BANDS)),
        ("change", np.float32, (N_SCALES, 3, N_BANDS)),  # Squared, cubed, and cubed unsigned.
        ("slope", np.float32, (N_SCALES, 3, N_BANDS)),  # Squared, times change, and that unsigned.
        ("zone_change", np.float32, (N_SCALES, N_ZONES, N_ZONES)),
        ("swell", np.float32, (len(SWELL_LAGS), N_QUARTERS)),
        ("beat", np.float32, (len(BEAT_EDGES) - 1, N_QUARTERS)),
    ]
)


def sums_of(spectrograms: Iterable[np.ndarray], count: int) -> np.ndarray:
    """A row for each of `count` float32 spectrograms, with the bytes of its `SUMS` record.

    NumPy joins and copies bytes much faster than records.
    """
    rows = np.zeros((count, SUMS.itemsize), np.uint8)
    records = rows.view(SUMS)
    for index, power in enumerate(spectrograms):
        _fill(power.reshape(-1), _TO_CEPSTRA, ZONES, records[index])
    return rows


@subroutine
def _add_weighted(row: np.ndarray, start: int, weight: np.float32, total: np.ndarray) -> None:
    for band in range(N_BANDS):
        total[band] += weight * row[np.uint64(start + band)]


@subroutine
def _add_lagged_products(values: np.ndarray, lag: int, total: np.ndarray) -> None:
    """For each band, sum each value times the one `lag` places on."""
    start, stop = 0, len(values) - lag - N_BANDS
    while start + 3 * N_BANDS <= stop:  # Four frames at a time, to write `total` less often.
        for band in range(N_BANDS):
            products = np.float32(0)
            for frame in range(4):
                at = start + frame * N_BANDS + band
                products += values[np.uint64(at)] * values[np.uint64(at + lag)]
            total[band] += products
        start += 4 * N_BANDS
    for at in range(start, stop + N_BANDS):
        total[at % N_BANDS] += values[np.uint64(at)] * values[np.uint64(at + lag)]


@subroutine
def _projected(values: np.ndarray, basis: np.ndarray) -> np.ndarray:
    frames = values.reshape(-1, N_BANDS)
    return np.dot(frames, basis, np.empty((len(frames), basis.shape[1]), np.float32))


@subroutine
def _compress(power: np.ndarray, level: np.ndarray, amplitude: np.ndarray) -> np.ndarray:
    """Fill `level` and `amplitude`, and return each frame's power over the loudest frame's."""
    peak_bits, bits = np.int32(0), power.view(np.int32)  # Integer maxima vectorise.
    for i in range(len(bits)):
        peak_bits = max(peak_bits, bits[i])
    scale = np.float32(1) / np.int32(peak_bits).view(np.float32)
    for i in range(len(power)):
        level[i] = fast_log2(power[i] * scale + np.float32(_FLOOR))
    for i in range(len(power)):
        amplitude[i] = fast_exp2(np.float32(_EXPONENT) * level[i])
    loudness, loudest = np.empty(len(power) // N_BANDS, np.float32), np.float32(0)
    for t in range(len(loudness)):
        total = np.float32(0)
        for band in range(N_BANDS):
            total += power[np.uint64(t * N_BANDS + band)]
        loudness[t], loudest = total, max(loudest, total)
    for t in range(len(loudness)):
        loudness[t] /= loudest
    return loudness


@subroutine
def _add_spectra(
    level: np.ndarray, amplitude: np.ndarray, loudness: np.ndarray, sums: np.record
) -> None:
    """Loudness-weighted spectra of each phase, and mean spectra around the loudest moment."""
    n_frames, total, loudest, peak = len(loudness), 0.0, 0.0, 0
    for t in range(n_frames):
        total += loudness[t]
        nearby = loudness[max(t - 1, 0)] + loudness[t] + loudness[min(t + 1, n_frames - 1)]
        if nearby > loudest:
            loudest, peak = nearby, t
        for i in range(len(LOUDNESS_STEPS)):
            sums["frames_above"][i] += loudness[t] >= LOUDNESS_STEPS[i]
    elapsed = 0.0
    for t in range(n_frames):
        # Time is measured in energy, so that silence and weak noise hardly count.
        position = (elapsed + 0.5 * loudness[t]) / total * (N_PHASES - 1)
        elapsed += loudness[t]
        first = min(int(position), N_PHASES - 2)
        for phase in range(first, first + 2):
            weight = np.float32(np.sqrt(loudness[t]) * (1 - abs(position - phase)))
            sums["phase_weight"][phase] += weight
            _add_weighted(level, t * N_BANDS, weight, sums["phase_level"][phase])
        _add_weighted(
            amplitude, t * N_BANDS, np.float32(loudness[t] / total), sums["loud_amplitude"]
        )
    for part in range(len(PEAK_EDGES) - 1):
        start, stop = max(peak + PEAK_EDGES[part], 0), min(peak + PEAK_EDGES[part + 1], n_frames)
        for t in range(start, stop):
            weight = np.float32(1 / (stop - start))
            _add_weighted(amplitude, t * N_BANDS, weight, sums["around_peak"][part])


@subroutine
def _add_cepstra(cepstra: np.ndarray, loudness: np.ndarray, sums: np.record) -> None:
    mean, squares, total = sums["cepstrum_mean"], sums["cepstrum_squares"], np.float32(0)
    for t in range(len(loudness)):
        total += np.sqrt(loudness[t])
    for t in range(len(loudness)):
        weight = np.sqrt(loudness[t]) / total
        for i in range(N_CEPSTRA):
            mean[i] += weight * cepstra[t, i]
    for t in range(len(loudness)):
        weight = np.sqrt(loudness[t]) / total
        before, after = np.uint64(max(t - 2, 0)), np.uint64(min(t + 2, len(loudness) - 1))
        for i in range(N_CEPSTRA):
            offset, delta = cepstra[t, i] - mean[i], cepstra[after, i] - cepstra[before, i]
            squares[0, i] += weight * offset * offset
            squares[1, i] += weight * delta * delta


@subroutine
def _add_rhythm(zones: np.ndarray, correlation: np.ndarray) -> None:
    """The autocorrelation of rises in the summed amplitude."""
    n_rises, mean = max(len(zones) - 2, 0), np.float32(0)
    rises = np.empty(n_rises, np.float32)
    for t in range(n_rises):
        rise = np.float32(0)
        for zone in range(N_ZONES):
            rise += zones[t + 2, zone] - zones[t, zone]
        rises[t] = max(rise, np.float32(0))
        mean += rises[t] / np.float32(n_rises)
    for t in range(n_rises):
        rises[t] -= mean
    for lag in range(min(N_LAGS, n_rises)):
        total = np.float32(0)
        for t in range(n_rises - lag):
            total += rises[t] * rises[np.uint64(t + lag)]
        correlation[lag] = total


@subroutine
def _add_products(amplitude: np.ndarray, ridge: np.ndarray, sums: np.record) -> None:
    for i in range(len(amplitude) - 2):
        ridge[i + 1] = amplitude[i + 1] - np.float32(0.5) * (amplitude[i] + amplitude[i + 2])
    for start in range(0, len(ridge), N_BANDS):
        ridge[start] = ridge[start + N_BANDS - 1] = 0
    for i in range(len(_LAGS)):
        _add_lagged_products(ridge if i else amplitude, _LAGS[i], sums["products"][i])


@subroutine
def _add_changes(amplitude: np.ndarray, n_frames: int, totals: np.ndarray) -> None:
    flat = totals.reshape(-1)
    for start in range(0, (n_frames - 1) * N_BANDS, N_BANDS):
        for band in range(N_BANDS):
            at = start + band
            change = amplitude[np.uint64(at + N_BANDS)] - amplitude[np.uint64(at)]
            flat[band] += change * change
            flat[N_BANDS + band] += change * change * change
            flat[2 * N_BANDS + band] += change * change * abs(change)


@subroutine
def _add_slopes(amplitude: np.ndarray, n_frames: int, totals: np.ndarray) -> None:
    """The first and last band's sums mix in other frames, and are not used."""
    flat = totals.reshape(-1)
    for start in range(N_BANDS, (n_frames - 2) * N_BANDS, N_BANDS):
        for band in range(N_BANDS):
            now, then = start + band, start + band + N_BANDS
            change = amplitude[np.uint64(then)] - amplitude[np.uint64(now)]
            slope = amplitude[np.uint64(now + 1)] - amplitude[np.uint64(now - 1)]
            slope += amplitude[np.uint64(then + 1)] - amplitude[np.uint64(then - 1)]
            flat[band] += slope * slope
            flat[N_BANDS + band] += slope * change
            flat[2 * N_BANDS + band] += abs(slope * change)


@subroutine
def _add_zone_changes(zones: np.ndarray, n_frames: int, totals: np.ndarray) -> None:
    changes = np.empty(N_ZONES * n_frames, np.float32)
    for t in range(n_frames - 1):
        for zone in range(N_ZONES):
            changes[np.uint64(zone * n_frames + t)] = zones[t + 1, zone] - zones[t, zone]
    for a in range(N_ZONES):
        for b in range(a + 1):
            total = np.float32(0)
            for t in range(n_frames - 1):
                total += changes[np.uint64(a * n_frames + t)] * changes[np.uint64(b * n_frames + t)]
            totals[a, b] = total


@subroutine
def _halve(values: np.ndarray, n_frames: int, width: int, halved: np.ndarray) -> None:
    """Average pairs of frames."""
    for t in range(n_frames // 2):
        for i in range(width):
            at = 2 * t * width + i
            pair = values[np.uint64(at)] + values[np.uint64(at + width)]
            halved[np.uint64(t * width + i)] = np.float32(0.5) * pair


@kernel
def _fill(
    power: np.ndarray, to_cepstra: np.ndarray, to_zones: np.ndarray, record: np.ndarray
) -> None:
    sums, n_frames = record[0], len(power) // N_BANDS
    level, amplitude = np.empty(len(power), np.float32), np.empty(len(power), np.float32)
    loudness = _compress(power, level, amplitude)
    _add_spectra(level, amplitude, loudness, sums)
    _add_cepstra(_projected(level, to_cepstra), loudness, sums)
    spare = level
    _add_products(amplitude, spare, sums)
    zones = _projected(amplitude, to_zones)
    _add_rhythm(zones, sums["onset_correlation"])
    for scale in range(N_SCALES):
        if n_frames < 2:
            break
        _add_changes(amplitude, n_frames, sums["change"][scale])
        _add_zone_changes(zones, n_frames, sums["zone_change"][scale])
        if scale == 1:
            add_envelopes(zones, n_frames, sums["swell"], sums["beat"])
        if scale in SWEEP_SCALES:
            _add_slopes(amplitude, n_frames, sums["slope"][scale])
        _halve(amplitude, n_frames, N_BANDS, spare)
        _halve(zones.reshape(-1), n_frames, N_ZONES, zones.reshape(-1))
        amplitude, spare, n_frames = spare, amplitude, n_frames // 2
