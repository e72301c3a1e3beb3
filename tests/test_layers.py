"""Rules of the package's structure, checked on its source."""

import ast
from pathlib import Path

import pytest

import skser

ROOT = Path(skser.__file__).parent
SOURCES = {path.relative_to(ROOT): path.read_text("utf-8") for path in ROOT.rglob("*.py")}
LAYERS = [
    {"__version__"},
    {"parallel", "parameters", "validation", "fitting", "writing"},
    {"persistence", "text"},
    {"audio"},
    {"numerics", "protocols"},
    {"features", "classifiers"},
    {"clip_model"},
    {"pipelines", "sound_event_classifier"},
    {"detection", "datasets"},
    {"survey", "methods"},
    {"evaluation", "loading"},
    {"plot", "report"},
    {"cli"},
    {"__main__", "__init__"},
]
ITSELF = {"self", "cls", "super()"}
NAMED_TUPLE_API = {"_asdict", "_fields", "_make", "_replace"}


def imported_parts(source, path):
    """The top-level parts of skser that the file at `path` imports, however it spells that."""
    names = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names += [alias.name.split(".") for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            package = ["skser", *path.parts][: -node.level] if node.level else []
            module = node.module.split(".") if node.module else []
            names += [[*package, *module, alias.name] for alias in node.names]
    parts = {name[1] if name[1:] else "__init__" for name in names if name[0] == "skser"}
    return {"__init__" if part in skser.__all__ else part for part in parts}


def foreign_private_names(source):
    """Private names that are imported, or reached through anything but the object itself."""
    found = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.ImportFrom):
            found += [alias.name for alias in node.names]
        elif isinstance(node, ast.Attribute) and ast.unparse(node.value) not in ITSELF:
            found.append(node.attr)
    private = [name for name in found if name.startswith("_") and not name.endswith("__")]
    return set(private) - NAMED_TUPLE_API


def test_imports_point_down():
    height = {name: index for index, layer in enumerate(LAYERS) for name in layer}
    imports = {
        (Path(path.parts[0]).stem, part)
        for path, source in SOURCES.items()
        for part in imported_parts(source, path)
    }
    assert ("features", "numerics") in imports
    assert [(a, b) for a, b in imports if a != b and height[a] <= height[b]] == []


@pytest.mark.parametrize(
    ("statement", "part"),
    [
        ("import skser.cli", "cli"),
        ("import os, skser.cli.output as output", "cli"),
        ("from skser import cli", "cli"),
        ("def f():\n    from skser.cli.output import report", "cli"),
        ("from ..cli import main", "cli"),
        ("from .. import cli", "cli"),
        ("from . import gate", "audio"),
        ("import skser", "__init__"),
        ("from skser import MFCC", "__init__"),
    ],
)
def test_every_form_of_import_is_seen(statement, part):
    assert imported_parts(statement, Path("audio/clip.py")) == {part}


def test_no_object_uses_anothers_private_names():
    example = "from a import _b\nself._own(part._c, self.part._d(), super()._e)"
    assert foreign_private_names(example) == {"_b", "_c", "_d"}
    found = {path: foreign_private_names(source) for path, source in SOURCES.items()}
    assert {path: names for path, names in found.items() if names} == {}


def test_the_stub_lists_the_lazy_exports():
    stub = ast.parse((ROOT / "__init__.pyi").read_text("utf-8"))
    homes = {
        alias.asname: node.module
        for node in stub.body
        if isinstance(node, ast.ImportFrom) and node.module != "skser"
        for alias in node.names
    }
    assert homes == {name: getattr(skser, name).__module__ for name in skser.__all__}
