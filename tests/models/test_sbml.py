import numpy as np
import pytest
from truth import ROOT

import immuno_dask as imd

libsbml = pytest.importorskip("libsbml")
TIMES = np.linspace(0, 4, 5)


def fill(element, math=None, **attributes):
    for name, value in attributes.items():
        getattr(element, f"set{name}")(value)
    if math:
        element.setMath(libsbml.parseL3Formula(math))
    return element


@pytest.fixture
def document():
    """A → 2 B at the rate k·A, from 6 units of A in a volume of 2."""
    document = libsbml.SBMLDocument(3, 2)
    model = document.createModel()
    fill(model.createCompartment(), Id="cell", Size=2, Constant=True)
    fill(model.createParameter(), Id="k", Value=0.5, Constant=True)
    for name, amount in {"A": 6, "B": 0}.items():
        fill(
            model.createSpecies(), Id=name, Compartment="cell", InitialAmount=amount,
            HasOnlySubstanceUnits=False, BoundaryCondition=False, Constant=False,
        )  # fmt: skip
    reaction = fill(model.createReaction(), Id="split", Reversible=False)
    fill(reaction.createReactant(), Species="A", Stoichiometry=1, Constant=True)
    fill(reaction.createProduct(), Species="B", Stoichiometry=2, Constant=True)
    fill(reaction.createKineticLaw(), "cell * k * A")
    return document


@pytest.fixture
def solve(document, tmp_path):
    def write_and_solve(**options):
        libsbml.writeSBMLToFile(document, str(tmp_path / "model.xml"))
        return imd.solve(tmp_path / "model.xml", TIMES, **options).isel(trajectory=0)

    return write_and_solve


def close(found, expected):
    np.testing.assert_allclose(found, expected, rtol=2e-5, atol=1e-8)


def test_species_are_concentrations_unless_made_amounts(document, solve):
    close(solve().B, 6 * (1 - np.exp(-TIMES / 2)))
    document.getModel().getSpecies("B").setHasOnlySubstanceUnits(True)
    close(solve().B, 12 * (1 - np.exp(-TIMES / 2)))


def test_local_parameters_and_functions(document, solve):
    model = document.getModel()
    fill(model.createFunctionDefinition(), "lambda(rate, x, rate * x)", Id="first_order")
    law = fill(model.getReaction(0).getKineticLaw(), "cell * first_order(k, A)")
    fill(law.createLocalParameter(), Id="k", Value=2)
    close(solve().A, 3 * np.exp(-2 * TIMES))
    close(solve(parameters={"split_k": 1}).A, 3 * np.exp(-TIMES))


def test_rules_and_initial_assignments(document, solve):
    model = document.getModel()
    for name in ("total", "dose"):
        fill(model.createParameter(), Id=name, Value=0, Constant=False)
    fill(model.createAssignmentRule(), "A + B / 2", Variable="total")
    fill(model.createRateRule(), "piecewise(1, time > 2, 0)", Variable="dose")
    fill(model.createInitialAssignment(), "10 * k", Symbol="A")
    found = solve(parameters={"k": 0.7})
    close(found.total, 7)
    close(found.dose, np.maximum(0, TIMES - 2))


def test_a_growing_volume_dilutes(document, solve):
    document.getModel().getCompartment(0).setConstant(False)
    fill(document.getModel().createRateRule(), "1", Variable="cell")
    close(solve().A, 6 * np.exp(-TIMES / 2) / (2 + TIMES))


def test_a_boundary_species_stays(document, solve):
    document.getModel().getSpecies("A").setBoundaryCondition(True)
    close(solve().B, 3 * TIMES)


def add_event(model):
    event = fill(model.createEvent(), UseValuesFromTriggerTime=True)
    fill(event.createTrigger(), "time > 1", Persistent=True, InitialValue=True)


@pytest.mark.parametrize(
    ("change", "name"),
    [
        (add_event, "events"),
        (lambda model: fill(model.createAlgebraicRule(), "A - B"), "algebraic rules"),
        (lambda model: fill(model.getReaction(0).getKineticLaw(), "delay(A, 1)"), "delays"),
        (lambda model: model.getReaction(0).unsetKineticLaw(), "no kinetic law"),
        (lambda model: model.getParameter(0).unsetValue(), "k has no value"),
    ],
)
def test_what_is_not_handled_is_refused_by_name(document, solve, change, name):
    change(document.getModel())
    with pytest.raises(imd.InputError, match=name):
        solve()


def test_another_kind_of_file_is_refused(tmp_path):
    (tmp_path / "page.xml").write_text("<html><body>hello</body></html>")
    with pytest.raises(imd.InputError, match="not valid SBML"):
        imd.load_model(tmp_path / "page.xml")


def test_a_bistable_file_gets_ranges_and_outcomes():
    found = imd.find_outcomes(ROOT / "examples" / "switch.xml")
    states = imd.fixed_points(found)
    assert list(states.outcome) == ["x_low", "x_high"]
    np.testing.assert_allclose(states.x, [0, 2], atol=1e-8)  # x' = x(x − ½)(2 − x)
    assert states["basin share"].min() > 0.25
