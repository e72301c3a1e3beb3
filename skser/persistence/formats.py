"""Writing the newest format version, and reading every version."""

import json
import os
from collections.abc import Callable, Mapping

import numpy as np

from skser.persistence.container import read_model, reporting_damage, write_model
from skser.persistence.state import SavedModel, Settings, State

Arrays = Mapping[str, np.ndarray]


def write_saved_model(path: str | os.PathLike, model: SavedModel) -> None:
    """Write the file whole or not at all."""
    header = {
        "kind": model.kind,
        "feature_version": model.feature_version,
        "settings": model.settings,
    }
    try:
        _check_finite(header, model.arrays)
    except ValueError as error:
        raise ValueError(f"Cannot save the model to {path}: {error}.") from error
    write_model(path, header, dict(model.arrays))


def read_saved_model(path: str | os.PathLike) -> SavedModel:
    """The model in a file of any format version."""
    header, arrays = read_model(path)
    with reporting_damage(path):
        _check_finite(header, arrays)
        return _READERS[header["version"]](header, arrays)


def _read_version_1(header: Settings, arrays: Arrays) -> SavedModel:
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


def _read_version_2(header: Settings, arrays: Arrays) -> SavedModel:
    kind, feature_version = header["kind"], header["feature_version"]
    if not (isinstance(kind, str) and isinstance(feature_version, int)):
        raise ValueError("its kind is not a name, or its feature version not a whole number")
    return SavedModel(dict(header["settings"]), arrays, kind, feature_version)


_READERS: dict[int, Callable[[Settings, Arrays], SavedModel]] = {
    1: _read_version_1,
    2: _read_version_2,
}


def _check_finite(header: Settings, arrays: Arrays) -> None:
    try:
        json.dumps(header, allow_nan=False)
    except ValueError as error:
        raise ValueError("one of its settings is not finite") from error
    for name, array in arrays.items():
        if not np.isfinite(array).all():
            raise ValueError(f"its {name} is not finite")
