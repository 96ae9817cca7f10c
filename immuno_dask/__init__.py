"""How early, how surely, and with how simple a rule can a patient's outcome be predicted?"""

from importlib import import_module
from typing import Any

# Each name loads its module on first use, so that importing the package costs nothing.
_HOMES = {
    "model_of": "cube.dataset",
    "open_cube": "cube.dataset",
    "fixed_points": "cube.fixed_points",
    "simulate": "cube.simulation",
    "status": "cube.status",
    "InputError": "errors",
    "load_model": "models.files",
    "Model": "models.model",
    "best_guess": "prediction.ceiling",
    "drivers": "prediction.drivers",
    "prognosis": "prediction.prognosis",
    "save_clinical_report": "report.clinical",
    "DNFClassifier": "rules.classifier",
    "RuleFamily": "rules.classifier",
    "Rule": "rules.rule",
    "connect": "runtime.clusters",
    "show_progress": "runtime.progress",
    "find_outcomes": "solver.discovery",
    "solve": "solver.solve",
    "ClinicalPlan": "studies.clinical",
    "apply_rule": "studies.clinical",
    "fit_rule": "studies.clinical",
    "validate_rule": "studies.clinical",
    "write_example_study": "studies.clinical_example",
    "compare_panels": "studies.earliest_search",
    "earliest": "studies.earliest_search",
    "at_risk": "studies.held_out",
    "rule_at": "studies.held_out",
    "run_study": "studies.virtual",
    "to_table": "tables.from_cube",
    "read_table": "tables.read",
    "synthetic_cohort": "tables.synthetic",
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
