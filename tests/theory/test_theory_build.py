"""Our own FK tables, against yadism's driver, PineAPPL, analytic limits and the reference."""

from functools import cache
from types import SimpleNamespace

import numpy as np
import pytest
from own_theory import write_grid
from pineappl.boc import Order
from pineappl.grid import Grid
from scipy.integrate import quad
from scipy.interpolate import CubicSpline
from support import ROOT, execute, nnpdf, refusal, write_card

from nnpdf_tools.data.theory_card import find_theory_card
from nnpdf_tools.errors import InputError
from nnpdf_tools.evolution.nodes import NODES, interpolation
from nnpdf_tools.pdf.bases import EVOLUTION, PARTONS, PARTONS_TO_EVOLUTION, in_components
from nnpdf_tools.pdf.reading import read_member
from nnpdf_tools.rundir.find_sets import find_member
from nnpdf_tools.storage import hdf5
from nnpdf_tools.theory.building import coefficients as dis
from nnpdf_tools.theory.building.definitions import DisObservable, check_inelasticity
from nnpdf_tools.theory.building.dis import target_mass_corrections
from nnpdf_tools.theory.building.tables import TableMaker
from nnpdf_tools.theory.convolution import convolve
from nnpdf_tools.theory.locations import find_theory_folder, table_path
from nnpdf_tools.theory.observables import Observable
from nnpdf_tools.theory.packing import pack
from nnpdf_tools.theory.pineappl_file import read_fktable, read_provenance, write_fktable

NNLO = find_theory_card(40008005)
POSITRON, NEUTRINO = (
    DisObservable("F2", "total", *beam) for beam in (("NC", "positron"), ("CC", "neutrino"))
)


def toy(x):
    """A different shape for each parton, and none for the heaviest."""
    shapes = [
        x ** (0.02 * n) * (1 - x) ** (3 + n / 4) * (abs(p) < 5 or p == 21)
        for n, p in enumerate(PARTONS)
    ]
    return np.array(shapes)


@pytest.fixture(scope="module")
def maker():
    return TableMaker(NNLO)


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
    table = maker.make(SimpleNamespace(observable=observable, points=points), lambda: None)
    members = [EVOLUTION[member] for (member,) in table.channels]
    xf = in_components(read_member(find_member(str(quick_run[0]))).xf(NODES, NNLO.Q0)[0], members)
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
    pdf = read_member(find_member(str(quick_run[0])))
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
        write_fktable(tmp_path / path.name, maker.make(path, lambda: None), NNLO.Q0, {})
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


def test_bins_of_a_grid_below_q0_stay_empty_and_in_their_place(tmp_path):
    path = write_grid(tmp_path / "own.pineappl.lz4", masses=(4.6, 6, 4.6, 30))
    table = TableMaker(NNLO.model_copy(update={"Q0": 4.7})).make(path, lambda: None)
    assert table.filled_bins().tolist() == [1, 3]


def test_a_build_on_two_ranks_remakes_the_bundled_tables_and_resumes(tmp_path):
    build = [
        "theory",
        "build",
        "mine",
        "NNPDF_POS_2P24GEV_F2C",
        "NNPDF_INTEG_3GEV_XT8",
        "-o",
        tmp_path,
    ]
    assert nnpdf(*build, "--theory", "40_008_005", ranks=2)["built"] == 2
    folders = tmp_path / "theory_mine", find_theory_folder("nnlo-dis")
    for name in ("NNPDF_POS_F2C_40", "INTEGXT8"):
        ours, bundled = (read_fktable(table_path(folder, name), 1.65).weights for folder in folders)
        assert ours == pytest.approx(bundled, abs=1e-6 * abs(bundled).max())
    assert "yadism 0.13" in read_provenance(table_path(folders[1], "NNPDF_POS_F2C_40"))["made_with"]
    assert sum(path.stat().st_size for path in folders[1].rglob("*")) < 15e6

    table_path(folders[0], "INTEGXT8").unlink()
    assert nnpdf(*build, "--theory", "40008005")["built"] == 1
    (tmp_path / "other.yml").write_text("base: 40008005\nalphas: 0.12\n")
    assert "another alphas" in refusal(*build, "--theory", tmp_path / "other.yml")
    listed = {
        t["id"]: t for t in nnpdf("theory", "list", NNPDF_THEORY_PATH=str(tmp_path))["theories"]
    }
    assert listed["mine"]["datasets"] == ["NNPDF_INTEG_3GEV_XT8", "NNPDF_POS_2P24GEV_F2C"]
    assert "HERA_NC_318GEV_EP-SIGMARED" in listed["nnlo-dis"]["datasets"]


def test_a_leading_order_theory_with_perturbative_charm_is_the_parton_model_and_fits(
    named_t0, tmp_path
):
    (tmp_path / "lo.yml").write_text(
        "{base: 40008005, PTO: 0, IC: no, Q0: 1, FNS: zm-vfns, TMC: 0}"
    )
    names = ["NNPDF_POS_2P24GEV_F2U", "NNPDF_POS_2P24GEV_XUQ", "NNPDF_POS_2P24GEV_XUB"]
    nnpdf(
        "theory", "build", "lo", *names, "SLAC_NC_NOTFIXED_P_EM-F2", "--theory", tmp_path / "lo.yml"
    )
    f2, u, ubar = (
        pack(
            [
                Observable(
                    read_fktable(table_path(find_theory_folder("lo"), f"NNPDF_POS_{name}_40"), 1)
                )
            ],
            np.eye(14),
        )
        for name in ("F2U", "UP", "ANTI_UP")
    )
    f2, u, ubar = (convolve(t, toy(t.x).T[..., None])[:, 0] for t in (f2, u, ubar))
    assert f2 == pytest.approx(4 / 9 * (u + ubar), rel=1e-5)

    changes = dict.fromkeys(("positivity", "integrability", "added_filter_rules"))
    changes |= {"dataset_inputs": [{"dataset": "SLAC_NC_NOTFIXED_P_EM-F2", "variant": "legacy_dw"}]}
    changes |= {"theory.theoryid": "lo", "parameters.epochs": 500, "replicas": 2}
    card = write_card(tmp_path / "pc.yml", changes, ROOT / "cards/quick.yml")
    assert "has perturbative charm" in refusal("fit", card, cwd=tmp_path)
    light = [
        {"fl": fl, "smallx": [0.2, 0.6], "largex": [2, 3]}
        for fl in ("u", "ubar", "d", "dbar", "s", "sbar", "g")
    ]
    changes = {
        "fitting": {"fitbasis": "FLAVOURPC", "basis": light},
        "parameters.nodes_per_layer.2": 7,
    }
    result = nnpdf("fit", write_card(card, changes, card), cwd=tmp_path)
    assert min(replica["chi2_per_point"] or 9 for replica in result["replicas"]) < 2


def test_all_that_a_build_lacks_is_listed_and_nothing_is_written(tmp_path):
    build = ["theory", "build", "new", "-o", tmp_path / "out", "--theory"]
    message = refusal(*build, "40008005", "DYE605_Z0_38P8GEV_DW_PXSEC", "NMC_NC_NOTFIXED_EM-F3")
    assert "needs the grids DYE605" in message and "Did you mean NMC" in message
    assert "ModEv: TRN" in refusal(*build, "40000000", "NNPDF_INTEG_3GEV_XT8")
    assert not (tmp_path / "out").exists()
    grid = write_grid(tmp_path / "HERA_CC_318GEV_EM_SIGMARED.pineappl.lz4")
    grid.write_bytes(grid.read_bytes()[: grid.stat().st_size // 2])
    assert "not a whole PineAPPL grid" in refusal(
        *build, "40008005", "HERA_CC_318GEV_EM-SIGMARED", "--grids", tmp_path
    )


def test_every_example_card_is_printed_and_passes_filter(tmp_path):
    listed = [line.split()[0] for line in execute("nnpdf", "cards").stdout.splitlines()]
    assert listed == sorted(path.stem for path in ROOT.glob("cards/*.yml"))
    for name in listed:
        (tmp_path / f"{name}.yml").write_text(execute("nnpdf", "cards", name).stdout)
        ndata = nnpdf("filter", f"{name}.yml", cwd=tmp_path)["ndata"]
        assert ndata == {"global": 4615, "quick": 339}.get(name, 3089)
