"""Tables with varied scales: the dependence on a scale must cancel to the order of the theory."""

import numpy as np
import pytest
from own_theory import write_grid
from pineappl.boc import Channel, Order
from pineappl.grid import Grid
from toys import les_houches_pdf

from nnpdf_tools.data.observables import DisObservable
from nnpdf_tools.data.theory_card import find_theory_card
from nnpdf_tools.evolution.coupling import coupling
from nnpdf_tools.evolution.nodes import NODES, interpolation
from nnpdf_tools.evolution.operators import evolution_operator
from nnpdf_tools.pdf.bases import PARTONS, PARTONS_TO_EVOLUTION, in_components
from nnpdf_tools.theory.building.definitions import Definition
from nnpdf_tools.theory.building.tables import TableMaker
from nnpdf_tools.theory.observables import Observable

NNLO = find_theory_card(40008005)
F2 = Definition(DisObservable("F2"), np.array([[0.1, 12.0, 0], [0.03, 60, 0], [0.5, 60, 0]]))


def shifts(source, **changes):
    """Return the relative shifts when XIF, and when XIR, is doubled."""
    theory = NNLO.model_copy(update=changes)
    varied = [theory.model_copy(update={key: 2.0}) for key in ("XIF", "XIR")]
    central, *others = map(predict, TableMaker().make(source, [theory, *varied]))
    return np.array(others) / central - 1


def predict(table):
    return Observable(table).predict(lambda x: les_houches_pdf(x) @ PARTONS_TO_EVOLUTION.T)


def of_order(order):
    return {"PTO": order, "FNS": ("ZM-VFNS", "FONLL-A", "FONLL-C")[order]}


@pytest.mark.slow
def test_the_scale_dependence_falls_from_order_to_order():
    lo, nlo, nnlo = (np.linalg.norm(shifts(F2, **of_order(order)), axis=1) for order in range(3))
    assert lo[0] > 2 * nlo[0] > 4 * nnlo[0] and nlo[1] > nnlo[1] > lo[1] == 0


@pytest.mark.slow
@pytest.mark.parametrize(("order", "solution"), [(0, "TRN"), (1, "TRN"), (2, "EXA")])
def test_the_scale_dependence_is_of_the_next_order(order, solution):
    weak, weaker = (
        shifts(F2, alphas=alphas, Qref=1.65, ModEv=solution, **of_order(order))
        for alphas in (0.004, 0.002)
    )
    scales = slice(2 if order else 1)
    assert np.log2(weak[scales] / weaker[scales]) == pytest.approx(order + 1, abs=0.1)


def test_a_grid_without_logarithms_gets_them(tmp_path):
    """It has three orders from alpha_s on, so XIR may change it by alpha_s^3, relatively."""
    path = write_grid(tmp_path / "own.pineappl.lz4", masses=(2.2, 6, 91))  # none crosses m_b
    (grid := Grid.read(str(path))).delete_orders([0])
    higher = Grid(
        grid.pid_basis, [*map(Channel, grid.channels())], [Order(n, 2, 0, 0, 0) for n in (2, 3)],
        grid.bwfl(), grid.convolutions, grid.interpolations, grid.kinematics, grid.scales,
    )  # fmt: skip
    for order, place in np.ndindex(2, grid.bins()):
        higher.set_subgrid(order, place, 1, grid.subgrid(0, place, 1))
    grid.merge(higher)
    grid.write_lz4(str(path))
    weak, weaker = (shifts(path, alphas=alphas, Qref=1.65)[1] for alphas in (0.004, 0.002))
    assert np.log2(weak / weaker) == pytest.approx(3, abs=0.1)


@pytest.mark.parametrize("xir", [0.5, 2.0])
def test_our_logarithm_has_the_size_of_that_in_a_grid_of_nnpdf(shared, xir):
    """The grid's own has the opposite sign, with which XIR would not cancel: see the last test."""
    path, operator = (
        shared / "grids/HERA_CC_318GEV_EM_SIGMARED.pineappl.lz4",
        evolution_operator(NNLO),
    )
    grid, initial = Grid.read(str(path)), in_components(les_houches_pdf(NODES), operator.components)

    def xf(parton, x, q2):
        weights = np.outer(np.equal(PARTONS, parton or 21), interpolation(np.array([x])))
        return np.sum(operator.weights_at_q0(weights, q2**0.5) * initial.T)

    def convolved(logarithms, scale):
        mask = np.array([order.as_tuple()[2:4] == (logarithms, 0) for order in grid.orders()])
        alpha_s = lambda q2: 4 * np.pi * coupling(NNLO, q2**0.5, 5)  # noqa: E731
        return grid.convolve(grid.convolutions, [xf], alpha_s, mask, xi=[(scale, 1, 1)])

    central, varied = convolved(0, 1), convolved(0, xir) - convolved(1, xir)
    theories = [NNLO, NNLO.model_copy(update={"XIR": xir})]
    ours = [predict(table) for table in TableMaker().make(path, theories)]
    assert ours[1] - ours[0] == pytest.approx(varied - central, rel=2e-3, abs=1e-6 * central.min())


def test_bins_whose_varied_scale_is_too_low_stay_empty():
    points = np.array([[0.1, 0.9, 0], [0.1, 1.5, 0], [0.1, 3.0, 0]])
    theory = find_theory_card(40001001).model_copy(update={"FNS": "ZM-VFNS"})
    theories = [theory.model_copy(update={key: 0.5}) for key in ("XIF", "XIR")]
    tables = TableMaker().make(Definition(F2.observable, points), [theory, *theories])
    assert [table.filled_bins().tolist() for table in tables] == [[1, 2], [2], [2]]
