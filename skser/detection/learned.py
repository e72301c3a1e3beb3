"""The fitted parts of a `SoundEventDetector`, which score each stage of a detection."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from skser.detection.listener import Heard
from skser.detection.material import LONGEST_EVENT
from skser.detection.timing import Timing
from skser.numerics.events import description
from skser.numerics.events.context import FUTURE, N_INPUTS, PAST, contexts, step_levels
from skser.numerics.events.proposals import N_CUES, Pairing, Proposals
from skser.numerics.events.selection import N_CROWDING, as_candidates
from skser.numerics.learning.kernel_machine import KernelMachine
from skser.numerics.learning.network import Network
from skser.numerics.spectra.filterbank import Bands
from skser.numerics.texture.features import texture_names
from skser.persistence.state import State

N_FINDERS = 2
N_HEADS = 3
"""Scores of each class: that a proposal is its event, overlaps one, and starts with one."""

_N_RANK_INPUTS = N_HEADS + 8 + N_CUES
_LEAST_SCORE, _LEAST_RANK = 0.03, 0.05
_SILENCE = 1e-16


@dataclass(frozen=True, eq=False)
class LearnedListener:
    """A `Listener` whose every part is learnt.

    `finders` give the curves. `judges` between them give each proposal `N_HEADS` scores for each
    class, and then one that was learnt from good proposals only, to name the class. `ranker`
    weighs those scores with the curves, and `calibrator` gives a chosen event its probability.
    `window_judge` and `window_calibrator` do the same for windows, if any class can last.
    """

    bands: Bands
    timing: Timing
    pairing: Pairing
    finders: Sequence[Network]
    judges: Sequence[KernelMachine]
    ranker: Network
    calibrator: Network
    windows: tuple[KernelMachine, Network] | None

    context = PAST, FUTURE
    chunk = 1

    def curves(self, heard: Heard, first: int, stop: int) -> np.ndarray:
        lead, step = min(first, PAST), self.timing.step
        power = heard.power[(first - lead) * step : (stop + FUTURE) * step]
        return boundary_curves(self.finders, step_levels(power, step), lead, lead + stop - first)

    def candidates(self, heard: Heard, proposals: Proposals) -> np.ndarray:
        audible = [
            heard.power[start:stop].max() > _SILENCE for start, stop in proposals.spans.tolist()
        ]
        proposals = Proposals(*(part[audible] for part in proposals))
        features = description.describe(heard.power, proposals.spans, self.timing.step)
        scores = np.hstack([judge.scores(features) for judge in self.judges])
        return ranked(self.ranker, scores, with_cues(proposals, features), self.timing.step)

    def probabilities(self, chosen: np.ndarray) -> np.ndarray:
        return expit(self.calibrator.logits(calibrator_inputs(chosen))[:, 0])

    def window_probabilities(self, heard: Heard, spans: np.ndarray) -> np.ndarray:
        if self.windows is None:
            return np.zeros((len(spans), 0))
        judge, calibrator = self.windows
        scores = judge.scores(description.textures(heard.power, spans))
        audible = [heard.power[start:stop].max() > _SILENCE for start, stop in spans.tolist()]
        return (
            expit(calibrator.logits(window_inputs(scores))).reshape(scores.shape) * np.c_[audible]
        )

    def export_state(self) -> State:
        state = State(
            {
                **self.timing._asdict(),
                "n_judges": len(self.judges),
                **self.pairing._asdict(),
            },
            {},
        )
        networks = {f"finder_{index}": finder for index, finder in enumerate(self.finders)}
        networks |= {"ranker": self.ranker, "calibrator": self.calibrator}
        machines = {f"judge_{index}": judge for index, judge in enumerate(self.judges)}
        if self.windows:
            machines["window_judge"], networks["window_calibrator"] = self.windows
        for name, network in networks.items():
            state = state.with_part(name, network.export_state())
        for name, machine in machines.items():
            state = state.with_part(name, State({}, machine.arrays()))
        return state

    @classmethod
    def from_state(cls, state: State, bands: Bands, n_classes: int) -> "LearnedListener":
        step, longest, collar = (int(state.positive_number(name)) for name in Timing._fields[:3])
        timing = Timing(step, longest, collar, tuple(state.settings["lasting"]))
        if not (
            0 < step <= longest <= LONGEST_EVENT and set(timing.lasting) <= set(range(n_classes))
        ):
            raise ValueError("its timing is out of range")
        n_onsets, least_score = (state.positive_number(name) for name in Pairing._fields[:2])
        pairing = Pairing(int(n_onsets), float(least_score), int(state.settings["reach"]))
        if not (0 < pairing.n_onsets <= longest and pairing.reach >= 0):
            raise ValueError("its pairing is out of range")
        judges = [
            KernelMachine.from_state(state.part(f"judge_{index}"), description.N_FEATURES, None)
            for index in range(int(state.positive_number("n_judges")))
        ]
        if sum(len(judge.intercept) for judge in judges) != (N_HEADS + 1) * n_classes:
            raise ValueError("its judges have the wrong shape for its classes")
        windows = None
        if timing.lasting:
            shape = len(texture_names()), len(timing.lasting)
            windows = (
                KernelMachine.from_state(state.part("window_judge"), *shape),
                Network.from_state(state.part("window_calibrator"), 2, 1),
            )
        return cls(
            bands,
            timing,
            pairing,
            [Network.from_state(state.part(f"finder_{i}"), N_INPUTS, 3) for i in range(N_FINDERS)],
            judges,
            Network.from_state(state.part("ranker"), _N_RANK_INPUTS, 1),
            Network.from_state(state.part("calibrator"), 1 + N_CROWDING, 1),
            windows,
        )


def boundary_curves(
    finders: Sequence[Network], levels: np.ndarray, first: int, stop: int
) -> np.ndarray:
    if not len(levels):
        return np.zeros((stop - first, 3), np.float32)
    limits = np.tile([0, len(levels)], (stop - first, 1))
    inputs = contexts(levels, np.arange(first, stop), limits)
    return expit(sum(finder.logits(inputs) for finder in finders) / np.float32(len(finders)))


def with_cues(proposals: Proposals, features: np.ndarray) -> Proposals:
    """With the ranker's cues. A faint event is excused a low score, and a loud one is not."""
    cues = [_logit(proposals.cues) / 3, description.contrasts(features) / 3 - 1]
    return proposals._replace(cues=np.hstack(cues))


def rank_inputs(
    scores: np.ndarray, proposals: Proposals, step: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The ranker's inputs for each proposal's two best classes, with the proposal and the class.

    `scores` are the judges'. Two sounds that start together have only one
    proposal between them.
    """
    n_classes = scores.shape[1] // (N_HEADS + 1)
    heads = scores.reshape(len(scores), N_HEADS + 1, n_classes)
    total = heads[:, 0].sum(axis=1).clip(0, 1)
    # A lone class's rival is nothing.
    padded = np.concatenate([heads, np.zeros_like(heads[..., :1])], axis=2)
    names = padded[:, -1]
    blend = (padded[:, 0] + total[:, None] * names) / 2
    best = np.argsort(-blend, axis=1, kind="stable")[:, :2]
    top = np.take_along_axis(blend, best, axis=1)
    rows, places = np.nonzero(top > _LEAST_SCORE)
    labels, own, spans = best[rows, places], top[rows, places], proposals.spans[rows]
    columns = [
        heads[rows, :, labels],
        3 * np.minimum(own, 0.3),
        top[rows, 1 - places],
        names[rows, best[rows, 1 - places]],
        total[rows],
        np.log((spans[:, 1] - spans[:, 0]) / step) / 2 - 1,
        proposals.cues[rows],
    ]
    return np.column_stack(columns), rows, labels


def ranked(ranker: Network, scores: np.ndarray, proposals: Proposals, step: int) -> np.ndarray:
    inputs, rows, labels = rank_inputs(scores, proposals, step)
    ranks = expit(ranker.logits(inputs)[:, 0])
    return as_candidates(proposals.spans[rows], labels, ranks)[ranks > _LEAST_RANK]


def calibrator_inputs(chosen: np.ndarray) -> np.ndarray:
    return np.column_stack([_logit(chosen["rank"]) / 2, chosen["crowding"]])


def window_inputs(scores: np.ndarray) -> np.ndarray:
    """For each window and class in turn, its score and the best other class's."""
    ordered = np.sort(np.column_stack([scores, np.zeros(len(scores))]), axis=1)
    rivals = np.where(scores == ordered[:, -1:], ordered[:, -2:-1], ordered[:, -1:])
    return 4 * np.column_stack([scores.ravel(), rivals.ravel()]) - 1


def _logit(probabilities: np.ndarray) -> np.ndarray:
    return logit(probabilities.clip(1e-3, 1 - 1e-3))
