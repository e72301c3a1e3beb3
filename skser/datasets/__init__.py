"""Labelled clips and annotated recordings, from folders and tables or by synthesis."""

from skser.datasets.loading import load_clips
from skser.datasets.recordings import load_recordings
from skser.datasets.synthesis import make_noise, make_scene, make_sound_events

__all__ = ["load_clips", "load_recordings", "make_noise", "make_scene", "make_sound_events"]
