"""FK tables and their convolution, against plain sums, PineAPPL and validphys."""

import random
import shutil

import numpy as np
import pytest
import yaml
from own_theory import (
    BUNDLED,
    COMPONENTS,
    DRELL_YAN,
    FLAVOURS,
    PROTON,
    RAPIDITIES,
    TOP,
    proton,
    wide_card,
)
from pineappl.convolutions import Conv, ConvType
from pineappl.fk_table import FkTable as PineapplTable
from support import nnpdf, read_json, refused, result, write_card
from toy_sets import SLAC

from nnpdf_tools.card.loader import load_card
from nnpdf_tools.data.dataset import TableRecipe
from nnpdf_tools.errors import InputError
from nnpdf_tools.pdf.bases import EVOLUTION_IDS, PARTONS, PARTONS_TO_EVOLUTION
from nnpdf_tools.pdf.pdf_set import PdfSet
from nnpdf_tools.rundir.find_sets import find_member
from nnpdf_tools.rundir.opening import locate_run
from nnpdf_tools.rundir.records import read_setup
from nnpdf_tools.setup.inputs import find_inputs
from nnpdf_tools.setup.predictions import read_observables
from nnpdf_tools.theory.convolution import convolve, tangents_at
from nnpdf_tools.theory.fktable import FkTable
from nnpdf_tools.theory.locations import find_theory_folder
from nnpdf_tools.theory.observables import Observable, apply_operation, read_operands
from nnpdf_tools.theory.packing import pack
from nnpdf_tools.theory.pineappl_file import read_fktable

NNPDF40 = "NNPDF40_nnlo_as_01180"
THEORY = "NNPDF/theories/theory_40008005"
PIDS = np.array(list(EVOLUTION_IDS.values()))


def toy_xf(pid, x):
    return (1 + pid % 7) * x ** (pid % 3 / 4) * (1 - x) ** 3


def predicted(*observables):
    tables = pack(observables, np.eye(len(PIDS)))
    return convolve(tables, toy_xf(PIDS, tables.x[:, None])[..., None])[:, 0]


def random_table(generator, hadrons, bins=4):
    """Each has its own nodes and channels. Also return its prediction, by the plain sum."""
    x = generator.choice(np.linspace(0.1, 0.9, 9), size=5, replace=False)
    channels = sorted({tuple(generator.integers(1, 14, hadrons).tolist()) for _ in range(4)})
    weights = generator.normal(size=(bins, len(channels), *[len(x)] * hadrons))
    xf = [toy_xf(PIDS[list(hadron)][:, None], x) for hadron in zip(*channels, strict=True)]
    value = np.einsum("bci,ci->b" if hadrons == 1 else "bcij,ci,cj->b", weights, *xf)
    return FkTable(x, tuple(channels), weights), value


@pytest.mark.parametrize("hadrons", [1, 2])
@pytest.mark.parametrize(
    ("operation", "operands", "formula"),
    [
        ("NULL", 1, lambda a: a),
        ("ADD", 2, lambda a, b: a + b),
        ("RATIO", 2, lambda a, b: a / b),
        ("ASY", 2, lambda a, b: (a - b) / (a + b)),
        ("SMN", 4, lambda a, b, c, d: (a + b) / (c + d)),
        ("COM", 20, lambda *o: sum(o[:10]) / sum(o[10:])),
        ("SMT", 10, lambda *o: sum(o)),
        ("SUBTRACT_ABS", 2, lambda a, b: a - abs(b)),
        ("SUBTRACT_ABSPAIR", 4, lambda a, b, c, d: a + b - abs(c + d)),
    ],
)
def test_compound_operations(operation, operands, formula, hadrons):
    generator, kept = np.random.default_rng(1), np.array([0, 2, 3])
    tables, values = zip(*(random_table(generator, hadrons) for _ in range(operands)), strict=True)
    assert predicted(apply_operation("D", operation, tables, kept)) == pytest.approx(
        formula(*values)[kept]
    )


@pytest.mark.parametrize("filled", [[1], [1, 0, 0, 0]])
def test_a_total_in_the_denominator_serves_every_bin_and_is_not_cut(filled):
    generator = np.random.default_rng(2)
    (top, a), (bottom, b) = random_table(generator, 2), random_table(generator, 2, len(filled))
    observable = apply_operation(
        "D", "RATIO", [top, bottom.scaled(np.array(filled))], np.array([1, 3])
    )
    assert predicted(observable) == pytest.approx(a[[1, 3]] / b[0])


def test_tables_are_scaled_shifted_and_joined():
    first, second = "BCDMS_NC_200GEV_EM_D_F2", "HERA_CC_318GEV_EM_SIGMARED"
    recipe = TableRecipe(((first, second),), "NULL", 2.0, {second: 5.0}, {second: 3})

    def alone(name):
        path = BUNDLED / "fastkernel" / f"{name}.pineappl.lz4"
        return predicted(Observable(read_fktable(path, 1.65)))

    (table,) = read_operands(recipe, (), BUNDLED, 1.65)
    assert predicted(Observable(table)) == pytest.approx(
        [*2 * alone(first), 0, 0, 0, *10 * alone(second)]
    )


def assert_read_as_pineappl_does(paths):
    proton = Conv(ConvType(polarized=False, time_like=False), 2212)
    to_partons = dict(zip(PARTONS, np.linalg.inv(PARTONS_TO_EVOLUTION), strict=True))

    def parton_xf(parton, x, _):
        return to_partons[parton] @ toy_xf(PIDS, x)

    for path in paths:
        theirs = PineapplTable.read(str(path))
        hadrons = len(theirs.convolutions)
        expected = theirs.convolve([proton] * hadrons, [parton_xf] * hadrons)
        assert predicted(Observable(read_fktable(path, 1.65))) == pytest.approx(expected, rel=1e-7)


def test_our_tables_match_pineappl(own_inputs):
    patterns = ("NMC_NC_EM_D*", "DYE906R_D_bin_0*", "ATLASTTBAR*", "D0WMASY*")
    paths = [path for name in patterns for path in own_inputs.glob(f"theories/*/fastkernel/{name}")]
    assert len(paths) == 5
    assert_read_as_pineappl_does(paths)


@pytest.mark.slow
def test_the_tables_of_nnpdf_match_pineappl(shared):
    paths = [*(shared / "fktables").iterdir(), *(shared / THEORY).glob("*/LHCB_W*_7TEV.pineappl*")]
    assert len(paths) == 5
    assert_read_as_pineappl_does(paths)


def test_a_cut_off_table_or_one_for_another_scale_is_refused(tmp_path):
    whole, part = BUNDLED / "fastkernel/NMC_NC_EM_D_F2.pineappl.lz4", tmp_path / "part.pineappl.lz4"
    part.write_bytes(whole.read_bytes()[:50_000])
    with pytest.raises(InputError, match=r"part\.pineappl\.lz4 is not a whole FK table"):
        read_fktable(part, 1.65)
    with pytest.raises(InputError, match="starts from Q0"):
        read_fktable(whole, 1.0)


@pytest.mark.slow
def test_chi2_matches_validphys(shared, tmp_path):
    card = shared / "cards/global.yml"
    result = nnpdf("chi2", card, "--pdf", NNPDF40, cwd=tmp_path)
    reference = read_json(shared / "reference/global_nnpdf40.json")
    assert result["datasets"].keys() == reference["datasets"].keys()
    for name, theirs in [*reference["datasets"].items(), ("total", reference["total"])]:
        ours = result["datasets"].get(name, result["total"])
        for key in ("ndata", "chi2", "chi2_t0"):
            assert ours[key] == pytest.approx(theirs[key], rel=1e-5, abs=1e-3), name
        if name != "total":
            pulls = np.subtract(ours["prediction"], theirs["prediction"]) / theirs["sigma"]
            assert np.abs(pulls).max() < 1e-3, name


def test_hadronic_tables_predict_the_data_that_they_were_scaled_to(own_inputs, here):
    """Through C-factors, conversion factors, three operations and a total in the denominator."""
    datasets = result("chi2", wide_card(here / "card.yml"), "--pdf", PROTON)["datasets"]
    for name in (DRELL_YAN, TOP, *RAPIDITIES):
        assert datasets[name]["chi2"] < 0.01 * datasets[name]["ndata"], name


@pytest.mark.slow
def test_chi2_is_the_same_in_any_order_of_the_datasets(own_inputs, tmp_path):
    card = wide_card(tmp_path / "card.yml")
    ordered = nnpdf("chi2", card, "--pdf", f"{PROTON}/1", cwd=tmp_path)
    datasets = yaml.safe_load(card.read_text())["dataset_inputs"]
    random.Random(0).shuffle(datasets)
    shuffled = write_card(tmp_path / "shuffled.yml", {"dataset_inputs": datasets}, card)
    assert nnpdf("chi2", shuffled, "--pdf", f"{PROTON}/1", cwd=tmp_path) == ordered
    assert load_card(shuffled) == load_card(card)


@pytest.mark.slow
def test_positivity_sets_match_validphys(shared, tmp_path):
    inputs = find_inputs(locate_run(shared / "cards/global.yml", tmp_path), [40008005])
    reference = read_json(shared / "reference/global_nnpdf40.json")["positivity"]
    chosen = [selection for selection in inputs.constraints if "_POS_" in selection.dataset.name]
    assert len(chosen) == len(reference)
    pdf = PdfSet.from_file(find_member(NNPDF40))
    for observable, selection in zip(
        read_observables(inputs.installed[40008005], chosen), chosen, strict=True
    ):
        tables, theirs = pack([observable], PARTONS_TO_EVOLUTION), reference[selection.dataset.name]
        assert selection.kept.tolist() == theirs["kept"]
        ours = convolve(tables, pdf.xf(tables.x, 1.65)[0, ..., None])[:, 0]
        assert ours == pytest.approx(theirs["prediction"], rel=1e-6, abs=1e-12)


def test_tangents_miss_only_the_second_order(small_setup):
    tables = read_setup(small_setup / "setup.h5").tables
    partons = np.column_stack([proton(tables.x)[flavour] for flavour in FLAVOURS])
    anchor = (partons @ np.transpose(list(COMPONENTS.values())))[..., None]
    tangents, move = tangents_at(tables, anchor), np.random.default_rng(0).normal(size=anchor.shape)
    large, small = (
        np.linalg.norm(convolve(tables, xf, tangents=tangents) / convolve(tables, xf) - 1)
        for xf in (anchor * (1 + size * move) for size in (1e-4, 1e-5))
    )
    assert large / small == pytest.approx(100, rel=0.05)


def test_a_c_factor_that_is_not_a_number_is_refused(card, here, monkeypatch):
    folder = shutil.copytree(find_theory_folder("nnlo-dis"), here / "theory_mine")
    (folder / "cfactor").mkdir()
    (folder / "cfactor/CF_BAD_SLAC_NC_EM_P_F2.dat").write_text("****\n" + "nan 0\n" * 211)
    monkeypatch.setenv("NNPDF_THEORY_PATH", str(here))
    data = [{"dataset": SLAC, "variant": "legacy_dw", "cfac": "BAD"}]
    assert "CF_BAD" in refused("setupfit", card(dataset_inputs=data, theory={"theoryid": "mine"}))
