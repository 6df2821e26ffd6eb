"""Closure tests, future tests, the next card and the report."""

import csv
import shutil
from html.parser import HTMLParser

import numpy as np
import pytest
import yaml
from support import QUICK_CARD, execute, nnpdf, refusal, run_of, write_card
from toys import measurement

from nnpdf_tools.analysis import pdfs
from nnpdf_tools.analysis.closure import ClosureEstimators
from nnpdf_tools.card.loader import load_card, parse_card
from nnpdf_tools.card.thresholds import Thresholds
from nnpdf_tools.data.fitted import combine
from nnpdf_tools.fitting.job import FitJob
from nnpdf_tools.pdf.bases import PARTONS
from nnpdf_tools.pdf.grids import X_GRID
from nnpdf_tools.pdf.pdf_set import PdfSet, Subgrid
from nnpdf_tools.pdf.reading import read_member, read_set
from nnpdf_tools.report.parts import Table
from nnpdf_tools.rundir.find_sets import find_member
from nnpdf_tools.rundir.members import read_members
from nnpdf_tools.rundir.records import read_replica, read_setup
from nnpdf_tools.rundir.run import open_run
from nnpdf_tools.stages.futuretest import future_test

HERA = ["HERA_CC_318GEV_EM-SIGMARED", "HERA_NC_300GEV_EP-SIGMARED"]


@pytest.mark.parametrize(("spread", "ratio", "xi"), [(1, 1, 0.683), (0.5, 2, 0.383)])
def test_the_estimators_know_a_linear_model_and_its_halved_errors(spread, ratio, xi):
    random = np.random.default_rng(1)
    data = combine(
        [measurement("A", np.ones(60), np.c_[np.ones(60), random.normal(size=60)], (None, "N"))]
    )
    design, (block,) = random.normal(size=(60, 12)), data.blocks
    solve = design @ np.linalg.pinv(block.whiten(design))  # from whitened noise to predictions
    fits = [
        (random.normal(size=60) + spread * random.normal(size=(25, 60))) @ solve.T
        for _ in range(150)
    ]
    result = ClosureEstimators(fits).on(data)
    assert 0.005 * ratio < result["bias_variance_ratio_error"] < 0.03 * ratio
    assert result["bias_variance_ratio"] == pytest.approx(
        ratio, abs=2.5 * result["bias_variance_ratio_error"]
    )
    assert result["xi_1sigma"] == pytest.approx(xi, abs=2.5 * result["xi_1sigma_error"] + 0.01)


def test_a_level_0_fit_finds_the_underlying_law(quick_run, tmp_path):
    changes = {"closuretest": {"fakepdf": str(quick_run[0])}, "genrep": False, "mcseed": None}
    run = run_of(tmp_path / "zero", changes | {"parameters.epochs": 10000, "diagonal_frac": 1})
    chi2 = [r["chi2_per_point"] or np.inf for r in FitJob(run).replicas(range(1, 17))["replicas"]]
    print(np.sort(chi2))
    assert np.median(chi2) < 1e-3 and np.sort(chi2)[11] < 0.01  # three quarters of them
    law = read_members(open_run(quick_run[0], None)).predictions.mean(axis=0)
    data = read_setup(run.files.setup).data
    linear = data.dataset != "NMC_NC_NOTFIXED_EM-F2"  # a ratio of means is no mean of ratios
    assert data.central[linear] == pytest.approx(law[linear], rel=2e-3)


def test_a_closure_test_has_the_right_noise_and_errors_and_resumes(quick_run, tmp_path):
    """Training on a share f of the data gives R_bv = sqrt(f / (2 - f)), which is 0.77.

    That is for a linear fit. These short ones scatter more, and give 0.65 +- 0.03 over seeds.
    """
    closure = {"fakepdf": str(quick_run[0]), "fakenoise": True, "out_of_sample": HERA[:1]}
    card = write_card(tmp_path / "c.yml", {"closuretest": closure, "replicas": 8}, QUICK_CARD)
    result = nnpdf("closure", card, "--fits", 16, cwd=tmp_path, ranks=2)
    assert (result["in_sample"]["ndata"], result["out_of_sample"]["ndata"]) == (297, 42)
    fitted = result["in_sample"]  # out of sample, so few replicas say nothing
    print(fitted)
    assert 0.5 < fitted["bias_variance_ratio"] < 0.8
    assert fitted["bias_variance_ratio_error"] < 0.12 and sum(fitted["pulls"]) == 16 * 297
    paths = sorted(tmp_path.glob("c/closure/fit_*/replicas/*.h5"))
    targets = np.array([read_replica(path).pseudodata for path in paths]).reshape(16, 8, -1)
    assert np.isnan(targets).sum() == 128 * 42
    data = read_setup(tmp_path / "c/setup.h5").data
    level_2 = np.mean(data.whiten(targets - targets.mean(axis=1, keepdims=True)) ** 2) * 8 / 7
    level_1 = np.mean(data.whiten(targets.mean(axis=1)).var(axis=0, ddof=1)) - level_2 / 8
    assert (level_1, level_2) == pytest.approx((1, 1), abs=0.1)
    assert not np.isclose(targets[0, 0] - targets[0, 1], targets[1, 0] - targets[1, 1]).any()
    paths[7].unlink()
    assert nnpdf("closure", card, "--fits", 16, cwd=tmp_path) == result
    assert "Closure test" in (tmp_path / nnpdf("report", "c", cwd=tmp_path)["path"]).read_text()
    assert "not a closure test of level 2" in refusal("closure", QUICK_CARD, cwd=tmp_path)


def test_a_future_test_matches_a_direct_calculation(named_t0, tmp_path):
    run = run_of(tmp_path / "old", named_t0 | {"futuretest": {"future": HERA}})
    result, setup = future_test(run, None, Thresholds()), read_setup(run.files.setup)
    future = np.isin(setup.data.dataset, HERA)
    assert not setup.data.included[future].any()
    data = combine([m for m in setup.data.measurements if m.name in HERA])
    (block,), predictions = data.blocks, read_members(run).predictions[:, future]
    residual, own = (
        predictions.mean(0) - data.central,
        block.correlation * np.outer(block.sigma, block.sigma),
    )
    expected = [
        residual @ np.linalg.solve(c, residual) / 112 for c in (own, own + np.cov(predictions.T))
    ]
    assert list(result["future"].values()) == pytest.approx([112, *expected])


def test_the_next_ranges_are_the_envelope_of_the_effective_exponents():
    alphas = np.linspace(0.5, 1.1, 101)
    xf = X_GRID[:, None] ** (1 - alphas[:, None, None]) * (1 - X_GRID[:, None]) ** 3 * np.ones(2)
    ranges = pdfs.next_exponent_ranges(xf, ["g", "v"])
    assert ranges["g"]["smallx"] == pytest.approx([0.392, 1.208], abs=1e-3)
    assert ranges["v"]["smallx"] == pytest.approx([0.392, 1], abs=1e-3)
    betas = [3 - alpha * np.log(x) / np.log(1 - x) for alpha, x in ((1.208, 0.65), (0.392, 0.95))]
    assert ranges["g"]["largex"] == pytest.approx(betas, abs=2e-3)


def test_the_next_card_is_the_old_one_with_new_t0_seeds_and_ranges(quick_run):
    done, old = execute("nnpdf", "iterate", quick_run[0]), load_card(QUICK_CARD)
    new = parse_card(done.stdout, done.stderr)
    assert old.differences(new) == [
        "datacuts.t0pdfset",
        "mcseed",
        "trvlseed",
        "nnseed",
        "fitting.basis",
    ]
    assert find_member(new.datacuts.t0pdfset) == find_member(str(quick_run[0]))


def test_luminosities_match_an_analytic_integral():
    x, xf = np.geomspace(1e-3, 1, 600), np.zeros((1, 600, 3, 14))
    for parton, power in ((21, 0), (2, 1), (-2, 0)):
        xf[..., PARTONS.index(parton)] = x[:, None] ** power
    tau, flat = 1e-2, np.log(100)
    expected = [flat, 2 * (flat + 1 - tau), flat * (1 + tau) + 2 * (1 - tau), 2 * (1 - tau)]
    ours = pdfs.luminosities(PdfSet("toy", [Subgrid(x, np.array([2.0, 20, 200]), xf)]), 10, 100)[0]
    assert ours == pytest.approx(np.divide(expected, 100), rel=1e-5)


def test_a_whole_set_is_read_as_its_members_are(quick_run):
    folder, x = quick_run[0] / "lhapdf/quick", np.array([1e-3, 0.3])
    each = np.vstack([read_member(find_member(f"{folder}/{n}")).xf(x, 100) for n in range(8)])
    assert read_set(folder).xf(x, 100) == pytest.approx(each, rel=1e-6)


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for key, value in attributes if key in ("href", "src")]

    def handle_data(self, data):
        self.text += data


def test_the_report_is_whole_works_offline_and_shows_markup_as_text(quick_run, tmp_path):
    folder, text = (
        shutil.copytree(quick_run[0], tmp_path / "quick"),
        "<script>alert(1)</script> é $x",
    )
    card = yaml.safe_load((folder / "card.yml").read_text()) | {"description": text}
    (folder / "card.yml").write_text(yaml.safe_dump(card))
    nnpdf("report", folder, "--against", quick_run[0], ranks=2)
    page = Page((folder / "report/index.html").read_text(encoding="utf-8"))
    assert text in page.text and "script" not in page.tags
    files = [link for link in page.links if not link.startswith(("#", "data:"))]
    assert sorted(files) == sorted(
        str(p.relative_to(folder / "report")) for p in folder.glob("report/*/*")
    )
    assert {
        "figures/distances_100_GeV.pdf",
        "figures/luminosities.pdf",
        f"figures/data_{HERA[0]}.pdf",
    } < set(files)
    tables = {
        n: list(csv.reader((folder / f"report/tables/{n}.csv").open()))
        for n in ("chi2", "sum_rules")
    }
    assert float(tables["chi2"][-1][2]) == pytest.approx(
        quick_run[1]["postfit"]["chi2_per_point_of_mean"]
    )
    for _, expected, mean, _ in tables["sum_rules"][1:]:
        assert float(mean) == pytest.approx(float(expected), abs=1e-3)


def test_text_stays_text_in_a_spreadsheet(tmp_path):
    Table("t", ["name", "value"], [["=1+1", -2.0]]).save(tmp_path)
    assert (tmp_path / "t.csv").read_text().splitlines()[1] == "'=1+1,-2.0"
