"""Colour mapping and block moments (Eq. 6 to 9), shared by the SPD and spectrogram images."""

from functools import lru_cache

import numpy as np

from skser.numerics.compiled import in_order_kernel

COLOURS = {"jet": ("red", "green", "blue"), "grey": ("grey",)}
"""The channels of each colour map."""


@lru_cache(maxsize=32)
def block_limits(size: int, n_blocks: int) -> np.ndarray:
    """Start and stop of each block along an axis. On a short axis, blocks share pixels."""
    edges = [i * size // n_blocks for i in range(n_blocks + 1)]
    return np.array([(edges[i], max(edges[i + 1], edges[i] + 1)) for i in range(n_blocks)])


def block_moments(images: np.ndarray, n_blocks: int, colour_map: str) -> np.ndarray:
    """Mean and variance of each block of each channel; NaN for a block with a NaN pixel.

    `images` is (n_images, height, width) in [0, 1], and the result
    (n_images, n_channels, n_blocks, n_blocks, 2).
    """
    rows, columns = (block_limits(size, n_blocks) for size in images.shape[1:])
    moments = np.empty((len(images), len(COLOURS[colour_map]), n_blocks, n_blocks, 2), np.float32)
    _moments(
        np.require(images, np.float32, ["C", "W"]), colour_map == "jet", rows, columns, moments
    )
    return moments


def moment_names(n_blocks: int, colour_map: str, row: str, column: str) -> list[str]:
    """Names of the flattened `block_moments`, with the axes called `row` and `column`."""
    return [
        f"{colour}_{row}{i}_{column}{j}_{moment}"
        for colour in COLOURS[colour_map]
        for i in range(n_blocks)
        for j in range(n_blocks)
        for moment in ("mean", "var")
    ]


@in_order_kernel
def _moments(
    images: np.ndarray, jet: bool, rows: np.ndarray, columns: np.ndarray, moments: np.ndarray
) -> None:
    width = images.shape[2]
    sums, squares = np.empty(width), np.empty(width)
    for image in range(len(images)):
        for channel in range(moments.shape[1]):
            for i in range(len(rows)):
                for x in range(width):
                    sums[x] = squares[x] = 0.0
                for y in range(rows[i, 0], rows[i, 1]):
                    pixels = images[image, y]
                    for x in range(width):
                        # Jet is three trapezoids, centred at 3/4, 1/2 and 1/4 of the grey scale.
                        grey: float = np.float64(pixels[x])
                        value = 1.5 - abs(4 * grey - (3 - channel)) if jet else grey
                        value = 0.0 if value < 0 else 1.0 if value > 1 else value  # Keeps NaN.
                        sums[x] += value
                        squares[x] += value * value
                for j in range(len(columns)):
                    size = (rows[i, 1] - rows[i, 0]) * (columns[j, 1] - columns[j, 0])
                    total = square = 0.0
                    for x in range(columns[j, 0], columns[j, 1]):
                        total += sums[x]
                        square += squares[x]
                    moments[image, channel, i, j, 0] = total / size
                    moments[image, channel, i, j, 1] = abs(square * size - total**2) / size**2
