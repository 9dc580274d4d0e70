"""Imports run one way."""

import ast
from pathlib import Path

import scopstats

LAYERS = [
    *(
        "errors",
        "checks",
        "arrays",
        "formula",
        "features",
        "model",
        "inference",
        "multitest",
    ),
    *("search", "render", "refit", "results", "api", "datasets", "simulate", "sklearn"),
]
STRANGERS = {
    "multitest": "formula features model inference",
    "render": "formula features model inference multitest search",
    "refit": "search",
    "results": "search",
}


def test_each_layer_imports_only_from_those_before_it():
    root = Path(scopstats.__file__).parent
    imports = {
        (path.relative_to(root).parts[0].removesuffix(".py"), node.module.split(".")[1])
        for path in root.rglob("*.py")
        if path != root / "__init__.py"
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.ImportFrom) and node.module.startswith("scopstats")
    }
    assert ("search", "model") in imports
    for importer, imported in imports:
        assert LAYERS.index(imported) <= LAYERS.index(importer), (importer, imported)
        assert imported not in STRANGERS.get(importer, "").split(), (importer, imported)
