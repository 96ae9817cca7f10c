"""How early, how surely, and with how simple a rule can a patient's outcome be predicted?"""

from importlib import import_module
from typing import Any

# Each name loads its module on first use, so that importing the package costs nothing.
_HOMES = {
    "DNFClassifier": "rules.classifier",
    "InputError": "errors",
    "Model": "models.model",
    "find_outcomes": "solver.discovery",
    "load_model": "models.files",
    "solve": "solver.solve",
    "Rule": "rules.rule",
    "RuleFamily": "rules.family",
    "read_table": "tables.read",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("immuno-dask")
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
