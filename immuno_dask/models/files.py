"""Find and read a model: built in, TOML or SBML."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from immuno_dask.errors import InputError, unknown
from immuno_dask.models.model import SECTIONS, Model
from immuno_dask.settings import parse_toml, read_text

BUILT_IN = {path.stem: path for path in sorted(Path(__file__).with_name("builtin").glob("*.toml"))}
SBML_SUFFIXES = (".xml", ".sbml")
MAX_EXTENDS = 20

ModelSource = Model | str | PathLike[str]


def load_model(source: ModelSource) -> Model:
    """Read "model1" … "model6", a model file (.toml) or an SBML file (.xml, .sbml)."""
    return source if isinstance(source, Model) else _load(locate(source, Path()), ())


def locate(source: str | PathLike[str], folder: Path) -> Path:
    """The file of a built-in model, or a path taken from `folder`."""
    path = BUILT_IN.get(str(source), folder / Path(source).expanduser())
    if not path.suffix and not path.is_file():
        error = unknown("model", str(source), BUILT_IN)
        raise InputError(f"{error} A model is one of model1 … model6, or a .toml or SBML file.")
    return path


def amend(model: Model, changes: Mapping[str, Any], source: object) -> Model:
    """`model` with the entries of `changes` added, each replacing any other of its name."""
    entries = model.model_dump(exclude_defaults=True)
    for section in (*SECTIONS, "outcomes"):
        if not isinstance(changes.get(section, {}), Mapping):
            raise InputError(f"{source}: {section} must be a table, written [{section}].")
    replaced = {name for section in SECTIONS for name in changes.get(section, {})}
    merged = dict(changes)
    for section in SECTIONS:
        old, new = entries.get(section, {}), changes.get(section, {})
        merged[section] = {n: e for n, e in old.items() if n in new or n not in replaced}
        for name, entry in new.items():
            if section == "parameters" and name in old and not isinstance(entry, Mapping):
                entry = {"mean": entry}
            both_tables = isinstance(entry, Mapping) and isinstance(old.get(name), Mapping)
            merged[section][name] = old[name] | entry if both_tables else entry
    amended = _parsed(Model.check(entries | merged, source), source)
    for name in set(amended.parameters) - set(model.parameters) - amended.equations.names_used:
        raise InputError(f"{source}: {unknown('parameter', name, model.parameters)}")
    return amended


def _load(path: Path, children: tuple[Path, ...]) -> Model:
    if path.suffix.lower() in SBML_SUFFIXES:
        from immuno_dask.models.sbml import read_sbml

        return _parsed(Model.check(read_sbml(path), path), path)
    entries = {"name": path.stem} | parse_toml(read_text(path), path)
    if "extends" not in entries:
        return _parsed(Model.check(entries, path), path)
    if path.resolve() in children or len(children) >= MAX_EXTENDS:
        raise InputError(f"{path} extends itself, or a chain of more than {MAX_EXTENDS} files.")
    parent = _load(locate(str(entries.pop("extends")), path.parent), (*children, path.resolve()))
    return _without_idle_parameters(amend(parent, entries, path), parent)


def _parsed(model: Model, source: object) -> Model:
    """Parse every expression now, so that a mistake shows when the file is read."""
    try:
        _ = model.equations
    except RecursionError:
        raise InputError(f"{source}: the definitions are nested too deeply.") from None
    except InputError as error:
        raise InputError(f"{source}: {error}") from None
    return model


def _without_idle_parameters(model: Model, parent: Model) -> Model:
    """Holding a variable leaves some parameters with no effect. They become plain constants."""
    idle = parent.equations.names_used - model.equations.names_used
    return model.replace(
        parameters={name: p for name, p in model.parameters.items() if name not in idle},
        definitions=model.definitions
        | {name: repr(p.mean) for name, p in model.parameters.items() if name in idle},
    )
