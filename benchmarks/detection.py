"""Event detection in scenes of held-out `office` clips: `python -m benchmarks.detection`."""

import numpy as np

from benchmarks.common import NOISES, RATE, header, real_noise, real_set, row
from skser import SoundEventClassifier, detect_events
from skser.evaluation.clips import split_noise

ONSET_TOLERANCE = 0.2


def make_scene(
    clips: np.ndarray, noise: np.ndarray, snr_db: float, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Clips 1 to 3 s apart in looped noise, each at the SNR over its own length; and the onsets."""
    lengths = np.array([len(clip) for clip in clips])
    ends = np.cumsum(random.integers(RATE, 3 * RATE, len(clips)) + lengths)
    scene = np.resize(np.roll(noise, random.integers(len(noise))), ends[-1] + RATE)
    for clip, end in zip(clips, ends, strict=True):
        scene[end - len(clip) : end] += clip * noise.std() / clip.std() * 10 ** (snr_db / 20)
    return scene, (ends - lengths) / RATE


def main() -> None:
    data, random = real_set("office"), np.random.default_rng(1)
    header("Noise", "F1 at 10 dB", "F1 at 0 dB", "False events a minute, noise alone")
    for name in NOISES:
        heard, mixed_in = split_noise(real_noise(name), RATE)
        n_right, n_found, n_false = dict.fromkeys((10, 0), 0), dict.fromkeys((10, 0), 0), []
        for fold in np.unique(data.folds):
            train, test = data.folds != fold, random.permutation(np.flatnonzero(data.folds == fold))
            model = SoundEventClassifier().fit(data.data[train], data.target[train], noise=heard)
            n_false.append(len(detect_events(model, np.resize(mixed_in.samples, 120 * RATE))) / 2)
            for snr_db in n_right:
                scene, onsets = make_scene(data.data[test], mixed_in.samples, snr_db, random)
                found = detect_events(model, scene)
                n_found[snr_db] += len(found)
                n_right[snr_db] += sum(
                    any(e.label == label and abs(e.onset - onset) <= ONSET_TOLERANCE for e in found)
                    for onset, label in zip(onsets, data.target[test], strict=True)
                )
        f1 = [f"{2 * n_right[snr] / (n_found[snr] + len(data.target)):.2f}" for snr in n_right]
        row(f"`{name}`", *f1, np.mean(n_false))


if __name__ == "__main__":
    main()
