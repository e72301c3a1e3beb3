"""The SPD system, and its departures from the paper: `python -m benchmarks.spd_paper`."""

from typing import Any

from benchmarks.common import SETS, accuracy, header, row
from skser import Clip, NoisePipeline, make_spd_pipeline

VARIANTS: dict[str, dict[str, Any]] = {
    "Eq. 12's cross-correlation": {"image__noise_tracking": "correlation"},
    "Eq. 10's maximum": {"image__noise_quantile": 1.0},
    "Eq. 5's contrast: 50, no root": {"image__contrast": 50, "image__gamma": 1},
    "36 dB range": {"image__range_db": 36},
    "One neighbour": {"knn__n_neighbors": 1},
    "Euclidean distance": {"knn__metric": "euclidean"},
    "Frames of 64 samples": {"spectrogram__hop_length": 64},
    "Bands from 50 Hz": {"spectrogram__fmin": 50},
}


class LouderSegment(NoisePipeline):
    """Hears the noise-only segment 20 dB too loud."""

    gain = 10.0

    def predict(self, X: Any, noise: Clip) -> Any:
        return super().predict(X, noise=Clip(self.gain * noise.samples, noise.sample_rate))


class QuieterSegment(LouderSegment):
    gain = 0.1


def main() -> None:
    pipeline = make_spd_pipeline(n_jobs=-1)
    header("Set", "Mask", "Clean", "20 dB", "10 dB", "0 dB", "Mean")
    for name in SETS:
        for known in (True, False):
            row(
                f"`{name}`",
                "yes" if known else "no",
                *accuracy(pipeline, name, known=known).values(),
            )
    models = {label: make_spd_pipeline(n_jobs=-1).set_params(**v) for label, v in VARIANTS.items()}
    models["Segment 20 dB louder"] = LouderSegment(pipeline.steps)
    models["Segment 20 dB quieter"] = QuieterSegment(pipeline.steps)
    header("Mean with", *(f"`{name}`" for name in SETS))
    for label, model in models.items():
        row(label, *(accuracy(model, name)["mean"] for name in SETS))


if __name__ == "__main__":
    main()
