"""Features of a sound's spectrum, modulation and rhythm, from the sums of `sums_of`.

Most are ratios or correlations, so they change little with a sound's colour or level. Saved models
depend on these definitions: a change needs a new feature version, and an addition a migration.
"""

from functools import cache

import numpy as np

from skser.numerics.spectra.short_time import dct_basis
from skser.numerics.texture.sums import (
    AMPLITUDE_SQUARES,
    BAND_LAGS,
    N_BANDS,
    N_SCALES,
    N_ZONES,
    RIDGE_ALONG_BANDS,
    RIDGE_ALONG_TIME,
    SUMS,
    SWEEP_SCALES,
    ZONES,
)

_N_COURSE_CEPSTRA = 10
_N_ATTACK_SCALES = 6
_SYNCHRONY_SCALES = slice(0, 6, 2)
_RHYTHM_EDGES = np.array([2, 3, 4, 6, 9, 13, 19, 28, 42, 64, 96, 144, 220])
_TINY = np.float32(1e-9)

_DCT = dct_basis(N_BANDS, N_BANDS)
_ZONE_PAIRS = np.tril_indices(N_ZONES, -1)
_SCALE_FRAMES = 2 ** np.arange(N_SCALES, dtype=np.float32)[:, None]
_WIDE_ZONES = ZONES[:, 0::2] + ZONES[:, 1::2]
_WIDE_INNER_ZONES = np.pad(_WIDE_ZONES[1:-1], ((1, 1), (0, 0)))
_HAS_PARTNER = np.arange(N_BANDS) + np.array(BAND_LAGS)[:, None] < N_BANDS


def texture_features(sums: np.ndarray) -> np.ndarray:
    """A float32 row for each row from `sums_of`."""
    groups = [group.reshape(len(sums), -1) for group in _groups(sums.view(SUMS)[:, 0]).values()]
    return np.concatenate(groups, axis=1, dtype=np.float32)


@cache
def texture_names() -> list[str]:
    """Names such as `modulation_3_7`: the group, and the place along each of its axes."""
    return [
        "_".join([name, *map(str, place)])
        for name, group in _groups(np.zeros(1, SUMS)).items()
        for place in np.ndindex(group.shape[1:])
    ]


def _groups(sums: np.ndarray) -> dict[str, np.ndarray]:
    mean = sums["cepstrum_mean"]
    phases = sums["phase_level"] / (sums["phase_weight"][..., None] + _TINY)
    above, onsets = sums["frames_above"], sums["onset_correlation"]
    products = sums["products"]
    energy = _pooled(products[:, AMPLITUDE_SQUARES], ZONES) + _TINY
    ridges = _pooled(products[:, RIDGE_ALONG_TIME], ZONES)
    change = _pooled(sums["change"], _WIDE_ZONES)
    slope = _pooled(sums["slope"][:, SWEEP_SCALES], _WIDE_INNER_ZONES)
    sweep_size = np.sqrt(slope[:, :, :1] * change[:, SWEEP_SCALES, :1]) + _TINY
    covariance = sums["zone_change"][:, _SYNCHRONY_SCALES]
    deviation = np.sqrt(covariance.diagonal(axis1=2, axis2=3)) + np.float32(1e-4)
    correlation = covariance / (deviation[..., None] * deviation[..., None, :])
    return {
        "cepstrum": mean[:, :20],
        "detail": _pooled(sums["loud_amplitude"], _DCT[:, 20:]),
        "variation": np.sqrt(sums["cepstrum_squares"][..., :20]),
        "course": phases @ _DCT[:, :_N_COURSE_CEPSTRA] - mean[:, None, :_N_COURSE_CEPSTRA],
        "peak": sums["around_peak"] ** np.float32(2 / 3) @ _DCT[:, :6],
        "duration": np.log(above[:, :-1] + np.float32(0.5)),
        "activity": np.sqrt(above[:, :-1] / np.maximum(above[:, -1:], 1)),
        "rhythm": np.maximum.reduceat(onsets, _RHYTHM_EDGES, axis=1) / (onsets[:, :1] + _TINY),
        "tonality": np.log(ridges[:, 0] / energy[:, 0] + np.float32(1e-5)),
        "steadiness": ridges[:, 1:] / (ridges[:, :1] + np.float32(1e-6)),
        "harmonicity": _pooled(products[:, RIDGE_ALONG_BANDS] * _HAS_PARTNER, _WIDE_ZONES)
        / (_pooled(products[:, RIDGE_ALONG_TIME][:, :1], _WIDE_ZONES) + np.float32(1e-6)),
        "modulation": np.log(
            _pooled(sums["change"][:, :, 0], ZONES) * _SCALE_FRAMES / energy + np.float32(1e-4)
        ),
        "attack": change[:, :_N_ATTACK_SCALES, 1] / (change[:, :_N_ATTACK_SCALES, 2] + _TINY),
        "sweep": slope[:, :, 1:] / sweep_size,
        "synchrony": correlation[..., _ZONE_PAIRS[0], _ZONE_PAIRS[1]],
        "swell": sums["swell"][:, 1:] / (sums["swell"][:, :1] + np.float32(1e-4)),
        "beat": sums["beat"][:, 1:] / (sums["beat"][:, :1] + np.float32(1e-4)),
    }


def _pooled(sums: np.ndarray, pooling: np.ndarray) -> np.ndarray:
    """One matrix product for each record, so that its rounding does not depend on the others."""
    pooled = sums.reshape(len(sums), -1, N_BANDS) @ pooling
    return pooled.reshape(*sums.shape[:-1], -1)
