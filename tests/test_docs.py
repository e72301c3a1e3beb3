"""Runs the examples in the README and the manual, in a folder with the files that they name."""

import inspect
import re
import shlex
import shutil
from operator import attrgetter
from pathlib import Path

import numpy as np
import pytest
import soundfile

import skser
from skser.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLE = re.compile(r"^```(python|sh)\n(.*?)^```", re.DOTALL | re.MULTILINE)


@pytest.fixture
def user_folder(tmp_path, monkeypatch, clip_folder, events, babble):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("skser.detection.detector._SCENES", 150)  # Drafts show that examples run.
    shutil.copytree(clip_folder, "clips")
    shutil.copytree(clip_folder / "ring_0", "new")
    soundfile.write("site.wav", babble, 16000)
    night = np.tile(babble, 2) / 10
    night[80000:][: len(events[0][9])] += events[0][9]
    soundfile.write("night.flac", night, 16000)


@pytest.mark.parametrize(
    "page", [p for p in PAGES if EXAMPLE.search(p.read_text("utf-8"))], ids=lambda p: p.name
)
def test_examples_run(page, user_folder):
    names = {"__name__": "__main__"}
    for language, code in EXAMPLE.findall(page.read_text("utf-8")):
        if language == "python":
            exec(compile(code, str(page), "exec"), names)
            continue
        # Installing and benchmarking are not examples of use, and are left out.
        for command in re.findall(r"^skser (.*)", code, re.MULTILINE):
            assert main(shlex.split(command, comments=True)) == 0, command


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]


def test_the_api_reference_has_the_real_signatures():
    listed = dict(
        re.findall(r"^\| `([\w.]+)\((.*?)\)`", (ROOT / "docs/api.md").read_text("utf-8"), re.M)
    )
    assert set(skser.__all__) <= set(listed)
    del listed["NoisePipeline"]  # Its parameters are scikit-learn's.
    for name, parameters in listed.items():
        real = list(inspect.signature(attrgetter(name)(skser)).parameters)
        assert parameters.replace("*, ", "").split(", ") == real
