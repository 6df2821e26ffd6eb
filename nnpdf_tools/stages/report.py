"""`nnpdf report`: one page on all that the run holds. The ranks share out its figures."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from nnpdf_tools.analysis.pdfs import at_x
from nnpdf_tools.console import track
from nnpdf_tools.data.catalogue import find_dataset
from nnpdf_tools.data.commondata import read_kinematics
from nnpdf_tools.data.fitted import each_alone
from nnpdf_tools.errors import InputError
from nnpdf_tools.mpi import world
from nnpdf_tools.pdf.bases import in_members
from nnpdf_tools.pdf.reading import find_member
from nnpdf_tools.pdf.tabulated import Tabulated, read_set
from nnpdf_tools.report import data, pdfs, training, validation
from nnpdf_tools.report.page import write_page
from nnpdf_tools.report.parts import Section, Table
from nnpdf_tools.report.scan import scan_section
from nnpdf_tools.stages.evolve import unevolved
from nnpdf_tools.stages.futuretest import future_chi2
from nnpdf_tools.stages.inputs import find_inputs
from nnpdf_tools.stages.members import Members, read_members
from nnpdf_tools.stages.provenance import write_provenance
from nnpdf_tools.stages.report_state import MADE_FROM, fingerprint, is_reported
from nnpdf_tools.stages.run_state import Run
from nnpdf_tools.stages.stored import Setup, read_setup
from nnpdf_tools.storage import hdf5
from nnpdf_tools.storage.atomic import replacing
from nnpdf_tools.storage.trials import finished, read_trials
from nnpdf_tools.theory.convolution import convolve

_HIGH_SCALE = 100.0


def write_report(run: Run, against: str | None) -> dict[str, Any]:
    ranks = world()
    members = ranks.once(lambda: _members(run, against))
    made_from = ranks.once(lambda: fingerprint(run, members, against))
    if not ranks.once(lambda: is_reported(run, made_from)):
        sections = [*(_of_the_fit(run, against) if members else ()), *_of_the_tests(run)]
        plots = ranks.share([plot for section in sections for plot in section.plots])
        mine = [(plot.name, plot.render()) for plot in track("Drawing figures", plots)]
        rendered = dict(ranks.gather(mine))
        if ranks.rank == 0:
            with replacing(run.files.report) as draft:
                write_page(draft, run.files.lhapdf.name, run.card.description, sections, rendered)
                write_provenance(draft, run, members)
                (draft / MADE_FROM).write_text(made_from)
    return {"path": str(run.files.report / "index.html")}


def _members(run: Run, against: str | None) -> list[int]:
    """A run that has only a scan or a closure test has none."""
    run.check_replicas()
    members = run.members() if run.files.replica_ids() or not _of_the_tests(run) else []
    if against and not members:
        raise InputError(f"{run.files.path} has no fit to compare. Leave --against out.")
    return members


def _of_the_tests(run: Run) -> list[Section]:
    sections = []
    if trials := finished(read_trials(run.files)):
        selected = [trial for trial in trials if run.files.selected_card(trial["id"]).exists()]
        sections.append(scan_section(trials, selected))
    if (path := run.files.closure_summary / "estimators.h5").exists():
        sections.append(validation.closure_section(hdf5.read(path, "closure")))
    return sections


def _of_the_fit(run: Run, against: str | None) -> Iterator[Section]:
    card, setup, members = run.card, read_setup(run.files.setup), read_members(run)
    chosen, replicas = hdf5.read(run.files.postfit, "postfit"), members.replicas
    datasets, total = list(_datasets(run, setup, members)), _total(run, setup, members)
    best = [replica.best_epoch or 0 for replica in replicas]
    summary = {
        "theory": f"{setup.theory.ID} ({setup.theory.order_name})",
        "t0": card.closure.fakepdf if card.closure else card.datacuts.t0pdfset,
        "data points": total[0],
        "replicas fitted": len(chosen["fitted"]),
        "replicas vetoed": len(chosen["rejected"]),
        "replicas kept": len(replicas),
        "chi2/N of the mean": total[1],
        "mean chi2/N": total[2],
        "phi": total[3],
        "mean training chi2/N": float(np.mean([r.chi2_training or 0 for r in replicas])),
        "mean validation chi2/N": float(np.mean([r.chi2_validation or 0 for r in replicas])),
        "mean best epoch": round(np.mean(best)),
    }
    yield Section("Summary", tables=[Table("summary", ("figure", "value"), [*summary.items()])])
    yield from _of_the_pdfs(run, setup.theory.Q0, members, against)
    yield data.chi2_section(datasets, total)
    if card.futuretest:
        yield validation.future_section(future_chi2(run))
    yield data.coverage_section(datasets)
    yield data.comparison_section(datasets)
    chi2 = [replica.chi2_per_point or 0 for replica in replicas]
    yield training.training_section([replica.history for replica in replicas], best, chi2)
    yield pdfs.sum_rule_section(members.xf)
    if card.positivity.posdatasets:
        yield training.positivity_section(_positivity(run, setup, members))
    yield pdfs.exponent_section(members.xf, card.fitting)
    yield training.veto_section(chosen["rejected"])


def _total(run: Run, setup: Setup, members: Members) -> list[float]:
    fitted = setup.unweighted(run.card, setup.t0, run.card.fitted)
    return data.figures_of_merit(fitted, members.predictions)


def _of_the_pdfs(run: Run, q0: float, members: Members, against: str | None) -> Iterator[Section]:
    others = [read_set(find_member(against).parent)] if against else []
    at_q0 = [(run.files.lhapdf.name, at_x(members.xf, pdfs.X))]
    from_q0 = [pdf for pdf in others if pdf.reaches(pdfs.X[0], q0)]
    by_scale = {q0: at_q0 + [(pdf.name, pdf.xf(pdfs.X, q0)) for pdf in from_q0]}
    ids = [replica.id for replica in members.replicas]
    if unevolved(run, ids):
        yield pdfs.pdf_section(
            by_scale, "Higher scales and luminosities need the command nnpdf evolve."
        )
        return
    stored = [hdf5.read(run.files.evolved(replica), "evolved") for replica in ids]
    layout, xf = stored[0]["layout"], np.array([entry.pop("xf") for entry in stored])
    blocks = [
        (layout["x"], layout["q"][layout["nf"] == nf], xf[:, :, layout["nf"] == nf])
        for nf in np.unique(layout["nf"])
    ]
    sets = [Tabulated(run.files.lhapdf.name, blocks), *others]
    by_scale[_HIGH_SCALE] = [(pdf.name, pdf.xf(pdfs.X, _HIGH_SCALE)) for pdf in sets]
    yield pdfs.pdf_section(
        by_scale, "" if len(from_q0) == len(others) else f"{against} starts above Q0."
    )
    yield pdfs.luminosity_section(sets)


def _datasets(run: Run, setup: Setup, members: Members) -> Iterator[data.Dataset]:
    card, theory = run.card, setup.theory_errors(run.card)
    parts = each_alone(setup.data.measurements, setup.t0, theory, card.norm_threshold)
    for given, (alone, points) in zip(card.dataset_inputs, parts, strict=True):
        entry = find_dataset(given.dataset, given.variant)
        kinematics = read_kinematics(entry)
        yield data.Dataset(
            entry.name,
            entry.process,
            entry.name not in run.card.held_out,
            alone,
            [kinematics[index] for index in alone.index],
            members.predictions[:, points],
        )


def _positivity(run: Run, setup: Setup, members: Members) -> dict[str, tuple[Any, Any]]:
    xf = in_members(at_x(members.xf, setup.tables.x), run.card.fitting.members)
    predicted = convolve(setup.tables, xf.transpose(1, 2, 0))[len(setup.t0) :].T
    parts = np.split(predicted, np.cumsum(setup.constraint_sizes), axis=1)
    sets = {}
    positive = find_inputs(run).constraints[: len(run.card.positivity.posdatasets)]
    for selection, values in zip(positive, parts, strict=False):
        points = read_kinematics(selection.entry)
        has_x = "x" in points[0] and len({point.get("Q2") for point in points}) == 1
        x = np.array([points[index]["x"] for index in selection.kept]) if has_x else selection.kept
        sets[selection.entry.name] = x, values
    return sets
