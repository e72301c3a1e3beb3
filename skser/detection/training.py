"""Learning each stage of a detector from scenes."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from skser.detection import learned, targets
from skser.detection.lasting import window_spans
from skser.detection.learned import LearnedListener
from skser.detection.listener import LEAST_MIN_SCORE
from skser.detection.material import N_FOLDS, Material
from skser.detection.scenes import SceneMaker
from skser.detection.timing import Timing
from skser.numerics.events.context import N_INPUTS, contexts, step_levels
from skser.numerics.events.description import EMPHASIS, describe, textures
from skser.numerics.events.proposals import Pairing, Proposals, propose
from skser.numerics.events.selection import PENDING, TICK, agreed_starts, select
from skser.numerics.learning.kernel_machine import KernelMachine, fit_kernel_machine
from skser.numerics.learning.landmarks import cluster_centres
from skser.numerics.learning.network import BATCH_SIZE, Network, fit_probability, train_network
from skser.numerics.learning.projection import with_projection
from skser.numerics.learning.scaling import kernel_scaling
from skser.numerics.spectra.filterbank import Bands
from skser.parallel import parallel_map, single_threaded_blas

# For each of `n_scenes`.
_FINDER_SCENES, _FINDER_STEPS, _SMALL_STEPS, _ROWS = 1.0, 4.2, 1.5, 72
_WHOLE_EVERY = 5  # Scenes. Only whole ones can teach the ranking.
_MOST_LANDMARKS = 5000
_FINDER_LAYERS = 128, 96
_ALPHA, _RELEVANCE, _N_COMPONENTS = 0.05, 0.25, 320
# Real strangers come nearer to a class than made-up ones, and the fewer the classes, the more of
# the world's sounds are strangers. So much is taken off the log odds of a lone class's events.
# Annotated recordings have shown some of the real ones.
_STRANGER_PRIOR, _FALL_WITH_CLASSES, _SHARE_IF_RECORDED = 3.1, 0.74, 0.3
_N_ONSETS, _LEAST_PAIR, _REACH = 3, 0.035, 1.8  # The last is in collars.
_GOOD, _GOOD_LANDMARKS = 0.7, 0.75
_FIRST_JUDGED_SCENE = 1 << 24  # The judge's scenes are new to the finders.


class _Kernel(NamedTuple):
    gamma: float
    landmarks: float  # For each of `n_scenes`.


_JUDGE, _WINDOWS = _Kernel(1.5, 2.8), _Kernel(1.0, 2.5)
_Ridges = Callable[[np.ndarray, np.ndarray], tuple[KernelMachine, np.ndarray]]


class _Proposed(NamedTuple):
    """One scene's proposals."""

    proposals: Proposals
    features: np.ndarray
    events: np.ndarray
    fold: int


class Trainer:
    """Each stage learns from what the one before it gives on scenes, or on held-out sounds."""

    def __init__(
        self, material: Material, bands: Bands, n_scenes: int, seed: int, n_jobs: int | None
    ):
        self._timing = Timing.of(material)
        self._pairing = Pairing(_N_ONSETS, _LEAST_PAIR, round(_REACH * self._timing.collar))
        self._scenes = SceneMaker(material, self._timing, bands, seed)
        share = _SHARE_IF_RECORDED if material.pieces else 1
        self._stranger_prior = share * _STRANGER_PRIOR / material.n_classes**_FALL_WITH_CLASSES
        self._bands, self._n_classes = bands, material.n_classes
        self._n_sounds = len(material.sounds)
        self._n_scenes, self._seed, self._n_jobs = n_scenes, seed, n_jobs

    def finders(self) -> list[Network]:
        """The networks that tell where sounds start and stop, strangers too.

        If they learnt to pass over made-up strangers, the judge would see too few to learn from.
        """
        step = self._timing.step

        def make(number: int) -> tuple[np.ndarray, np.ndarray]:
            lasting = bool(self._timing.lasting) and number % 7 == 0
            power, events, _, strangers = self._scenes.scene(number, lasting)
            events = np.vstack([events, strangers])
            levels = step_levels(
                np.pad(power, ((0, max(step - len(power), 0)), (0, 0)), "edge"), step
            )
            return levels, targets.boundaries(len(levels), events, step, self._n_classes)

        made = parallel_map(
            make, range(self._share(_FINDER_SCENES)), self._n_jobs, "scene", local=True
        )
        levels, wanted = (np.concatenate(parts) for parts in zip(*made, strict=True))
        lengths = np.array([len(part) for part, _ in made])
        limits = np.repeat(np.cumsum(lengths)[:, None] - lengths[:, None] * [1, 0], lengths, axis=0)
        odds = np.cumsum(1 + wanted[:, :3] @ [3, 2, 0.5])  # Boundaries are rare, and matter most.
        weights = np.r_[2, 1, 0.5, np.full(wanted.shape[1] - 3, 0.3)].astype(np.float32)

        def batch(random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
            moments = odds.searchsorted(odds[-1] * random.random(BATCH_SIZE))
            return contexts(levels, moments, limits[moments]), wanted[moments]

        def train(index: int) -> Network:
            sizes, n_steps = [N_INPUTS, *_FINDER_LAYERS, len(weights)], self._share(_FINDER_STEPS)
            return train_network(
                batch, sizes, n_steps, 0.003, self._seed + index, weights
            ).first_outputs(3)

        return parallel_map(train, range(learned.N_FINDERS), self._n_jobs, "network", local=True)

    def listener(self, finders: Sequence[Network]) -> tuple[LearnedListener, float]:
        """The whole detector, and the `min_score` that suits held-out sounds."""
        scenes = self._propose(finders)
        goals = [
            targets.proposals(s.proposals.spans, s.events, self._timing.collar, self._n_classes)
            for s in scenes
        ]
        sizes = [len(goal) for goal in goals]
        features = np.concatenate([scene.features for scene in scenes])
        scenes = [scene._replace(features=features[:0]) for scene in scenes]
        folds = np.repeat([scene.fold for scene in scenes], sizes)
        whole = np.flatnonzero(np.repeat(np.arange(len(scenes)) % _WHOLE_EVERY == 0, sizes))
        wanted = np.concatenate(goals)
        ridges = self._ridges(features, wanted[:, : self._n_classes], folds, whole, _JUDGE)
        judge, judged = ridges(wanted, np.ones(len(folds)))
        taught, names = targets.names(wanted, np.random.default_rng(self._seed))
        namer, named = ridges(names, np.bincount(taught, minlength=len(folds)))
        scenes, stops = scenes[::_WHOLE_EVERY], np.cumsum(sizes[::_WHOLE_EVERY])
        by_scene = np.split(np.hstack([judged, named]), stops[:-1])
        # A class that no fold lacks scores higher here than its new sounds will.
        for index, own in enumerate(by_scene):
            own[:, np.tile(self._scenes.in_all_folds, learned.N_HEADS + 1)] *= 0.3 + 0.1 * (
                index % 7
            )
        with single_threaded_blas():
            ranker = self._ranker(scenes, by_scene)
            calibrator, min_score = self._calibrator(ranker, scenes, by_scene)
        windows = self._windows() if self._timing.lasting else None
        return LearnedListener(
            self._bands,
            self._timing,
            self._pairing,
            finders,
            [judge.beside(namer)],
            ranker,
            calibrator,
            windows,
        ), min_score

    def _propose(self, finders: Sequence[Network]) -> list[_Proposed]:
        """Scenes until there are enough proposals. Sparse sounds need more than dense ones."""
        step, longest = self._timing.step, self._timing.longest

        def make(number: int) -> _Proposed:
            lasting = bool(self._timing.lasting) and number % 7 == 0
            power, events, fold, strangers = self._scenes.scene(
                _FIRST_JUDGED_SCENE + number, lasting
            )
            levels = step_levels(power, step)
            is_whole = number % _WHOLE_EVERY == 0
            asked = finders if is_whole else [finders[number // N_FOLDS % len(finders)]]
            curves = learned.boundary_curves(asked, levels, 0, len(levels) + 1)
            if self._n_scenes < 100 or not number % 50:  # Weak finders must not starve the judge.
                curves = np.maximum(curves, targets.boundaries(len(curves), events, step, 0))
            found = propose(curves, 0, len(curves), step, longest, self._pairing)
            if not is_whole:  # Fewer proposals let more events fit in the same time.
                kept = targets.thinned(
                    found.spans, np.vstack([events, strangers]), self._timing.collar, number
                )
                found = Proposals(*(part[kept] for part in found))
            features = describe(power, found.spans, step)
            return _Proposed(learned.with_cues(found, features), features, events, fold)

        scenes: list[_Proposed] = []
        while (
            sum(len(scene.features) for scene in scenes) < self._share(_ROWS)
            and len(scenes) < 2.5 * self._n_scenes
        ):
            numbers = range(len(scenes), len(scenes) + self._share(0.1))
            scenes += parallel_map(make, numbers, self._n_jobs, "scene", local=True)
        return scenes

    def _ridges(
        self,
        features: np.ndarray,
        goals: np.ndarray,
        folds: np.ndarray,
        held_out: np.ndarray,
        kernel: _Kernel,
    ) -> _Ridges:
        """From targets and weights to a kernel ridge and its scores of the rows `held_out`.

        All such ridges share landmarks, most of which are good examples of a column of `goals`.
        """
        good = goals.max(axis=1) > _GOOD
        labels = np.where(good, goals.argmax(axis=1), -1)
        gamma = kernel.gamma * (1 + 1.2 / goals.shape[1])
        scaling = kernel_scaling(features, labels, gamma, _RELEVANCE * good.any(), len(labels))
        scaling = scaling.weighted(EMPHASIS[: features.shape[1]])
        scaling = with_projection(scaling, features, labels, _N_COMPONENTS, self._n_sounds)
        rows = scaling.apply_to_all([features], self._n_jobs)
        odds = np.where(good, _GOOD_LANDMARKS, 1 - _GOOD_LANDMARKS) / np.bincount(good)[1 * good]
        count = min(self._share(kernel.landmarks), _MOST_LANDMARKS, len(rows))
        seeds = np.random.default_rng(self._seed).choice(len(rows), count, False, odds / odds.sum())
        landmarks = cluster_centres(rows, labels, seeds, self._n_jobs)
        return lambda wanted, weights: fit_kernel_machine(
            rows, wanted, weights, folds, landmarks, scaling, _ALPHA, held_out, self._n_jobs
        )

    def _ranker(self, scenes: list[_Proposed], scores: list[np.ndarray]) -> Network:
        inputs, goals = [], []
        for scene, own in zip(scenes, scores, strict=True):
            rows, proposals, labels = learned.rank_inputs(own, scene.proposals, self._timing.step)
            inputs.append(rows)
            goals.append(
                targets.ranks(
                    scene.proposals.spans[proposals], labels, scene.events, self._timing.collar
                )
            )
        return fit_probability(np.vstack(inputs), np.hstack(goals), self._small_steps, self._seed)

    def _calibrator(
        self, ranker: Network, scenes: list[_Proposed], scores: list[np.ndarray]
    ) -> tuple[Network, float]:
        timing, inputs, right = self._timing, [], []
        for scene, own in zip(scenes, scores, strict=True):
            candidates = learned.ranked(ranker, own, scene.proposals, timing.step)
            end = int(candidates["stop"].max(initial=0)) + timing.horizon + TICK
            select(candidates, 0, end, timing.horizon, timing.longest, timing.step)
            chosen = candidates[candidates["chosen_at"] > PENDING]
            chosen["start"] = agreed_starts(chosen, candidates, self._pairing.reach)
            inputs.append(learned.calibrator_inputs(chosen))
            right.append(targets.are_right(chosen, scene.events, timing.collar))
        rows, are_right = np.vstack(inputs), np.hstack(right)
        calibrator = fit_probability(rows, are_right, self._small_steps, self._seed)
        calibrator.biases[-1] -= self._stranger_prior
        n_events = sum(len(scene.events) for scene in scenes)
        return calibrator, _best_threshold(
            expit(calibrator.logits(rows)[:, 0]), are_right, n_events
        )

    def _windows(self) -> tuple[KernelMachine, Network]:
        lasting = self._timing.lasting

        def make(number: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
            power, events, fold, _ = self._scenes.scene(2 * _FIRST_JUDGED_SCENE + number, True)
            spans = window_spans(0, len(power))[::2]
            return (
                textures(power, spans),
                targets.windows(spans, events, lasting),
                np.full(len(spans), fold),
            )

        size = min(0.2 + 0.08 * len(lasting), 1.0)
        made = parallel_map(make, range(self._share(1.5 * size)), self._n_jobs, "scene", local=True)
        features, goals, folds = (np.concatenate(parts) for parts in zip(*made, strict=True))
        kernel = _WINDOWS._replace(landmarks=size * _WINDOWS.landmarks)
        ridges = self._ridges(features, goals, folds, np.arange(len(folds)), kernel)
        judge, scores = ridges(goals, np.ones(len(folds)))
        with single_threaded_blas():
            inputs = learned.window_inputs(scores)
            return judge, fit_probability(inputs, goals.ravel(), self._small_steps, self._seed)

    def _share(self, factor: float) -> int:
        return max(round(factor * self._n_scenes), 8)

    @property
    def _small_steps(self) -> int:
        return min(self._share(_SMALL_STEPS) + 100, 1200)


def _best_threshold(probabilities: np.ndarray, are_right: np.ndarray, n_events: int) -> float:
    """For calibrated probabilities it is half the best F1, which is steadier than its own place."""
    order = np.argsort(-probabilities)
    f1 = 2 * np.cumsum(are_right[order]) / (np.arange(1, len(order) + 1) + n_events)
    return round(max(float(f1.max(initial=0)) / 2, LEAST_MIN_SCORE), 3)
