"""How early, how surely, and with how simple a rule can a patient's outcome be predicted?"""

from importlib import import_module
from typing import Any

# Each name loads its module on first use, so that importing the package costs nothing.
_HOMES = {
    "ClinicalPlan": "studies.clinical",
    "DNFClassifier": "rules.classifier",
    "InputError": "errors",
    "Model": "models.model",
    "find_outcomes": "solver.discovery",
    "load_model": "models.files",
    "best_guess": "prediction.ceiling",
    "at_risk": "studies.held_out",
    "compare_panels": "studies.earliest_search",
    "connect": "runtime.clusters",
    "earliest": "studies.earliest_search",
    "rule_at": "studies.held_out",
    "run_study": "studies.virtual",
    "drivers": "prediction.drivers",
    "fixed_points": "cube.fixed_points",
    "model_of": "cube.dataset",
    "open_cube": "cube.dataset",
    "prognosis": "prediction.prognosis",
    "show_progress": "runtime.progress",
    "simulate": "cube.simulation",
    "status": "cube.status",
    "to_table": "tables.from_cube",
    "solve": "solver.solve",
    "Rule": "rules.rule",
    "RuleFamily": "rules.classifier",
    "read_table": "tables.read",
    "synthetic_cohort": "tables.synthetic",
    "apply_rule": "studies.clinical",
    "fit_rule": "studies.clinical",
    "write_example_study": "studies.clinical_example",
    "validate_rule": "studies.clinical",
    "save_clinical_report": "report.clinical",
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
