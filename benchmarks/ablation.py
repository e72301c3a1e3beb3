"""What each part of SoundEventClassifier earns: `python -m benchmarks.ablation`.

Each row changes one thing. Features are computed once for all clips, with each clip's copies made
from that clip alone, and then split by the folds.
"""

from collections.abc import Callable
from functools import cache
from typing import Any
from unittest.mock import patch

import librosa
import numpy as np
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import skser
from benchmarks.common import RATE, SETS, header, pair, real_noise, real_set, row
from benchmarks.peer import SNRS_DB, white_and_pink
from skser.evaluation.clips import split_noise
from skser.numerics.texture import copies as augmentation

HEARD, MIXED_IN = split_noise(real_noise("cafe"), RATE)
TEXTURE = skser.GammatoneTexture(n_jobs=-1).fit([HEARD])
GROUP_OF_FEATURE = np.array([name.split("_")[0] for name in TEXTURE.get_feature_names_out()])
# A noise that fluctuates far more than `cafe`: two people talking and laughing.
IN_TALK, VOICES = "percussion in talk", ("speech", "laughter")
FAMILIES = {
    "spectral shape": ("cepstrum", "detail", "variation"),
    "course in time": ("course", "peak", "duration", "activity"),
    "modulation and rhythm": ("modulation", "attack", "rhythm"),
    "tonality and sweeps": ("tonality", "steadiness", "harmonicity", "sweep"),
    "synchrony": ("synchrony",),
}

# Training features (n_clips, n_versions, n_features) and test features (4, n_clips, n_features).
Features = tuple[np.ndarray, np.ndarray]


def clips_of(name: str) -> Any:
    return real_set("percussion" if name == IN_TALK else name)


@cache
def test_audio(name: str) -> list[Any]:
    X, noise = clips_of(name).data, MIXED_IN
    if name == IN_TALK:
        office = real_set("office")
        voices = np.concatenate([x / x.std() for x in office.data[np.isin(office.target, VOICES)]])
        noise = voices + np.roll(voices, len(voices) // 2)
    return [X, *(skser.add_noise(X, noise, snr, random_state=snr) for snr in SNRS_DB)]


@cache
def test_features(name: str, transformer: Any) -> np.ndarray:
    return np.array([transformer.transform(X) for X in test_audio(name)])


@cache
def usual(name: str, known: bool, n_copies: int = 8) -> Features:
    noise = HEARD if known else None
    copies = TEXTURE.transform_with_copies(
        clips_of(name).data, noise, n_copies=n_copies, random_state=0
    )
    return copies, test_features(name, TEXTURE)


def with_constants(**constants: Any) -> Callable[[str, bool], Features]:
    def features(name: str, known: bool) -> Features:
        with patch.multiple(augmentation, **constants):
            return usual.__wrapped__(name, known)

    return features


def steady_noises(bands: Any, full: Any = augmentation._synthetic_noises) -> Any:
    cosines, textures = full(bands)
    return cosines, textures[:: len(augmentation._KINDS)]


def white_or_pink(bands: Any, count: int, random: Any) -> np.ndarray:
    return (bands.bandwidths / bands.centres ** random.integers(2, size=(count, 1))).astype(
        np.float32
    )


@cache
def mixed_as_audio(name: str, known: bool, transformer: Any = TEXTURE) -> Features:
    """The peer's copies, which any transformer can take."""
    X, noises = clips_of(name).data, [HEARD] if known else white_and_pink(np.random.default_rng(0))
    copies = [X, *(skser.add_noise(X, noise, snr, snr) for noise in noises for snr in SNRS_DB)]
    return np.stack([transformer.transform(c) for c in copies], 1), test_features(name, transformer)


def adding(transformer: Any) -> Callable[[str, bool], Features]:
    transformer.fit(real_set(SETS[0]).data[:20])

    def features(name: str, known: bool) -> Features:
        both = zip(
            mixed_as_audio(name, known), mixed_as_audio(name, known, transformer), strict=True
        )
        train, test = (np.concatenate(parts, axis=2) for parts in both)
        return train, test

    return features


def without(groups: tuple[str, ...]) -> Callable[[str, bool], Features]:
    kept = ~np.isin(GROUP_OF_FEATURE, groups)
    return lambda name, known: tuple(part[..., kept] for part in usual(name, known))


def groups_weighing_equally(name: str, known: bool) -> Features:
    """Repeating a column weighs it more, even after standardisation."""
    repeats = [round(84 / np.sum(group == GROUP_OF_FEATURE)) for group in GROUP_OF_FEATURE]
    train, test = (np.repeat(part, repeats, axis=2) for part in usual(name, known))
    return train, test


@cache
def denoised_test_features(name: str) -> np.ndarray:
    """Spectral subtraction of the segment, at the level that just fits under each clip."""
    noise = np.abs(librosa.stft(HEARD.samples, n_fft=512)) ** 2
    mean, quiet = noise.mean(axis=1, keepdims=True), np.quantile(noise, 0.25, axis=1)

    def denoise(samples: np.ndarray) -> np.ndarray:
        spectrum = librosa.stft(samples, n_fft=512)
        power = np.abs(spectrum) ** 2 + 1e-20
        level = np.quantile(np.quantile(power, 0.25, axis=1) / quiet, 0.2)
        gain = np.sqrt(np.maximum(1 - level * mean / power, 0.1))
        return librosa.istft(spectrum * gain, length=len(samples))

    return np.array([TEXTURE.transform([denoise(x) for x in X]) for X in test_audio(name)])


def ridge(
    X: np.ndarray, y: np.ndarray, clip: np.ndarray, test: np.ndarray, n_models: int = 1
) -> Any:
    models = [
        skser.CalibratedKernelRidge(random_state=i, n_jobs=-1).fit(X, y, clip)
        for i in range(n_models)
    ]
    return models[0].classes_[sum(model.predict_proba(test) for model in models).argmax(axis=1)]


def ridge_less_noise(X: np.ndarray, y: np.ndarray, clip: np.ndarray, test: np.ndarray) -> Any:
    """Takes off a quarter of the scores that the noise alone gets."""
    model = skser.CalibratedKernelRidge(n_jobs=-1).fit(X, y, clip)
    noise = TEXTURE.transform(np.array_split(HEARD.samples, 5))
    scores = model.decision_function(test) - 0.25 * model.decision_function(noise).mean(axis=0)
    return model.classes_[scores.argmax(axis=1)]


def scaled(classifier: Any) -> Callable[..., np.ndarray]:
    return lambda X, y, clip, test: (
        make_pipeline(StandardScaler(), classifier).fit(X, y).predict(test)
    )


def mean_accuracy(name: str, features: Features, classify: Callable[..., np.ndarray]) -> float:
    (train, test), y, folds, n_right = features, clips_of(name).target, clips_of(name).folds, 0
    for fold in np.unique(folds):
        clip = np.repeat(np.flatnonzero(folds != fold), train.shape[1])
        predicted = classify(
            np.vstack(train[folds != fold]), y[clip], clip, np.vstack(test[:, folds == fold])
        )
        n_right += np.sum(predicted == np.tile(y[folds == fold], len(test)))
    return 100 * n_right / len(test) / len(y)


def main() -> None:
    variants: dict[str, tuple[Any, Any]] = {
        "As shipped": (usual, ridge),
        "No noisy copies": (lambda name, known: usual(name, known, 0), ridge),
        "16 copies, not 8": (lambda name, known: usual(name, known, 16), ridge),
        "Steady synthetic noises only": (with_constants(_synthetic_noises=steady_noises), ridge),
        "Steady white and pink only": (
            with_constants(_synthetic_noises=steady_noises, random_colours=white_or_pink),
            ridge,
        ),
        "No change of pitch or colour": (with_constants(_SHIFT_BANDS=0, _TILT_DB=0), ridge),
        **{f"Without {family}": (without(groups), ridge) for family, groups in FAMILIES.items()},
        "Feature groups weighed equally": (groups_weighing_equally, ridge),
        "The peer's copies, mixed as audio": (mixed_as_audio, ridge),
        "Those, with SPD features added": (adding(skser.make_spd_pipeline(n_jobs=-1)[:-1]), ridge),
        "Those, with both maps added": (adding(skser.BalancedMaps(n_jobs=-1)), ridge),
        "`SVC(C=10)` as classifier": (usual, scaled(SVC(C=10))),
        "`HKWDA()` as classifier": (usual, scaled(skser.HKWDA())),
        "Ensemble of three ridges": (usual, lambda *data: ridge(*data, n_models=3)),
        "At prediction: the segment's spectrum subtracted": (
            lambda name, known: (usual(name, known)[0], denoised_test_features(name)),
            ridge,
        ),
        "At prediction: the segment's scores subtracted": (usual, ridge_less_noise),
    }
    header("Variant", *(f"`{name}`" for name in SETS), "Mean", "In talk")
    for label, (make_features, classify) in variants.items():
        features = {name: [make_features(name, known) for known in (True, False)] for name in SETS}
        scores = [[mean_accuracy(name, each, classify) for each in features[name]] for name in SETS]
        in_talk = mean_accuracy(IN_TALK, make_features(IN_TALK, False), classify)
        row(
            label,
            *map(pair, scores),
            np.mean(scores),
            "" if "segment" in label else in_talk,
        )


if __name__ == "__main__":
    main()
