"""Pictures of the methods and their results. Each function draws on `ax`, and returns it.

Needs Matplotlib, which the `plot` extra installs.
"""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np
from sklearn.base import clone

from skser.audio.clip import DEFAULT_SAMPLE_RATE, Source
from skser.audio.gate import load_at_rate, normalise
from skser.detection.stream import Event
from skser.evaluation.clips import Evaluation
from skser.features.maps import DampingFrequencyMap, ScaleFrequencyMap
from skser.numerics.spd.image_blocks import block_limits
from skser.numerics.spectra.filterbank import Bands
from skser.pipelines import NoisePipeline, make_spd_pipeline
from skser.writing import write_binary

try:
    from matplotlib import pyplot as plt
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.image import AxesImage
    from matplotlib.patches import Rectangle
except ImportError as error:
    raise ImportError("Pictures need Matplotlib. Install it: pip install matplotlib") from error

_N_BANDS, _MAX_COLUMNS, _SHORTEST_FRAME_SECONDS = 64, 2000, 0.002

_MAX_SECONDS = 3600  # All the audio of a picture is held in memory.


def spectrogram(
    audio: Source,
    *,
    sample_rate: float = DEFAULT_SAMPLE_RATE,
    range_db: float = 60,
    ax: Axes | None = None,
) -> Axes:
    """The gammatone spectrogram of a clip, or of a recording of up to an hour."""
    ax = ax or plt.gca()
    samples = normalise(load_at_rate(audio, sample_rate, "The audio", _MAX_SECONDS))
    frame_seconds = max(_SHORTEST_FRAME_SECONDS, len(samples) / sample_rate / _MAX_COLUMNS)
    bands = Bands.spanning(sample_rate, _N_BANDS, frame_seconds)
    power = bands.power(samples)
    image = _show_bands(
        ax,
        10 * np.log10(power.T / power.max()),
        (0, len(power) * bands.frame_seconds),
        bands.centres,
    )
    image.set(cmap="magma", clim=(-range_db, 0))
    ax.figure.colorbar(image, ax=ax, label="Level (dB re peak)")
    ax.set_xlabel("Time (s)")
    return ax


def spd_image(
    clip: Source,
    noise: Source | None = None,
    *,
    pipeline: NoisePipeline | None = None,
    ax: Axes | None = None,
) -> Axes:
    """A clip's SPD image and, given `noise`, the noise boundary and the blocks that it masks.

    `pipeline` is a `make_spd_pipeline()` whose parameters to use.
    """
    ax = ax or plt.gca()
    steps = clone(make_spd_pipeline() if pipeline is None else pipeline)[:3]
    images, (bands, levels, blocks) = steps[:2], (step for _, step in steps.steps)
    whole = images.fit_transform([clip])[0]
    image = _show_bands(ax, whole, (-levels.range_db, 0), bands.centre_frequencies_)
    image.set(cmap="jet", clim=(0, 1))
    ax.figure.colorbar(image, ax=ax, label="Share of time (enhanced)")
    ax.set_xlabel("Level (dB re peak)")
    if noise is None:
        return ax
    covered = np.isnan(images.transform([clip], noise=noise)[0])
    to_db = np.linspace(-levels.range_db, 0, levels.n_bins + 1)
    for low, high in block_limits(len(whole), blocks.n_blocks):
        for left, right in block_limits(levels.n_bins, blocks.n_blocks):
            if covered[low:high, left:right].any():
                corner, width = (to_db[left], low - 0.5), to_db[right] - to_db[left]
                ax.add_patch(Rectangle(corner, width, high - low, fc="white", ec="grey", alpha=0.6))
    if ax.patches:
        ax.patches[-1].set_label("Masked block")
    ax.plot(to_db[covered.sum(axis=1)], np.arange(len(whole)), "k", lw=2, label="Noise boundary")
    ax.legend(loc="lower right", fontsize="x-small")
    return ax


def scale_frequency_map(
    clip: Source, *, transformer: ScaleFrequencyMap | None = None, ax: Axes | None = None
) -> Axes:
    """A clip's map from `transformer`, by default `ScaleFrequencyMap()`."""
    own = clone(transformer or ScaleFrequencyMap())
    return _show_map(ax or plt.gca(), clip, own, own.scales, "Scale (samples)")


def damping_frequency_map(
    clip: Source, *, transformer: DampingFrequencyMap | None = None, ax: Axes | None = None
) -> Axes:
    """A clip's map from `transformer`, by default `DampingFrequencyMap()`."""
    own = clone(transformer or DampingFrequencyMap())
    return _show_map(ax or plt.gca(), clip, own, own.dampings, "Damping factor")


def accuracy(results: Mapping[str, Evaluation], *, ax: Axes | None = None) -> Axes:
    """Accuracy against SNR: one line for each named result of `skser.evaluate`."""
    ax = ax or plt.gca()
    for name, result in results.items():
        scores = result.accuracy()
        conditions = [condition.removesuffix(" dB") for condition in result.predictions]
        ax.plot(conditions, [scores[c] for c in result.predictions], "o-", label=name)
    ax.set(xlabel="SNR (dB)", ylabel="Accuracy (%)", ylim=(0, 102))
    ax.grid(alpha=0.3)
    ax.legend(loc="lower left")
    return ax


def events(
    recording: Source,
    found: Sequence[Event],
    *,
    sample_rate: float = DEFAULT_SAMPLE_RATE,
    ax: Axes | None = None,
) -> Axes:
    """The events from `detect_events` over the recording's spectrogram."""
    ax = spectrogram(recording, sample_rate=sample_rate, ax=ax)
    for event in found:
        ax.axvspan(event.onset, event.offset, fill=False, ec="cyan", lw=1.2)
        ax.annotate(
            str(event.label),
            ((event.onset + event.offset) / 2, 1.02),
            xycoords=ax.get_xaxis_transform(),
            rotation=45,
            fontsize="small",
            parse_math=False,
        )
    return ax


def save(path: str | os.PathLike, draw: Callable[..., object], *args: object) -> None:
    """Write `draw(*args)` to an image file, with no window."""
    figure = Figure(figsize=(6, 4), layout="constrained")
    draw(*args, ax=figure.subplots())
    with write_binary(path) as file:
        figure.savefig(file, format=Path(path).suffix[1:] or None, dpi=120)


def _show_bands(
    ax: Axes, values: np.ndarray, span: tuple[float, float], centres: np.ndarray
) -> AxesImage:
    """Rows are bands on the ERB scale, labelled in Hz."""
    extent = (*span, -0.5, len(centres) - 0.5)
    image = ax.imshow(values, origin="lower", aspect="auto", extent=extent)
    ticks = [hz for hz in 125 * 2.0 ** np.arange(-2, 12) if centres[0] <= hz <= centres[-1]]
    ax.set_yticks(np.interp(ticks, centres, np.arange(len(centres))), [f"{hz:.0f}" for hz in ticks])
    ax.set_ylabel("Frequency (Hz)")
    return image


def _show_map(
    ax: Axes,
    clip: Source,
    transformer: ScaleFrequencyMap | DampingFrequencyMap,
    windows: Sequence[float],
    label: str,
) -> Axes:
    cells = np.asarray(transformer.fit_transform([clip])).reshape(len(windows), -1)
    image = ax.imshow(cells.T * 10 / np.log(10), origin="lower", aspect="auto", cmap="viridis")
    ax.set_xticks(range(len(windows)), [f"{value:g}" for value in windows])
    ax.set_yticks(range(cells.shape[1]), [f"{hz:g}" for hz in transformer.frequencies_])
    ax.set(xlabel=label, ylabel="Frequency (Hz)")
    ax.figure.colorbar(image, ax=ax, label="Energy (dB re mean frame)")
    return ax
