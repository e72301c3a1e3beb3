"""A small multilayer perceptron with logistic outputs, and its training by AdamW."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from skser.numerics.compiled import kernel
from skser.numerics.learning.products import row_products
from skser.persistence.state import State

Batch = Callable[[np.random.Generator], tuple[np.ndarray, np.ndarray]]
"""Draws float32 inputs and their targets from 0 to 1."""

BATCH_SIZE = 256
_WARM_UP_STEPS = 50
_WEIGHT_DECAY = 0.05
_FIRST_LOGIT = -2.0  # Most targets are zero.


class Network(NamedTuple):
    """Layers of `weights` (n_out, n_in) and `biases`, with a ReLU between them."""

    weights: list[np.ndarray]
    biases: list[np.ndarray]

    def logits(self, rows: np.ndarray) -> np.ndarray:
        """A row's logits do not depend on the other rows."""
        for layer, (weights, biases) in enumerate(zip(*self, strict=True)):
            rows = row_products(np.maximum(rows, 0, out=rows) if layer else rows, weights)
            rows += biases
        return rows

    def first_outputs(self, count: int) -> "Network":
        """The network without the outputs that only helped it learn."""
        return Network(*([*layers[:-1], layers[-1][:count].copy()] for layers in self))

    def export_state(self) -> State:
        arrays = {
            f"{name}_{index}": array
            for name, layers in self._asdict().items()
            for index, array in enumerate(layers)
        }
        return State({"n_layers": len(self.weights)}, arrays)

    @classmethod
    def from_state(cls, state: State, n_inputs: int, n_outputs: int) -> "Network":
        network, n_layers = cls([], []), int(state.positive_number("n_layers"))
        for index in range(n_layers):
            weights = state.array(
                f"weights_{index}", n_outputs if index == n_layers - 1 else None, n_inputs
            )
            n_inputs = len(weights)
            network.weights.append(np.ascontiguousarray(weights, np.float32))
            network.biases.append(state.array(f"biases_{index}", n_inputs).astype(np.float32))
        return network


def train_network(
    batch: Batch,
    sizes: Sequence[int],
    n_steps: int,
    rate: float,
    seed: int,
    output_weights: np.ndarray | float = 1.0,
) -> Network:
    """Minimise the cross-entropy of each output, at a learning `rate` that falls to zero."""
    random = np.random.default_rng(seed)
    # One flat array of each, so that a step of Adam is one call.
    n_values = sum((n_in + 1) * n_out for n_in, n_out in pairwise(sizes))
    values, gradients, means, squares = np.zeros((4, n_values), np.float32)
    network, slopes = _as_layers(values, sizes), _as_layers(gradients, sizes)
    for weights in network.weights:
        weights[:] = random.normal(0, weights.shape[1] ** -0.5, weights.shape)
    network.biases[-1][:] = _FIRST_LOGIT
    for step in range(n_steps):
        backpropagate(network, *batch(random), output_weights, slopes)
        now = rate * min((step + 1) / _WARM_UP_STEPS, 1 - step / n_steps)
        _adam_step(values, gradients, means, squares, np.float32(now))
    return network


def fit_probability(inputs: np.ndarray, targets: np.ndarray, n_steps: int, seed: int) -> Network:
    """A tiny network whose one output is the logit of `targets`."""
    inputs, targets = inputs.astype(np.float32), targets.astype(np.float32)[:, None]

    def batch(random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        chosen = random.integers(len(inputs), size=BATCH_SIZE)
        return inputs[chosen], targets[chosen]

    return train_network(batch, [inputs.shape[1], 16, 1], n_steps if len(inputs) else 0, 0.01, seed)


def backpropagate(
    network: Network,
    inputs: np.ndarray,
    targets: np.ndarray,
    output_weights: np.ndarray | float,
    slopes: Network,
) -> None:
    """Put the gradient of the summed, weighted cross-entropy in `slopes`."""
    layers = [inputs]
    for index, (weights, biases) in enumerate(zip(*network, strict=True)):
        below = np.maximum(layers[-1], 0, out=layers[-1]) if index else inputs
        layers.append(below @ weights.T)
        layers[-1] += biases
    errors = (expit(layers.pop().clip(-20, 20)) - targets) * output_weights  # Clipped, or denormal.
    for index in reversed(range(len(layers))):
        np.matmul(errors.T, layers[index], out=slopes.weights[index])
        errors.sum(axis=0, out=slopes.biases[index])
        if index:
            errors = errors @ network.weights[index]
            errors *= layers[index] > 0


def _as_layers(values: np.ndarray, sizes: Sequence[int]) -> Network:
    network = Network([], [])
    for n_in, n_out in pairwise(sizes):
        weights, biases, values = np.split(values, [n_in * n_out, (n_in + 1) * n_out])
        network.weights.append(weights.reshape(n_out, n_in))
        network.biases.append(biases)
    return network


@kernel
def _adam_step(
    values: np.ndarray,
    gradients: np.ndarray,
    means: np.ndarray,
    squares: np.ndarray,
    rate: np.float32,
) -> None:
    tiny = np.float32(1e-16)  # Keeps a dead unit's averages out of the denormal range.
    for i in range(len(values)):
        means[i] = np.float32(0.9) * means[i] + np.float32(0.1) * gradients[i] + tiny
        squares[i] = np.float32(0.99) * squares[i] + np.float32(0.01) * gradients[i] ** 2 + tiny
        values[i] -= rate * (means[i] / np.sqrt(squares[i]) + np.float32(_WEIGHT_DECAY) * values[i])
