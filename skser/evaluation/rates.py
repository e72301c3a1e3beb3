"""Decoding test audio without taking away anything that the model would have heard."""

import math

from sklearn.base import BaseEstimator

from skser.audio.clip import Clip, Source, is_on_disk, knows_its_rate
from skser.audio.gate import load
from skser.audio.resampling import resample
from skser.features.base import model_sample_rate


def heard_rate(model: BaseEstimator) -> float:
    """The rate at which a fitted model analyses audio, or infinity if only a part of it knows."""
    if rate := getattr(model, "sample_rate_", None):
        return rate
    rates = [v for k, v in model.get_params().items() if k.split("__")[-1] == "sample_rate"]
    return math.inf if None in rates else model_sample_rate(model)


def decode(bare_rate: float, highest_rate: float, numbered_source: tuple[int, Source]) -> Source:
    """The clip in memory. A rate is never raised, so that the model still sees a low one."""
    index, source = numbered_source
    samples, rate = load(source, bare_rate, f"Clip {index}")
    if not knows_its_rate(source):
        return samples
    name = str(source) if is_on_disk(source) else getattr(source, "name", None)
    return Clip(resample(samples, rate, min(rate, highest_rate)), min(rate, highest_rate), name)
