"""An SBML file as the entries of a model file. What we cannot honour is refused by name."""

import math
import re
from pathlib import Path
from typing import Any

from immuno_dask.errors import InputError
from immuno_dask.models.expressions import NAME
from immuno_dask.models.mathml import expression, libsbml, number

MAX_FILE_BYTES = 50_000_000
MAX_EXPANDED_TERMS = 200_000
HARMLESS_PACKAGES = ("layout", "render", "groups", "l3v2extendedmath")


def read_sbml(path: Path) -> dict[str, Any]:
    try:
        document = _document(path)  # owns the model's memory
        return {"name": path.stem} | _Translator(document.getModel()).entries()
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _document(path: Path) -> Any:
    if not path.is_file() or path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"no such file, or one larger than {MAX_FILE_BYTES:,} bytes.")
    document = libsbml.readSBMLFromFile(str(path))
    packages = [document.getPlugin(i).getPackageName() for i in range(document.getNumPlugins())]
    packages += map(document.getUnknownPackagePrefix, range(document.getNumUnknownPackages()))
    for package in packages:
        if package not in HARMLESS_PACKAGES:
            _refuse(f"the SBML package {package!r}")
    if error := document.getErrorWithSeverity(0, libsbml.LIBSBML_SEV_FATAL) or (
        document.getErrorWithSeverity(0, libsbml.LIBSBML_SEV_ERROR)
    ):
        raise InputError(f"not valid SBML. Line {error.getLine()}: {error.getShortMessage()}.")
    if (model := document.getModel()) is None:
        raise InputError("the file holds no model.")
    references = [each for reaction in model.reactions for each, _ in _participants(reaction)]
    for feature, used in {
        "events": model.getNumEvents(),
        "algebraic rules": any(rule.isAlgebraic() for rule in model.rules),
        "fast reactions": any(each.isSetFast() and each.getFast() for each in model.reactions),
        "constraints": any(each.isSetMath() for each in model.constraints),
        "rational stoichiometry": any(each.getDenominator() != 1 for each in references),
    }.items():
        if used:
            _refuse(feature)
    _check_expansion(model)
    for converter in ("promoteLocalParameters", "expandFunctionDefinitions"):
        options = libsbml.ConversionProperties()
        options.addOption(converter, True)
        options.addOption("performValidation", False)
        if document.convert(options) != libsbml.LIBSBML_OPERATION_SUCCESS:
            error = document.getErrorWithSeverity(0, libsbml.LIBSBML_SEV_ERROR)
            raise InputError(f"not valid SBML: {error.getShortMessage() if error else converter}.")
    return document


def _refuse(feature: str) -> None:
    raise InputError(f"the model uses {feature}, which immuno-dask does not handle.")


def _check_expansion(model: Any) -> None:
    """Functions that call each other can multiply without bound when libSBML expands them."""
    bodies = {
        each.getId(): libsbml.formulaToL3String(each.getBody()) or ""
        for each in model.function_definitions
    }
    sizes: dict[str, int] = {}
    for name, body in bodies.items():
        words = NAME.findall(body)
        calls = [word for word in re.findall(r"(\w+)\(", body) if word in bodies]
        sizes[name] = len(words) + len(words) * sum(sizes.get(each, 1) for each in calls) // 2
        if sizes[name] > MAX_EXPANDED_TERMS:
            raise InputError(f"written out, the function {name} is too large.")


def _participants(reaction: Any) -> list[tuple[Any, str]]:
    return [(each, "-") for each in reaction.reactants] + [
        (each, "+") for each in reaction.products
    ]


class _Translator:
    def __init__(self, model: Any) -> None:
        self.model = model
        self.sections: dict[str, dict[str, Any]] = {
            "parameters": {}, "definitions": {}, "variables": {}, "observables": {},
        }  # fmt: skip
        rules = [rule for rule in model.rules if rule.isSetMath()]
        self.assigned = {
            r.getVariable(): expression(r.getMath()) for r in rules if r.isAssignment()
        }
        self.rates = {r.getVariable(): expression(r.getMath()) for r in rules if r.isRate()}
        self.starts = {
            each.getSymbol(): expression(each.getMath())
            for each in model.initial_assignments
            if each.isSetMath()
        }
        self.fluxes: dict[str, list[str]] = {}

    def entries(self) -> dict[str, Any]:
        for each in self.model.parameters:
            self._quantity(each.getId(), each.getValue() if each.isSetValue() else None)
        for each in self.model.compartments:  # sizes are units, and the same in every patient
            dimensionless = each.getSpatialDimensionsAsDouble() == 0
            size = each.getSize() if each.isSetSize() else 1.0 if dimensionless else None
            self._quantity(each.getId(), size, fixed=True)
        for reaction in self.model.reactions:
            self._reaction(reaction)
        for species in self.model.species:
            self._species(species)
        if not self.sections["variables"] and not self.sections["observables"]:
            raise InputError("nothing in the model changes with time.")
        return self.sections

    def _quantity(self, name: str, value: float | None, fixed: bool = False) -> None:
        """A parameter, a compartment or a stoichiometry."""
        start = self.starts.get(name)
        if name in self.assigned:
            self.sections["observables"][name] = self.assigned[name]
        elif start and name not in self.rates and self._is_constant(start):
            self.sections["observables"][name] = start
        elif start or name in self.rates:
            self._variable(name, self.rates.get(name, "0"), start or value)
        elif value is None:
            raise InputError(f"{name} has no value.")
        elif not math.isfinite(value):
            self.sections["observables"][name] = number(value)
        else:
            self.sections["parameters"][name] = {"mean": value, "fixed": fixed}

    def _is_constant(self, text: str) -> bool:
        """Whether a formula reads only plain parameters, and so keeps its initial value."""
        changing = {*self.assigned, *self.rates, *self.starts, "time"}
        changing |= {each.getId() for each in (*self.model.species, *self.model.reactions)}
        return changing.isdisjoint(NAME.findall(text))

    def _variable(self, name: str, rate: str, initial: float | str | None) -> None:
        if initial is None:
            raise InputError(f"{name} has no initial value.")
        if not isinstance(initial, str) and not math.isfinite(initial):
            initial = number(initial)
        self.sections["variables"][name] = {"rate": rate, "initial": initial}

    def _reaction(self, reaction: Any) -> None:
        name, law = reaction.getId(), reaction.getKineticLaw()
        if law is None or not law.isSetMath():
            raise InputError(f"the reaction {name} has no kinetic law.")
        self.sections["definitions"][name] = expression(law.getMath())
        for reference, sign in _participants(reaction):
            value = reference.getStoichiometry()
            if reference.isSetStoichiometryMath():
                count = expression(reference.getStoichiometryMath().getMath())
            elif reference.isSetId():
                self._quantity(
                    count := reference.getId(), None if math.isnan(value) else value, True
                )
            elif math.isnan(value):
                raise InputError(f"the reaction {name} lacks a stoichiometry.")
            else:
                count = number(value)
            self.fluxes.setdefault(reference.getSpecies(), []).append(f"{sign} {count} * {name}")

    def _species(self, species: Any) -> None:
        name, volume = species.getId(), species.getCompartment()
        if (compartment := self.model.getCompartment(volume)) is None:
            raise InputError(f"the species {name} is in {volume!r}, which is not a compartment.")
        if name in self.assigned:
            self.sections["observables"][name] = self.assigned[name]
            return
        is_amount = (
            species.getHasOnlySubstanceUnits() or not compartment.getSpatialDimensionsAsDouble()
        )
        start = self.starts.get(name) or self._initial(species, is_amount)
        unmoved = species.getBoundaryCondition() or species.getConstant()
        flux = " ".join([] if unmoved else self.fluxes.get(name, []))
        if flux and (factor := species.getConversionFactor() or self.model.getConversionFactor()):
            flux = f"{factor} * ({flux})"

        if name in self.rates:
            self._variable(name, self.rates[name], start)
        elif is_amount:
            self._variable(name, flux or "0", start)
        elif volume not in self.rates and volume not in self.assigned:
            self._variable(name, f"({flux}) / {volume}" if flux else "0", start)
        else:  # in a changing volume, it is the amount that reactions change
            amount = f"{name}_amount"
            if self.model.getElementBySId(amount):
                raise InputError(f"rename {amount}: immuno-dask needs that name for the amount.")
            self._variable(amount, flux or "0", None if start is None else f"({start}) * {volume}")
            self.sections["observables"][name] = f"{amount} / {volume}"

    def _initial(self, species: Any, is_amount: bool) -> float | str | None:
        if not (species.isSetInitialAmount() or species.isSetInitialConcentration()):
            return None
        given_amount, volume = species.isSetInitialAmount(), species.getCompartment()
        value = species.getInitialAmount() if given_amount else species.getInitialConcentration()
        if given_amount == is_amount:
            return value
        if size := self.sections["parameters"].get(volume, {}).get("mean"):
            return value * size if is_amount else value / size
        return f"{number(value)} {'*' if is_amount else '/'} {volume}"
