"""The work that the slowest rows cannot do without, with none of skser's checks around it."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import soundfile
import soxr

import skser
from benchmarks import baselines, peer
from benchmarks.common import RATE
from benchmarks.inputs import NOISE, clips, files, fit_and_predict
from benchmarks.timing import Rival, compare, cores, start_table
from skser.numerics.maps.pursuit import Pursuit
from skser.numerics.spectra.short_time import frames, mean_mfcc
from skser.numerics.texture.sums import sums_of


def limits() -> None:
    few, (X, y), (clip,) = files(40, 5)[0], files(200, 5), clips(1, 1)[0]
    bands = skser.GammatoneTexture().fit([clip]).bands_
    maps = [cls().fit([clip]) for cls in (skser.ScaleFrequencyMap, skser.DampingFrequencyMap)]
    pursuits = [Pursuit(fitted.dictionary_) for fitted in maps]

    def mfcc(samples: np.ndarray) -> None:
        mean_mfcc(samples, RATE, 13, 40, 256, 128)

    def texture(samples: np.ndarray) -> None:
        sums_of([bands.power(samples)], 1)

    def maps_and_mfcc(samples: np.ndarray) -> None:
        mean_mfcc(samples, RATE, 20, 40, 512, 256)
        for pursuit in pursuits:
            pursuit.decompose(frames(samples, 256, 128), 60)

    recipe = peer.Peer()
    start_table()
    with cores(1):
        arrays = clips(40, 5)[0]
        compare(
            {"The texture's filterbank, 40 x 5 s": partial(_on_arrays, arrays, bands.power)},
            baselines.clip_by_clip("librosa statistics", peer.features, arrays),
        )
        compare(
            {
                "Decoding and resampling, 40 files": partial(_on_files, few, len),
                "Those and MFCCs, 40 files": partial(_on_files, few, mfcc),
            },
            baselines.clip_by_clip("librosa", baselines.mean_mfcc, few),
        )
        compare(
            {"Those and the texture kernels, 40 files": partial(_on_files, few, texture)},
            baselines.clip_by_clip("librosa statistics", peer.features, few),
        )
        whole_job = partial(fit_and_predict, recipe, X, y, np.arange(len(y)) % 5 == 0, NOISE)
        compare(
            {"Those, both pursuits and MFCCs, 200 files": partial(_on_files, X, maps_and_mfcc)},
            Rival("MFCC + SVM", whole_job),
        )
        compare(
            {"Both pursuits and MFCCs, 1 x 1 s": partial(maps_and_mfcc, clip)},
            Rival("MFCC + SVM", partial(recipe.predict, [clip])),
        )


def _on_arrays(arrays: list[np.ndarray], work: Callable[[np.ndarray], Any]) -> None:
    for samples in arrays:
        work(samples)


def _on_files(paths: list[str], work: Callable[[np.ndarray], Any]) -> None:
    for path in paths:
        samples, rate = soundfile.read(path, dtype="int16")
        work(soxr.resample(samples.astype(np.float32), rate, RATE))
