import ast
from pathlib import Path

import skser

LAYERS = [
    {"parallel", "parameters", "validation", "garbage", "persistence"},
    {"audio"},
    {"numerics"},
    {"features", "classifiers"},
    {"pipelines", "sound_event_classifier"},
    {"evaluation", "detection", "datasets", "methods"},
    {"plot"},
    {"cli"},
    {"__main__", "__init__"},
]


def test_imports_point_down():
    height = {name: index for index, layer in enumerate(LAYERS) for name in layer}
    root = Path(skser.__file__).parent
    imports = {
        (Path(path.relative_to(root).parts[0]).stem, node.module.split(".")[1])
        for path in root.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.ImportFrom) and node.module.startswith("skser.")
    }
    assert ("features", "numerics") in imports
    assert [(a, b) for a, b in imports if a != b and height[a] <= height[b]] == []
