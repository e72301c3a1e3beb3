"""Colour mapping and block moments (Eq. 6 to 9 and 16), for the SPD and spectrogram images.

`colour_channels`, `sub_blocks`, `central_moment` and `is_reliable_block` are the plain form of
`block_moments`' kernel.
"""

from functools import lru_cache

import numpy as np

from skser.numerics.compiled import in_order_kernel

COLOURS = {"jet": ("red", "green", "blue"), "grey": ("grey",)}
"""The channels of each colour map."""


def colour_channels(image: np.ndarray, colour_map: str) -> np.ndarray:
    """Eq. 6: `M_c(f, b) = h_c(H(f, b))`, one monochrome image for each channel `c`.

    Jet's `h_c` are trapezoids, centred at 3/4, 1/2 and 1/4 of the grey scale.
    """
    if colour_map == "grey":
        return image[None].clip(0, 1)
    return np.array([1.5 - np.abs(4 * image - centre) for centre in (3, 2, 1)]).clip(0, 1)


def sub_blocks(channel: np.ndarray, n_blocks: int) -> list[np.ndarray]:
    """Eq. 7: the `n_blocks ** 2` blocks `L_ij` of a monochrome image `M`, row by row."""
    rows, columns = (block_limits(size, n_blocks) for size in channel.shape)
    return [channel[top:bottom, left:right] for top, bottom in rows for left, right in columns]


def central_moment(block: np.ndarray, k: int) -> float:
    """Eq. 8: `mu_k = E[(X - E[X])^k]` over a block's pixels."""
    return float(np.mean((block - block.mean()) ** k))


def is_reliable_block(block: np.ndarray) -> bool:
    """Eq. 16: `x_ij` is reliable if all of `L_ij` lies in `H_r`, so that no pixel is NaN."""
    return not np.isnan(block).any()


@lru_cache(maxsize=32)
def block_limits(size: int, n_blocks: int) -> np.ndarray:
    """Start and stop of each block along an axis. On a short axis, blocks share pixels."""
    edges = [i * size // n_blocks for i in range(n_blocks + 1)]
    return np.array([(edges[i], max(edges[i + 1], edges[i] + 1)) for i in range(n_blocks)])


def block_moments(images: np.ndarray, n_blocks: int, colour_map: str) -> np.ndarray:
    """Eq. 9: `x_ij = (mean(L_ij), variance(L_ij))` in each channel; NaN for an unreliable block.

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
