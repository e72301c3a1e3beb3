"""Writing the newest format version, and reading every version."""

import json
import os

import numpy as np

from skser.persistence.container import read_model, reporting_damage, write_model
from skser.persistence.migrations import Arrays, from_version_1, from_version_2
from skser.persistence.state import SavedModel, Settings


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
        if header["version"] == 1:
            return from_version_2(from_version_1(header, arrays))
        kind, feature_version = header["kind"], header["feature_version"]
        if not (isinstance(kind, str) and isinstance(feature_version, int)):
            raise ValueError("its kind is not a name, or its feature version not a whole number")
        model = SavedModel(dict(header["settings"]), arrays, kind, feature_version)
        return from_version_2(model) if header["version"] == 2 else model


def _check_finite(header: Settings, arrays: Arrays) -> None:
    try:
        json.dumps(header, allow_nan=False)
    except ValueError as error:
        raise ValueError("one of its settings is not finite") from error
    for name, array in arrays.items():
        if not np.isfinite(array).all():
            raise ValueError(f"its {name} is not finite")
