"""A model's expressions in SymPy, with every definition written out."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache

from sympy import Expr, Symbol

from immuno_dask.errors import InputError
from immuno_dask.models.expressions import KEYWORDS, MAX_DEPTH, Parsed, parse
from immuno_dask.models.model import Model
from immuno_dask.models.operations import TIME

MAX_MODEL_TERMS = 200_000


@dataclass(frozen=True)
class Equations:
    parameters: list[Symbol]
    variables: list[Symbol]
    rates: list[Expr]
    observables: list[Expr]
    outcomes: list[Expr]
    initial: dict[str, Expr]  # those given by an expression, each after the ones that it needs

    @property
    def names_used(self) -> set[str]:
        everything = *self.rates, *self.observables, *self.outcomes, *self.initial.values()
        return {symbol.name for each in everything for symbol in each.free_symbols}


class _EntryError(InputError):
    """A mistake whose message already names its entry."""


@lru_cache(maxsize=64)
def equations_of(model: Model) -> Equations:
    reader = _Reader(model)
    for name in (*model.definitions, *model.observables):
        reader.look_up(name)
    for name in model.variables:
        reader.read_initial(name)
    return Equations(
        parameters=[Symbol(name) for name in model.parameters],
        variables=[Symbol(name) for name in model.variables],
        rates=[reader.read(f"variables.{n}.rate", v.rate) for n, v in model.variables.items()],
        observables=[reader.read(f"observables.{name}", name) for name in model.observables],
        outcomes=[reader.read(f"outcomes.{n}", text) for n, text in model.outcomes.items()],
        initial=reader.initial,
    )


class _Reader:
    def __init__(self, model: Model) -> None:
        self.model = model
        self.parsed = {n: Parsed(Symbol(n)) for n in (*model.parameters, *model.variables)}
        self.names = dict.fromkeys((*self.parsed, *model.definitions, *model.observables))
        self.initial: dict[str, Expr] = {}
        self.open_entries: list[str] = []
        self.terms = 0
        if taken := set(KEYWORDS) & set(self.names):
            raise InputError(f"{taken.pop()!r} is part of the expression language, not a name.")

    def read(self, entry: str, text: str) -> Expr:
        with self._inside(entry):
            parsed = parse(text, self.names, self.look_up)
        self.terms += parsed.terms
        if self.terms > MAX_MODEL_TERMS:
            raise InputError(f"written out, the model has more than {MAX_MODEL_TERMS:,} terms.")
        return parsed.value

    def look_up(self, name: str) -> Parsed:
        if name not in self.parsed:
            section = "definitions" if name in self.model.definitions else "observables"
            with self._inside(f"{section}.{name}"):
                text = getattr(self.model, section)[name]
                self.parsed[name] = parse(text, self.names, self.look_up)
        return self.parsed[name]

    def read_initial(self, name: str) -> None:
        text = self.model.variables[name].initial
        if isinstance(text, str) and name not in self.initial:
            entry = f"variables.{name}.initial"
            value = self.read(entry, text)
            with self._inside(entry):
                for other in self.model.variables:
                    if Symbol(other) in value.free_symbols - {TIME}:
                        self.read_initial(other)
            self.initial[name] = value

    @contextmanager
    def _inside(self, entry: str) -> Iterator[None]:
        """Name `entry` in any mistake, and catch entries that depend on themselves."""
        if entry in self.open_entries:
            raise _EntryError(f"{entry} depends on itself.")
        if len(self.open_entries) > MAX_DEPTH:
            raise _EntryError(f"{entry}: definitions are nested more than {MAX_DEPTH} deep.")
        self.open_entries.append(entry)
        try:
            yield
        except _EntryError:
            raise
        except InputError as error:
            raise _EntryError(f"{entry}: {error}") from None
        self.open_entries.pop()
