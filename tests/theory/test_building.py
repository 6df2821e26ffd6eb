"""Our own FK tables, against yadism's driver, PineAPPL and analytic limits."""

from functools import cache
from types import SimpleNamespace

import numpy as np
import pytest
from own_theory import write_grid
from pineappl.boc import Order
from pineappl.grid import Grid
from scipy.integrate import quad
from scipy.interpolate import CubicSpline
from toys import toy

from nnpdf_tools.data.observables import DisObservable
from nnpdf_tools.data.theory_card import find_theory_card
from nnpdf_tools.errors import InputError
from nnpdf_tools.evolution.nodes import NODES, interpolation
from nnpdf_tools.pdf.bases import EVOLUTION, PARTONS, PARTONS_TO_EVOLUTION, in_components
from nnpdf_tools.pdf.pdf_set import PdfSet
from nnpdf_tools.rundir.find_sets import find_member
from nnpdf_tools.storage import hdf5
from nnpdf_tools.theory.building import coefficients as dis
from nnpdf_tools.theory.building.definitions import check_inelasticity
from nnpdf_tools.theory.building.dis import target_mass_corrections
from nnpdf_tools.theory.building.tables import TableMaker
from nnpdf_tools.theory.convolution import convolve
from nnpdf_tools.theory.observables import Observable
from nnpdf_tools.theory.packing import pack
from nnpdf_tools.theory.pineappl_file import read_fktable, write_fktable

NNLO = find_theory_card(40008005)
POSITRON, NEUTRINO = (
    DisObservable("F2", "total", *beam) for beam in (("NC", "positron"), ("CC", "neutrino"))
)


@pytest.fixture(scope="module")
def maker():
    return TableMaker()


@pytest.mark.parametrize(
    ("observable", "kind", "scheme"),
    [
        (POSITRON, "F2", dis.MASSLESS),
        (NEUTRINO, "F3", dis.MASSLESS),
        (DisObservable("FL", "charm"), "FL", dis.MASSIVE),
        (DisObservable("F2", "charm", "CC", "neutrino"), "F2", dis.MASSIVE),
    ],
)
def test_our_quadrature_agrees_with_yadisms_own_driver(observable, kind, scheme):
    import yadism

    x, q2, grid = 0.2, 50.0, np.linspace(0.15, 1, 25)
    name, (theory, card) = (
        f"{kind}_{observable.flavour}",
        dis.yadism_cards(NNLO, observable, scheme, 2, 3),
    )
    card |= {"interpolation_xgrid": grid.tolist(), "interpolation_polynomial_degree": 4}
    result = yadism.run_yadism(theory, card | {"observables": {name: [{"x": x, "Q2": q2}]}})
    f = toy(grid)[[PARTONS.index(pid) for pid in result["pids"]]] / grid
    theirs = [np.sum(result[name][0].orders[n, 0, 0, 0][0] * f) for n in range(3)]
    ours = dis.Coefficients(NNLO, observable, scheme, 2).weights(kind, x, q2)
    assert np.sum(ours * toy(NODES), axis=(1, 2)) == pytest.approx(theirs, rel=1e-3)


@pytest.mark.parametrize("observable", [POSITRON, NEUTRINO])
@pytest.mark.parametrize("kind", ["F2", "FL", "F3"])
@pytest.mark.parametrize("nf", [3, 4])
def test_the_massive_terms_tend_to_the_limit_that_is_subtracted(observable, kind, nf):
    massive, limit = (
        np.sum(
            dis.Coefficients(NNLO, observable, scheme, 2, nf).weights(kind, 0.3, q2) * toy(NODES), 2
        )
        for scheme in (dis.MASSIVE, dis.MASSLESS_LIMIT)
        for q2 in [2e4 * NNLO.thresholds[nf - 3] ** 2]
    )
    assert limit[2].any()
    for order in range(3):
        assert massive[order] == pytest.approx(
            limit[order], abs=0.02 * abs(limit[order]).max() + 1e-4
        )


@pytest.mark.parametrize(
    "observable", [POSITRON, DisObservable("XSCHORUSCC", "total", "CC", "neutrino")]
)
def test_observables_have_no_step_at_the_bottom_mass(maker, observable, quick_run):
    points = np.array(
        [[x, NNLO.mb**2 * side, 0.5] for x in (0.01, 0.65) for side in (0.9999, 1.0001)]
    )
    (table,) = maker.make(SimpleNamespace(observable=observable, points=points), [NNLO])
    members = [EVOLUTION[member] for (member,) in table.channels]
    xf = in_components(
        PdfSet.from_file(find_member(str(quick_run[0]))).xf(NODES, NNLO.Q0)[0], members
    )
    values = np.einsum("bmx,xm->b", table.weights, xf)
    assert values[::2] == pytest.approx(values[1::2], rel=2e-3)


def test_target_mass_corrections_match_their_integrals():
    x, mu = 0.5, 0.2
    r = np.sqrt(1 + 4 * mu * x**2)
    xi = 2 * x / (1 + r)

    def f(u):
        return u**0.5 * (1 - u) ** 3

    h, g = (quad(lambda u, n=n: (u - xi) ** n * f(u) / u**2, xi, 1)[0] for n in (0, 1))
    shifted = (x / xi) ** 2 * f(xi)
    expected = [
        {"F2": shifted / r**3 + 6 * mu * x**3 / r**4 * h + 12 * mu**2 * x**4 / r**5 * g},
        {"FL": shifted / r, "F2": 4 * mu * x**3 / r**2 * h + 8 * mu**2 * x**4 / r**3 * g},
        {"F3": shifted / r**2 + 2 * mu * x**3 / r**3 * h},
    ]
    for factors, parts in zip(np.eye(3), expected, strict=True):
        at, transforms = target_mass_corrections(x, mu, factors, with_g2=True)
        ours = {k: (interpolation(np.array([at])) @ t @ f(NODES))[0] for k, t in transforms.items()}
        assert ours == pytest.approx(parts, rel=1e-4)


@pytest.mark.parametrize("y", [0.0, 0.4])
def test_a_wrong_inelasticity_is_refused(y):
    check_inelasticity("A", np.array([[0.1, 10, 0.5]]), 200)
    with pytest.raises(InputError, match="not its inelasticity"):
        check_inelasticity("A", np.array([[0.1, 10, y]]), 200)


def assert_evolved_as_pineappl_convolves(paths, maker, quick_run, tmp_path):
    pdf = PdfSet.from_file(find_member(str(quick_run[0])))
    layout = hdf5.read(next(quick_run[0].glob("evolved/*.h5")), "evolved", ["layout"])["layout"]
    splines = {
        n: CubicSpline(np.log(layout["q"][layout["nf"] == n]), layout["alpha_s"][layout["nf"] == n])
        for n in (4, 5)
    }
    at = cache(lambda x, q2: pdf.xf(np.array([x]), q2**0.5)[0, 0])
    for path in paths:
        grid = Grid.read(str(path))
        theirs = grid.convolve(
            grid.convolutions,
            [lambda pid, x, q2: at(x, q2)[PARTONS.index(pid or 21)]] * len(grid.convolutions),
            lambda q2: float(splines[NNLO.active_flavours(q2**0.5)](np.log(q2) / 2)),
            Order.create_mask(grid.orders(), 3, 0, False),
        )
        write_fktable(tmp_path / path.name, *maker.make(path, [NNLO]), NNLO.Q0, {})
        tables = pack(
            [Observable(read_fktable(tmp_path / path.name, NNLO.Q0))], PARTONS_TO_EVOLUTION
        )
        ours = convolve(tables, pdf.xf(tables.x, NNLO.Q0)[0, ..., None])[:, 0]
        print(path.name, np.abs(ours / theirs - 1).max())
        assert ours == pytest.approx(theirs, rel=2e-3), path.name


def test_a_table_from_our_grid_agrees_with_pineappl_on_a_set_that_we_evolved(
    maker, quick_run, tmp_path_factory, tmp_path
):
    path = write_grid(tmp_path_factory.mktemp("grids") / "own.pineappl.lz4")
    assert_evolved_as_pineappl_convolves([path], maker, quick_run, tmp_path)


def test_tables_from_the_grids_of_nnpdf_agree_with_pineappl_on_a_set_that_we_evolved(
    shared, maker, quick_run, tmp_path
):
    paths = sorted((shared / "grids").iterdir())
    assert len(paths) == 8
    assert_evolved_as_pineappl_convolves(paths, maker, quick_run, tmp_path)


@pytest.mark.slow
def test_bins_of_a_grid_below_q0_stay_empty_and_in_their_place(tmp_path):
    path = write_grid(tmp_path / "own.pineappl.lz4", masses=(4.6, 6, 4.6, 30))
    (table,) = TableMaker().make(path, [NNLO.model_copy(update={"Q0": 4.7})])
    assert table.filled_bins().tolist() == [1, 3]
