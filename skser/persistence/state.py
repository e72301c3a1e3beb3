"""What an estimator exports and imports: plain settings and named arrays."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

Settings = Mapping[str, Any]
"""Named values that JSON can hold."""

Whole = TypeVar("Whole", bound="State")


@dataclass(frozen=True, eq=False)
class State:
    """A fitted estimator's state. It may come from a file, so the getters check what they give."""

    settings: Settings
    arrays: Mapping[str, np.ndarray]

    def with_part(self: Whole, name: str, part: "State") -> Whole:
        """This state, with that of an inner estimator under `name`."""
        arrays = {f"{name}/{key}": array for key, array in part.arrays.items()}
        return replace(
            self, settings={**self.settings, name: part.settings}, arrays={**self.arrays, **arrays}
        )

    def part(self, name: str) -> "State":
        """What `with_part` put under `name`."""
        prefix = f"{name}/"
        arrays = {k.removeprefix(prefix): v for k, v in self.arrays.items() if k.startswith(prefix)}
        return State(self.settings[name], arrays)

    def array(self, name: str, *shape: int | None) -> np.ndarray:
        """The array, which must have `shape`. None stands for any length above zero."""
        array = self.arrays[name]
        if array.ndim != len(shape) or not all(
            length > 0 if wanted is None else length == wanted
            for length, wanted in zip(array.shape, shape, strict=True)
        ):
            raise ValueError(f"its {name} has shape {array.shape}, not {shape}")
        return array

    def positive_number(self, name: str) -> float:
        value = self.settings[name]
        if not (isinstance(value, int | float) and value > 0):
            raise ValueError(f"its {name} is {value!r}, not a positive number")
        return value

    def classes(self) -> np.ndarray:
        """The labels that `class_settings` stored."""
        values = self.settings["classes"]
        classes = np.array(values, self.settings["class_type"])
        if classes.ndim != 1 or classes.tolist() != values or len(set(values)) != len(values):
            raise ValueError("its classes are not distinct labels of their class_type")
        return classes

    def parameters_for(self, known: Mapping[str, object]) -> dict[str, object]:
        """Those of the stored constructor arguments that are still `known`.

        They serve only a refit, so a constructor can gain and lose arguments between releases.
        """
        return {
            name: tuple(value) if isinstance(value, list) else value
            for name, value in self.settings["parameters"].items()
            if name in known
        }


@dataclass(frozen=True, eq=False)
class SavedModel(State):
    """A whole model's state, what kind of model it is, and which features it was trained on."""

    kind: str
    feature_version: int


def class_settings(classes: np.ndarray) -> Settings:
    """Labels, with what is needed to give them their type back."""
    dtype = classes.dtype
    return {
        "classes": [plain(label) for label in classes],
        "class_type": dtype.kind if dtype.kind in "OU" else dtype.name,
    }


def parameter_settings(parameters: Mapping[str, object]) -> Settings:
    """Constructor arguments, for `State.parameters_for`."""
    return {"parameters": {name: plain(value) for name, value in parameters.items()}}


def plain(value: object) -> object:
    """A parameter or label as JSON holds it. A `RandomState` has done its work, and is dropped."""
    return None if isinstance(value, np.random.RandomState) else np.asarray(value).tolist()
