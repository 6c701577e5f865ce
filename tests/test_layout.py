"""Each layer imports only from those before it, and some libraries are kept to one layer."""

import ast
from pathlib import Path

import pytest

import calibrant

PACKAGE = Path(calibrant.__file__).parent
LAYERS = [
    "errors", "cores", "documents", "paths", "saving", "policy", "records", "evidence", "columns",
    "stats", "losses", "files", "report", "sections", "outcomes", "api", "estimators", "cli",
    "__main__",
]  # fmt: skip
ONLY_USERS = {
    "pyarrow": ["columns", "files"],
    "sklearn": ["estimators"],
    "flint": ["losses"],
    "distributed": ["cli"],
    "matplotlib": ["report"],
}


def imports(layer):
    paths = [*(PACKAGE / layer).rglob("*.py"), *PACKAGE.glob(f"{layer}.py")]
    assert paths
    for node in (node for path in paths for node in ast.walk(ast.parse(path.read_bytes()))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}".split(".") for alias in node.names)


def test_every_module_has_a_layer():
    found = {path.stem for path in PACKAGE.iterdir() if path.suffix in ("", ".py")}
    assert found - {"__init__", "__pycache__"} == set(LAYERS)


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_go_one_way(layer):
    allowed = {*LAYERS[: LAYERS.index(layer) + 1], "__version__"}
    if layer == "report":
        allowed = allowed - {"columns", "stats", "losses", "files"}
    for package, *inner in imports(layer):
        assert layer in ONLY_USERS.get(package, LAYERS)
        if package == "calibrant" and inner:
            assert inner[0] in allowed


def test_the_names_for_type_checkers_are_the_public_ones():
    tree = ast.parse((PACKAGE / "__init__.py").read_bytes())
    declared = {
        node.asname for node in ast.walk(tree) if isinstance(node, ast.alias) and node.asname
    }
    assert declared == set(calibrant.__all__)
    assert all(getattr(calibrant, name) for name in declared)
