"""Imports run one way."""

import ast
from pathlib import Path

import scopstats

LAYERS = [
    *("version", "errors", "checks", "arrays", "tolerances", "plugins", "undocumented"),
    *("formula", "data", "candidates", "families", "dependence", "options", "fitting"),
    *(
        "inference",
        "multitest",
        "models",
        "search",
        "review",
        "report",
        "nonlinear",
        "saving",
    ),
    *("api", "datasets", "simulate", "sklearn"),
]
STRANGERS = {
    "families": "data candidates",
    "multitest": "formula data candidates families fitting inference",
    "models": "candidates",
    "saving": "candidates fitting inference search",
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
    assert ("search", "fitting") in imports
    for importer, imported in imports:
        assert LAYERS.index(imported) <= LAYERS.index(importer), (importer, imported)
        assert imported not in STRANGERS.get(importer, "").split(), (importer, imported)
