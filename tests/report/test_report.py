"""The page, its tables and its figures."""

import csv
import shutil
from html.parser import HTMLParser

import numpy as np
import pytest
import yaml
from support import QUICK_CARD, nnpdf, refused, result, write_card
from toy_sets import FACTORS, write_set

from nnpdf_tools.data.catalogue import Catalogue
from nnpdf_tools.data.commondata import read_measurement
from nnpdf_tools.report.parts import Table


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
        "figures/data_HERA_CC_318GEV_EM-SIGMARED.pdf",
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


def test_the_report_says_which_chi2_and_draws_experimental_errors(quick, monkeypatch):
    from matplotlib.axes import Axes

    bars, errorbar = [], Axes.errorbar

    def record(axes, x, y, errors, **style):
        bars.extend([errors] * (style.get("label") == "data"))
        return errorbar(axes, x, y, errors, **style)

    monkeypatch.setattr(Axes, "errorbar", record)
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda *_, **__: None)
    (quick / "report/index.html").unlink()
    result("report", quick)
    name, total = "HERA_CC_318GEV_EM-SIGMARED", result("chi2", quick, "--pdf", quick)
    rows = {r["dataset"]: r for r in csv.DictReader((quick / "report/tables/chi2.csv").open())}
    for row, chi2 in (
        (rows[name], total["datasets"][name]),
        (rows["all fitted data"], total["total"]),
    ):
        for column, key in (("experimental", "chi2"), ("t0", "chi2_t0")):
            shown = float(row[f"{column} chi2/N of the mean"])
            assert shown == pytest.approx(chi2[key] / chi2["ndata"], abs=2e-3)
    entry = Catalogue.default().find(name, ("legacy",))
    published = read_measurement(entry, np.arange(entry.size)).errors
    assert bars[0] == pytest.approx(np.sqrt(np.sum(published**2, axis=1)))


def test_the_band_of_a_hessian_set_is_computed_from_its_members(quick, here, monkeypatch):
    from nnpdf_tools.report import pdfs

    other = write_set(here / "other", ((1.3, 2, 9, 1e4),), factors=FACTORS[:5], ErrorType="hessian")
    drawn = {}
    monkeypatch.setattr(pdfs, "band", lambda _, x, y, n, name: drawn.setdefault(name, y))
    monkeypatch.setattr(pdfs.Figure, "savefig", lambda *_, **__: None)
    result("report", quick, "--against", other)
    low, central, high = drawn["other"]
    assert high / central == pytest.approx(1 + np.hypot(0.1, 0.05), rel=1e-5)
    assert low / central == pytest.approx(0.95, rel=1e-5)


def test_a_report_needs_no_theory(fitted, here, monkeypatch):
    changes = {"theory.theoryid": "mine", "datacuts.t0pdfset": "t0", "parameters.epochs": 1500}
    shutil.copytree(fitted, here, dirs_exist_ok=True)
    monkeypatch.setenv("NNPDF_THEORY_PATH", ".")
    result("fit", write_card(here / "full.yml", changes, QUICK_CARD))
    result("postfit", "full")
    shutil.rmtree(here / "theory_mine")
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda *_, **__: None)
    result("report", "full")
    assert "NNPDF_POS_2P24GEV_XGL,10," in (here / "full/report/tables/positivity.csv").read_text()


@pytest.mark.parametrize("factors", [(1,), (1, 1)])
def test_a_set_with_no_error_band_is_not_compared_with(quick, here, factors):
    other = write_set(here / "few", ((1.3, 2, 9, 1e4),), factors=factors)
    assert "too few members" in refused("report", quick, "--against", other)
