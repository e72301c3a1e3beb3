"""The detector's peer: a small dilated convolutional network, on the same training scenes."""

import librosa
import numpy as np
import torch
from scipy.ndimage import label as find_runs
from scipy.ndimage import median_filter
from torch import nn

from benchmarks.common import RATE
from skser.detection.clip_material import from_clips
from skser.detection.material import Material
from skser.detection.scenes import SceneMaker
from skser.detection.timing import Timing
from skser.features.hearing import Hearing

_POOL, _FRAMES, _BATCH, _WIDTH = 4, 400, 16, 96
_HEARING = Hearing(RATE, RATE)
_FRAME_SECONDS = _POOL * _HEARING.bands.frame_seconds


class Residual(nn.Module):
    def __init__(self, dilation: int):
        super().__init__()
        convolution = nn.Conv1d(_WIDTH, _WIDTH, 3, dilation=dilation, padding=dilation)
        self.layers = nn.Sequential(convolution, nn.BatchNorm1d(_WIDTH), nn.ReLU())

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return x + self.layers(x)


class ConvolutionalDetector:
    """Gives each class a probability in each 20 ms frame, and an event for each run over 0.5."""

    def __init__(self, n_scenes: int = 1100, n_steps: int = 1500):
        self.n_scenes, self.n_steps = n_scenes, n_steps

    def fit(self, X: np.ndarray, y: np.ndarray, noise: np.ndarray) -> "ConvolutionalDetector":
        self.classes_, labels = np.unique(y, return_inverse=True)
        inputs, targets = self._scenes(X, labels, noise)
        torch.manual_seed(0)
        layers = [Residual(dilation) for dilation in (1, 2, 4, 8, 16, 32)]
        first, last = nn.Conv1d(48, _WIDTH, 3, padding=1), nn.Conv1d(_WIDTH, len(self.classes_), 1)
        self.network_ = nn.Sequential(first, nn.ReLU(), *layers, last)
        optimiser = torch.optim.AdamW(self.network_.parameters())
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 5e-3, total_steps=self.n_steps)
        for _ in range(self.n_steps):
            frames = torch.randint(len(inputs) - _FRAMES, (_BATCH, 1)) + torch.arange(_FRAMES)
            logits = self.network_(inputs[frames].mT)
            optimiser.zero_grad()
            nn.functional.binary_cross_entropy_with_logits(logits, targets[frames].mT).backward()
            optimiser.step()
            schedule.step()
        self.network_.eval()
        return self

    def detect(self, recording: np.ndarray | str) -> list[tuple[float, float, str, float]]:
        samples = librosa.load(recording, sr=RATE)[0] if isinstance(recording, str) else recording
        levels = torch.from_numpy(_levels(_HEARING.bands.power(samples)))
        with torch.no_grad():
            curves = self.network_(levels.T[None])[0].sigmoid().numpy()
        events = []
        for label, curve in zip(self.classes_, curves, strict=True):
            runs, count = find_runs(median_filter(curve, 9) > 0.5)
            for run in range(1, count + 1):
                frames = np.flatnonzero(runs == run)
                onset, offset = frames[0] * _FRAME_SECONDS, (frames[-1] + 1) * _FRAME_SECONDS
                events.append((onset, offset, str(label), float(curve[frames].mean())))
        return events

    def _scenes(self, X: np.ndarray, labels: np.ndarray, noise: np.ndarray) -> list[torch.Tensor]:
        sounds = from_clips(_HEARING, list(X), labels, np.random.RandomState(0), -1).sounds
        material = Material(len(self.classes_), sounds, _HEARING.site(noise))
        maker, inputs, targets = (
            SceneMaker(material, Timing.of(material), _HEARING.bands, 0),
            [],
            [],
        )
        for power, events, *_ in map(maker.scene, range(self.n_scenes)):
            inputs.append(_levels(power))
            targets.append(np.zeros((len(inputs[-1]), len(self.classes_)), np.float32))
            for start, stop, label in events:
                targets[-1][start // _POOL : stop // _POOL + 1, label] = 1
        return [torch.from_numpy(np.concatenate(parts)) for parts in (inputs, targets)]


def _levels(power: np.ndarray) -> np.ndarray:
    """Log power over each band's quiet level."""
    pooled = power[: len(power) // _POOL * _POOL].reshape(-1, _POOL, power.shape[1]).mean(axis=1)
    quiet = np.quantile(pooled, 0.2, axis=0) + 1e-7 * pooled.max()
    return (np.log(pooled / quiet + 0.3) / 2).astype(np.float32)
