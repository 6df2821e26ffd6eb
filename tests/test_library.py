"""The library, as a notebook uses it."""

import csv
import os
import re
import shutil
import signal
import sys
import time

import numpy as np
import pytest
from support import QUICK_CARD, ROOT, execute, finish, result, start, write_card
from toy_sets import SLAC, write_set

import nnpdf_tools as nnpdf
from nnpdf_tools.data.catalogue import package_folder, read_yaml
from nnpdf_tools.storage.locks import is_held

NOTEBOOK = """
import os, signal, sys
os.environ.pop("TF_CPP_MIN_LOG_LEVEL")
import tensorflow as tf
tf.matmul(tf.ones((9, 9)), tf.ones((9, 9)))
import nnpdf_tools as nnpdf

before = dict(os.environ), signal.getsignal(signal.SIGINT), signal.getsignal(signal.SIGTERM)
print("TensorFlow is running", file=sys.stderr)
first = nnpdf.run("quick.yml", cores=2)
second = nnpdf.run("quick.yml")
assert (first.predictions == second.predictions).all()
assert before == (dict(os.environ), *map(signal.getsignal, (signal.SIGINT, signal.SIGTERM)))
"""


@pytest.fixture
def run(quick_run):
    return nnpdf.open_run(quick_run[0])


def python(code, **options):
    done = execute(sys.executable, "-c", code, **options)
    assert done.returncode == 0, done.stderr
    return done


def test_a_notebook_that_uses_tensorflow_gets_the_replicas_of_the_command(run, quick):
    shutil.copyfile(QUICK_CARD, "quick.yml")
    for name in ("postfit.h5", *(f"replicas/replica_{n:04d}.h5" for n in run.members[:2])):
        (quick / name).unlink()
    shutil.rmtree(quick / "evolved")
    done = python(NOTEBOOK, OMP_NUM_THREADS="2", OPENBLAS_NUM_THREADS="2", XLA_FLAGS="")
    ours = nnpdf.open_run("quick")
    np.testing.assert_array_equal(ours.xf_at_q0, run.xf_at_q0)
    np.testing.assert_array_equal(ours.pdf.xf(0.1, 100), run.pdf.xf(0.1, 100))
    notices = done.stderr.partition("TensorFlow is running")[2]
    assert "on 2 rank(s)" in notices
    assert not re.search("tensorflow|oneDNN|absl|WARNING|XLA|cuda", notices, re.IGNORECASE)


def test_the_examples_of_the_manual_run(quick, here):
    write_set(here / "sets/NNPDF40_nnlo_as_01180", factors=(1, 0.9, 1.1))
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/library.md").read_text(), re.DOTALL)
    assert len(blocks) > 5
    python("".join(blocks), LHAPDF_DATA_PATH=str(here / "sets"))
    assert (here / "ratio.pdf").exists() and (here / "my_set/my_set_0007.dat").exists()


def test_opening_starts_neither_tensorflow_nor_mpi(run):
    code = f"""
import sys
import nnpdf_tools as nnpdf
run = nnpdf.open_run({str(run.path)!r})
run.data, run.chi2(), run.pdf, nnpdf.PdfSet.read(run), nnpdf.status(run)
assert not {{"tensorflow", "keras", "mpi4py", "hoppet"}} & set(sys.modules)
"""
    python(code, PMI_RANK="0", PMI_SIZE="2")


def test_chi2_is_that_of_the_commands(run, quick_run):
    total, printed = run.chi2("total").loc["total"], quick_run[1]["postfit"]["chi2_of_mean"]
    assert total.chi2_per_point == pytest.approx(printed["experimental"], rel=1e-10)
    assert total.chi2_t0_per_point == pytest.approx(printed["t0"], rel=1e-10)
    # This one goes through the exported set and the theory's own tables.
    theirs, ours = result("chi2", run.path, "--pdf", run.path)["datasets"], run.chi2()
    with (run.path / "report/tables/chi2.csv").open() as file:
        reported = {row["dataset"]: float(row["phi"]) for row in csv.DictReader(file)}
    assert list(ours.index) == list(theirs)
    for name, row in ours.iterrows():
        for key in ("ndata", "chi2", "chi2_t0"):
            assert row[key] == pytest.approx(theirs[name][key], rel=2e-3)
        assert row.phi == pytest.approx(reported[name])


@pytest.mark.parametrize("by", ["dataset", "experiment", "process"])
def test_chi2_and_phi_follow_from_the_arrays(run, by):
    data, table = run.data, run.chi2(by=by)
    residuals = run.predictions - data["value"].to_numpy()
    assert table.ndata.sum() == len(data) and len(table) > 1
    for name, rows in data.groupby(by).indices.items():
        own = np.vstack([residuals.mean(axis=0), residuals])[:, rows]
        experimental, t0 = (
            np.sum(own.T * np.linalg.solve(run.covariance(kind)[np.ix_(rows, rows)], own.T), axis=0)
            for kind in ("experimental", "t0")
        )
        expected = experimental[0], t0[0], np.sqrt((t0[1:].mean() - t0[0]) / len(rows))
        assert table.loc[name, ["chi2", "chi2_t0", "phi"]].tolist() == pytest.approx(expected)


def test_the_data_are_those_of_the_published_files(run):
    folder = package_folder() / "commondata" / SLAC.rpartition("_")[0]
    files = read_yaml(folder / "metadata.yaml")["implemented_observables"][0]
    files |= {key: value for key, value in files["variants"]["legacy_dw"].items() if value}
    bins = read_yaml(folder / files["kinematics"]["file"])["bins"]
    values = read_yaml(folder / files["data_central"])["data_central"]
    errors = [read_yaml(folder / name)["bins"] for name in files["data_uncertainties"]]
    rows = run.data.query("dataset == @SLAC").to_dict("records")
    assert len(rows) == 33
    for row in rows:
        point = row["index"]
        assert (row["x"], row["Q2"]) == (bins[point]["x"]["mid"], bins[point]["Q2"]["mid"])
        assert (row["value"], row["process"], row["fitted"]) == (values[point], "DIS NC", True)
        sources = [error for part in errors for error in part[point].values()]
        assert row["error"] == pytest.approx(np.linalg.norm(sources))
    assert np.sqrt(np.diag(run.covariance("experimental"))) == pytest.approx(run.data["error"])
    assert not run.covariance("theory").any()


def test_the_set_of_a_run_is_the_exported_one_even_in_an_archive(run, quick):
    x, exported = np.geomspace(1e-6, 0.9, 9), nnpdf.PdfSet.read(quick)
    assert len(exported) == len(run.predictions) + 1
    for q in (1.65, 4.92, 100):
        assert run.pdf.xf(x, q) == pytest.approx(exported.xf(x, q), rel=1e-6, abs=1e-9)
    assert run.pdf.header == exported.header
    shutil.rmtree(quick / "evolved")
    assert len(nnpdf.open_run(quick).pdf) == len(exported)


def test_an_open_run_is_never_stale(quick):
    run = nnpdf.open_run(quick)
    assert (len(run.predictions), len(run.pdf)) == (7, 8)
    result("postfit", quick, "--keep", 3)
    assert (len(run.predictions), len(run.pdf)) == (3, 4)
    for array in (run.predictions, run.setup.t0, run.replicas[0].xf, run.pdf.subgrids[0].xf):
        assert not array.flags.writeable
    (quick / "replicas/replica_0002.h5").unlink()
    with pytest.raises(nnpdf.InputError, match="postfit"):
        run.chi2()


def test_an_open_run_follows_its_card(card):
    nnpdf.setupfit(card())
    run = nnpdf.open_run("card")
    before = len(run.data)
    nnpdf.setupfit(card(**{"datacuts.q2min": 9}))
    assert nnpdf.setupfit(run)["ndata"] == len(run.data) < before
    assert run.card.datacuts.q2min == 9


def test_a_tilde_is_the_home_folder(card, here, monkeypatch):
    monkeypatch.setenv("HOME", str(here / "home"))
    nnpdf.setupfit(card(), "~/run")
    nnpdf.PdfSet.read("t0").write("~/set")
    assert len(nnpdf.open_run("~/run").data) == 33 and len(nnpdf.PdfSet.read("~/set")) == 1
    assert not (here / "~").exists()


def test_a_figure_has_the_ratio_of_the_two_sets(tmp_path):
    one = nnpdf.PdfSet.read(write_set(tmp_path / "one", factors=(1.1, 1.0, 1.2)))
    other = write_set(tmp_path / "other", factors=(1, 0.9, 1.1))
    figure = nnpdf.plots.pdfs(one, against=other, q=100, ratio=True)
    ours, theirs = figure.axes[0].get_lines()
    assert ours.get_ydata() == pytest.approx(1.1) and theirs.get_ydata() == pytest.approx(1)
    (_, line), *_ = (a.get_lines() for a in nnpdf.plots.pdfs(one, f"{other}/0", ratio=True).axes)
    assert line.get_ydata() == pytest.approx(1)
    assert figure._repr_png_().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda _: nnpdf.open_run("."), "is not a run"),
        (lambda card: nnpdf.fit(card, cores=0), "cores is 0"),
        (lambda card: nnpdf.fit(card, stack_width=2.5), "stack_width is 2.5"),
        (lambda card: nnpdf.fit(card, replicas=10), "range"),
        (lambda card: nnpdf.fit(card, replicas=range(3)), "from 1"),
        (lambda card: nnpdf.postfit(card, thresholds={"chi2": 3}), "nnpdf.Thresholds"),
        (lambda card: nnpdf.chi2(card, pdf=nnpdf.PdfSet.read("t0")), "a set's name"),
        (lambda _: nnpdf.run({"replicas": 1}), "a card's file"),
        (lambda _: nnpdf.PdfSet.read("t0").xf(0.1, [2, 3]), "one scale"),
        (lambda card: nnpdf.export(card, format="tar"), "'lhapdf' or 'n3fit'"),
        (lambda _: nnpdf.Thresholds(chi2=float("nan")), "positive"),
    ],
)
def test_a_wrong_argument_is_refused_by_name(card, call, message):
    with pytest.raises(nnpdf.InputError, match=message):
        call(card())


@pytest.mark.slow
def test_the_error_of_a_job_reaches_the_caller(here):
    write_card(here / "card.yml", {"theory.theoryid": "absent"}, QUICK_CARD)
    code = "import nnpdf_tools as nnpdf\ntry: nnpdf.run('card.yml', cores={})\n"
    code += "except nnpdf.InputError as error: print(error)"
    for cores in (1, 2):
        assert "theory absent is not in" in python(code.format(cores)).stdout
    assert "one of 2 tasks" in python(code.format(1), PMI_SIZE="2").stdout


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_the_replicas_are_saved_if_the_caller_is_stopped(named_t0, here, number):
    endless = {"parameters.epochs": 10**6, "parameters.stopping_patience": 1, "replicas": 1}
    write_card(here / "long.yml", named_t0 | endless, QUICK_CARD)
    job = start(sys.executable, "-c", "import nnpdf_tools; nnpdf_tools.fit('long.yml')")
    while job.poll() is None and not list(here.glob("long/.locks/replica_*")):
        time.sleep(0.1)
    os.kill(job.pid, number)
    assert ("KeyboardInterrupt" in finish(job).stderr) == (number == signal.SIGINT)
    deadline = time.monotonic() + 120
    while is_held(here / "long/.locks/replica_0001") and time.monotonic() < deadline:
        time.sleep(0.1)
    assert result("status", "long.yml")["unfinished"][0]["state"] == "saved"
