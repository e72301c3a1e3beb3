import numpy as np
import pytest
from matplotlib.figure import Figure

from skser import Event, add_noise, make_spd_pipeline, plot
from skser.evaluation.clips import Evaluation


@pytest.fixture
def ax():
    return Figure().subplots()


def test_spectrogram_axes_are_in_hertz_and_seconds(ax):
    tone = np.sin(2 * np.pi * 1000 * np.arange(32000) / 16000)
    assert plot.events(tone, [Event(0.5, 1, "$a", 1)], ax=ax) is ax
    ticks = dict(
        zip([label.get_text() for label in ax.get_yticklabels()], ax.get_yticks(), strict=True)
    )
    assert ax.images[0].get_array().mean(axis=1).argmax() == round(ticks["1000"])
    assert ax.get_xlim() == pytest.approx((0, 2))
    assert [text.get_text() for text in ax.texts] == ["$a"]


def test_spd_image_shades_the_blocks_that_the_features_mask(ax, events, babble):
    (noisy,) = add_noise(events[0][:1], babble, 10, random_state=0)
    features = make_spd_pipeline()[:-1].fit([noisy]).transform([noisy], noise=babble)
    plot.spd_image(noisy, babble, ax=ax)
    assert len(ax.patches) == np.isnan(features).sum() // 6 > 0


@pytest.mark.parametrize("draw", [plot.scale_frequency_map, plot.damping_frequency_map])
def test_maps_put_a_tone_in_its_row(draw, ax):
    draw(np.sin(2 * np.pi * 2150 * np.arange(8000) / 16000), ax=ax)
    assert ax.get_yticklabels()[ax.images[0].get_array().max(axis=1).argmax()].get_text() == "2150"


def test_accuracy_lines(ax):
    result = Evaluation(np.array([0, 1]), {"clean": np.array([0, 1]), "0 dB": np.array([0, 0])})
    assert list(plot.accuracy({"a": result}, ax=ax).lines[0].get_ydata()) == [100, 50]
