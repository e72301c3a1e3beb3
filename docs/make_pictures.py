"""Draws the manual's pictures from synthetic sounds: `python docs/make_pictures.py`."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import skser
from skser import plot
from skser.datasets import make_noise, make_sound_events
from skser.methods import make_method

FOLDER = Path(__file__).parent / "images"
RATE = 16_000

clips, labels = make_sound_events()
babble = make_noise("babble", 20)
ring = clips[20]


def panels(count: int, width: float) -> tuple[Figure, np.ndarray]:
    figure = Figure(figsize=(width, 3.2), layout="constrained")
    return figure, figure.subplots(1, count, squeeze=False)[0]


def save(figure: Figure, name: str) -> None:
    figure.savefig(FOLDER / f"{name}.png", dpi=80)


figure, axes = panels(3, 13)
(noisy,) = skser.add_noise([ring], babble, 5, random_state=0)
plot.spectrogram(noisy, ax=axes[0]).set_title("A ring in babble at 5 dB")
plot.spd_image(ring, ax=axes[1]).set_title("SPD image, clean")
plot.spd_image(noisy, babble, ax=axes[2]).set_title("SPD image, in babble")
save(figure, "spd")

figure, axes = panels(2, 10)
plot.scale_frequency_map(ring, ax=axes[0]).set_title("Scale-frequency map")
plot.damping_frequency_map(ring, ax=axes[1]).set_title("Damping-frequency map")
save(figure, "maps")

figure, axes = panels(1, 5.5)
methods = {name: make_method(name, RATE, -1) for name in ("skser", "spd", "sif-svm", "maps")}
results = {name: skser.evaluate(model, clips, labels, babble) for name, model in methods.items()}
plot.accuracy(results, ax=axes[0]).set_title("Synthetic events in babble")
save(figure, "accuracy")

figure, axes = panels(1, 10)
held_out, site = np.arange(len(clips)) % 20 == 0, babble.samples[14 * RATE :]
model = skser.SoundEventDetector().fit(np.array(clips)[~held_out], labels[~held_out], site)
scene = babble.samples[: 14 * RATE].copy()
for second, clip in zip(range(1, 13, 2), np.array(clips)[held_out], strict=False):
    scene[second * RATE :][: len(clip.samples)] += 0.3 * clip.samples / clip.samples.std()
plot.events(scene, skser.detect_events(model, scene), ax=axes[0])
save(figure, "events")
