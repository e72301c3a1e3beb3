import os
from pathlib import Path

import numpy as np
import pytest
import soundfile
from hypothesis import settings

from skser import SoundEventClassifier, SoundEventDetector
from skser.datasets import make_noise, make_sound_events

os.environ["MPLBACKEND"] = "Agg"
settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def events():
    """Six classes of eight synthetic clips, as 16 kHz arrays, and their labels."""
    clips, labels = make_sound_events(6, 8)
    return [clip.samples for clip in clips], labels


@pytest.fixture(scope="session")
def babble():
    return make_noise("babble", 6).samples


@pytest.fixture(scope="session")
def model(events):
    return SoundEventClassifier().fit(*events)


@pytest.fixture(scope="session")
def detector(events):
    return SoundEventDetector(n_scenes=300).fit(*events)


@pytest.fixture(scope="session")
def clip_folder(tmp_path_factory, events):
    """`events` as WAV files in class folders."""
    root = tmp_path_factory.mktemp("clips")
    for index, (samples, label) in enumerate(zip(*events, strict=True)):
        (root / label).mkdir(exist_ok=True)
        soundfile.write(root / label / f"{index:02}.wav", samples, 16000, "FLOAT")
    return root


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("SKSER_DATA"):
        pytest.skip("SKSER_DATA does not name the folder of real recordings")
    return Path(os.environ["SKSER_DATA"])


@pytest.fixture
def random():
    return np.random.default_rng(0)
