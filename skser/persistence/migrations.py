"""Each earlier format version's model as the next version has it. Its results stay the same."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from skser.persistence.state import SavedModel, Settings, State

Arrays = Mapping[str, np.ndarray]

# Version 3 has more texture features after these. A detector's own follow them.
_OLD_TEXTURES, _ADDED_TEXTURES = 447, 68
_OLD_PAIRING = {"n_onsets": 3, "least_score": 0.003, "reach": 0}
_UNSEEN = {"mean": 0, "scale": 1, "bound": 0, "landmarks": 0}  # Values that hide a feature.


def from_version_1(header: Settings, arrays: Arrays) -> SavedModel:
    """Always a classifier on the first features, whose arrays are all its ridge's."""
    parameters = header["parameters"]
    settings = {name: header[name] for name in ("parameters", "classes", "class_type")}
    ridge = {
        "parameters": {name: parameters[name] for name in ("alpha", "gamma", "n_landmarks")},
        "classes": list(range(len(header["classes"]))),
        "class_type": "int64",
        "sharpness": header["sharpness"],
        "low_score": 0.0,
    }
    settings |= dict.fromkeys(["sample_rate", "analysis_rate"], parameters["sample_rate"])
    model = SavedModel(settings, {"floor": np.zeros(48, np.float32)}, "classifier", 1)
    return model.with_part(
        "ridge", State(ridge, {**arrays, "bound": np.full(len(arrays["mean"]), 1e30)})
    )


def from_version_2(model: SavedModel) -> SavedModel:
    """Its ridges do not see the added features, and a detector's judge and namer are two judges."""
    arrays = {
        name.replace("/judge/", "/judge_0/").replace("/namer/", "/judge_1/"): _widened(name, array)
        for name, array in model.arrays.items()
    }
    model = replace(model, arrays=arrays)
    if model.kind != "detector":
        return replace(model, arrays=_with_open_set(model).arrays)
    listener = {**model.settings["listener"], "n_judges": 2, **_OLD_PAIRING}
    listener["judge_0"], listener["judge_1"] = listener.pop("judge"), listener.pop("namer")
    model = replace(model, settings={**model.settings, "listener": listener})
    return model.with_part("classifier", _with_open_set(model.part("classifier")))


def _widened(name: str, array: np.ndarray) -> np.ndarray:
    unseen = _UNSEEN.get(name.rpartition("/")[2])
    if unseen is None:
        return array
    if array.shape[-1:] < (_OLD_TEXTURES,):
        raise ValueError(f"its {name} has shape {array.shape}")
    return np.insert(array, [_OLD_TEXTURES] * _ADDED_TEXTURES, unseen, axis=-1)


def _with_open_set(classifier: State) -> State:
    """All classes had one threshold, for the top score plus half the second."""
    ridge = classifier.part("ridge")
    n_classes, low_score = len(ridge.array("intercept", None)), float(ridge.settings["low_score"])
    threshold = np.clip(1.6 * low_score, 0.25, np.interp(n_classes, (2, 5), (0.52, 0.66)))
    added = {
        "thresholds": np.full(n_classes, threshold),
        "shares": np.array([0.5, 0, 0]),
        "ridge/usual_scores": np.full(n_classes, low_score),
    }
    return replace(classifier, arrays={**classifier.arrays, **added})
