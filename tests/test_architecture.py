import ast

import pytest
from truth import ROOT

import immuno_dask as imd

# A module may import only from its own layer and those before it.
LAYERS = [
    "errors", "readable", "settings", "accelerate", "wilson", "models", "solver", "runtime",
    "cube", "prediction", "tables", "rules", "validation", "studies", "report", "cli",
    "__main__", "__init__",
]  # fmt: skip
FORBIDDEN = {
    "solver": {"dask", "distributed"},
    "rules": {"models", "solver", "cube", "prediction"},
    "validation": {"models", "solver", "cube", "prediction"},
}
PACKAGE = ROOT / "immuno_dask"


def imported(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            yield from (
                (prefix + each.name).removeprefix("immuno_dask.").split(".")[0]
                for each in node.names
            )


@pytest.mark.parametrize(
    "layer", sorted({path.relative_to(PACKAGE).parts[0] for path in PACKAGE.rglob("*.py")})
)
def test_imports_follow_the_flow(layer):
    name, paths = layer.removesuffix(".py"), [*PACKAGE.glob(f"{layer}/*.py")] or [PACKAGE / layer]
    banned = {*LAYERS[LAYERS.index(name) + 1 :], *FORBIDDEN.get(name, ())}
    assert not [(path.name, each) for path in paths for each in imported(path) if each in banned]


def test_every_public_name_loads_and_no_subpackage_hides_one():
    assert all(callable(getattr(imd, name)) for name in imd.__all__)
    assert not set(imd.__all__) & set(LAYERS)
