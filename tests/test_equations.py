"""The tables of equations in the manual, and the kernels against the equations' plain forms."""

import re
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest

from skser.numerics.spd import histogram, image_blocks, noise_boundary

ROW = re.compile(r"^\| (\d+) \| .* \| `(\w+)\.(\w+)` \|", re.MULTILINE)


@pytest.mark.parametrize(("method", "n_equations"), [("spd", 17), ("maps", 2)])
def test_each_equation_has_its_own_function(method, n_equations):
    rows = ROW.findall((Path(__file__).parents[1] / "docs" / f"{method}.md").read_text("utf-8"))
    assert [int(number) for number, *_ in rows] == list(range(1, n_equations + 1))
    for number, module, name in rows:
        function = getattr(import_module(f"skser.numerics.{method}.{module}"), name)
        assert re.match(rf"Eq\. {number}\b", function.__doc__)


def test_the_histogram_kernel_follows_equations_1_and_2(random):
    power = 10 ** random.uniform(-6, 1, (4000, 7))
    edges = np.r_[-np.inf, np.arange(-99, 1) * 0.5]
    expected = histogram.subband_distribution(histogram.normalised_levels(power), edges)
    # A level on a bin's edge can fall either way.
    np.testing.assert_allclose(histogram.level_histogram(power, 0.5, 100), expected, atol=3e-4)


@pytest.mark.parametrize("colour_map", ["jet", "grey"])
@pytest.mark.parametrize("shape", [(50, 100), (3, 17)])
def test_the_moments_kernel_follows_equations_6_to_8_and_16(colour_map, shape, random):
    image = random.random(shape)
    image[1, 5] = np.nan
    blocks = [
        block
        for channel in image_blocks.colour_channels(image, colour_map)
        for block in image_blocks.sub_blocks(channel, 10)
    ]
    found = image_blocks.block_moments(image[None], 10, colour_map).reshape(-1, 2)
    expected = [(block.mean(), image_blocks.central_moment(block, 2)) for block in blocks]
    np.testing.assert_allclose(found, expected, atol=1e-6)
    reliable = [image_blocks.is_reliable_block(block) for block in blocks]
    np.testing.assert_array_equal(np.isfinite(found[:, 0]), reliable)


def test_the_noise_boundary_of_a_worked_example():
    noise = np.zeros((3, 12), np.float32)
    noise[:, 1], noise[[0, 1, 2], [2, 5, 2]] = 0.75, 0.25
    edge = noise_boundary.noise_edge(noise, 1)
    assert edge.tolist() == [2.5, 5.5, 2.5]
    shift = noise_boundary.shift_by_correlation(np.roll(noise, 4, axis=1), noise)
    estimate = noise_boundary.noise_estimate(noise_boundary.smoothed_edge(edge, 3), shift)
    np.testing.assert_allclose(estimate, 7.5)
    masked = noise_boundary.mask_unreliable(np.ones((3, 12)), np.arange(12), estimate)
    np.testing.assert_array_equal(masked, np.tile([np.nan] * 8 + [1] * 4, (3, 1)))
