"""A model: the entries of a model file, checked."""

from collections import Counter
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, Self

import numpy as np
import tomli_w
from pydantic import BeforeValidator, Field, field_validator, model_validator

from immuno_dask.errors import InputError
from immuno_dask.readable import Readable
from immuno_dask.settings import Settings, parse_toml

if TYPE_CHECKING:
    from immuno_dask.models.equations import Equations

MAX_VARIABLES = 200
MAX_ENTRIES = 5_000
MAX_OUTCOMES = 100
UNSETTLED = ("unresolved", "failed")  # coded after the model's own outcomes
SECTIONS = ("parameters", "definitions", "variables", "observables")

# Names that a cube or a solution keeps for itself.
_RESERVED = {
    *("patient", "ic", "time", "trajectory", "parameter", "variable"),
    *("outcome", "parameters", "initial", "blocks"),
}


def _as_text(value: Any) -> Any:
    return repr(value) if type(value) in (int, float) else value


Expression = Annotated[str, BeforeValidator(_as_text)]


class Parameter(Settings):
    mean: float
    fixed: bool = False

    @model_validator(mode="before")
    @classmethod
    def _from_number(cls, entry: Any) -> Any:
        return entry if isinstance(entry, dict | Parameter) else {"mean": entry}


class Variable(Settings):
    rate: Expression
    initial: float | tuple[float, float] | str

    @field_validator("initial", mode="wrap")
    @classmethod
    def _check_initial(cls, entry: Any, parse: Any) -> Any:
        try:
            initial = parse(entry)
        except ValueError:
            raise ValueError("give a number, a range such as [0, 5], or an expression.") from None
        if isinstance(initial, tuple) and initial[0] > initial[1]:
            raise ValueError(f"the range {list(initial)} must run from low to high.")
        return initial


class Model(Settings, Readable):
    """An ODE model. `load_model` makes one from a file or a built-in name."""

    name: str = "model"
    horizon: float | None = Field(None, gt=0)  # not settled by this time is unresolved
    parameters: dict[str, Parameter] = Field({}, max_length=MAX_ENTRIES)
    definitions: dict[str, Expression] = Field({}, max_length=MAX_ENTRIES)
    variables: dict[str, Variable] = Field({}, max_length=MAX_VARIABLES)
    observables: dict[str, Expression] = Field({}, max_length=MAX_ENTRIES)
    outcomes: dict[str, Expression] = Field({}, max_length=MAX_OUTCOMES)

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        names = Counter(name for section in SECTIONS for name in getattr(self, section))
        for name, count in names.items():
            if count > 1:
                raise InputError(f"{name!r} is declared twice.")
        for name in (*names, *self.outcomes):
            if not name.isidentifier():
                raise InputError(f"{name!r} cannot be a name. Use letters, digits and _.")
        if taken := set(UNSETTLED) & set(self.outcomes):
            raise InputError(f"outcomes: the solver keeps the name {taken.pop()!r} for itself.")
        if not self.outputs:
            raise InputError("the model has no [variables].")
        return self

    @classmethod
    def from_text(cls, text: str) -> Self:
        return cls.check(parse_toml(text, "The stored model"), "The stored model")

    @cached_property
    def text(self) -> str:
        """The whole model as one model file."""
        return tomli_w.dumps(self.model_dump(exclude_defaults=True))

    @property
    def equations(self) -> "Equations":
        from immuno_dask.models.equations import equations_of

        return equations_of(self)

    @property
    def outputs(self) -> list[str]:
        """What a solution holds at each time."""
        return [*self.variables, *self.observables]

    @property
    def initial_box(self) -> np.ndarray:
        """[variable, (low, high)]. NaN where an expression gives the initial value."""
        initial = (
            np.nan if isinstance(v.initial, str) else v.initial for v in self.variables.values()
        )
        return np.array([np.broadcast_to(each, 2) for each in initial], float).reshape(-1, 2)

    @property
    def labels(self) -> list[str]:
        """The name of each outcome code."""
        return [*self.outcomes, *UNSETTLED]

    @property
    def array_names(self) -> dict[str, str]:
        """Each output's name in a Dataset: its own, with _ added where that would clash."""
        cases = Counter(name.casefold() for name in self.outputs)
        plain = {n for n in self.outputs if cases[n.casefold()] == 1} - {
            n for n in self.outputs if n.casefold() in _RESERVED
        }
        taken = _RESERVED | {name.casefold() for name in plain}
        arrays = {}
        for name in self.outputs:
            array = name if name in plain else f"{name}_"
            while name not in plain and array.casefold() in taken:
                array += "_"
            taken.add(array.casefold())
            arrays[name] = array
        return arrays

    @property
    def outcome_attributes(self) -> dict[str, Any]:
        """The outcome codes in the CF conventions."""
        codes = list(range(len(self.labels)))
        return {"flag_values": codes, "flag_meanings": " ".join(self.labels)}

    def replace(self, **sections: Any) -> Self:
        return self.check(self.model_dump() | sections, self.name)

    def __str__(self) -> str:
        return self.text

    def __hash__(self) -> int:
        return hash(self.text)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Model) and self.text == other.text
