"""`nnpdf report`: one page on all that the run holds. The ranks share out its figures."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from nnpdf_tools.analysis.pdfs import MemberValues, at_x
from nnpdf_tools.console import track
from nnpdf_tools.errors import InputError
from nnpdf_tools.mpi import world
from nnpdf_tools.pdf.bases import in_components
from nnpdf_tools.pdf.pdf_set import PdfSet
from nnpdf_tools.pdf.reading import read_set
from nnpdf_tools.report import data, pdfs, training, validation
from nnpdf_tools.report.page import write_page
from nnpdf_tools.report.parts import Section, Table
from nnpdf_tools.report.scan import scan_section
from nnpdf_tools.rundir.future import future_chi2
from nnpdf_tools.rundir.known_faults import find_pdf, known_faults
from nnpdf_tools.rundir.members import Members, read_members
from nnpdf_tools.rundir.provenance import write_provenance
from nnpdf_tools.rundir.records import Setup, read_evolved, read_setup
from nnpdf_tools.rundir.run import Run
from nnpdf_tools.rundir.staleness import MADE_FROM, fingerprint, is_reported, unevolved
from nnpdf_tools.rundir.trials import finished, read_trials
from nnpdf_tools.setup.kinematics import stored_kinematics
from nnpdf_tools.storage import hdf5
from nnpdf_tools.storage.atomic import atomic_write
from nnpdf_tools.storage.ownership import read_listing
from nnpdf_tools.theory.convolution import convolve

_HIGH_SCALE = 100.0


def write_report(run: Run, against: str | None) -> dict[str, Any]:
    ranks = world()
    members = ranks.once(lambda: _members(run, against))
    other = ranks.once(lambda: find_pdf(against).parent) if against else None
    made_from = ranks.once(lambda: fingerprint(run, members, other))
    if not ranks.once(lambda: is_reported(run, made_from)):
        sections = [*(_of_the_fit(run, other) if members else ()), *_of_the_tests(run)]
        plots = ranks.share([plot for section in sections for plot in section.plots])
        mine = [(plot.name, plot.render()) for plot in track("Drawing figures", plots)]
        rendered = dict(ranks.gather(mine))
        if ranks.rank == 0:
            with atomic_write(run.files.report) as draft:
                write_page(draft, run.files.lhapdf.name, run.card.description, sections, rendered)
                write_provenance(draft, run, members)
                (draft / MADE_FROM).write_bytes(made_from.encode())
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
        cards = read_listing(run.files.scan_summary)
        selected = [trial for trial in trials if run.files.selected_card(trial["id"]).name in cards]
        sections.append(scan_section(trials, selected))
    if (path := run.files.closure_summary / "estimators.h5").exists():
        sections.append(validation.closure_section(hdf5.read(path, "closure")))
    return sections


def _of_the_fit(run: Run, against: Path | None) -> Iterator[Section]:
    card, setup, members = run.card, read_setup(run.files.setup), read_members(run)
    chosen, replicas = hdf5.read(run.files.postfit, "postfit"), members.replicas
    kinematics = stored_kinematics(card, setup)
    datasets = list(_datasets(run, setup, members, kinematics))
    total = data.figures_of_merit(setup.covariances(card), members.predictions, card.fitted)
    best = [replica.best_epoch or 0 for replica in replicas]
    summary = {
        "theory": f"{setup.theory.ID} ({setup.theory.order_name})",
        "t0": card.closure.fakepdf if card.closure else card.datacuts.t0pdfset,
        "data points": total[0],
        "replicas fitted": len(chosen["fitted"]),
        "replicas vetoed": len(chosen["rejected"]),
        "replicas kept": len(replicas),
        **dict(zip(data.FIGURES_OF_MERIT[1:], total[1:], strict=True)),
        "mean training loss chi2/N": float(np.mean([r.chi2_training or 0 for r in replicas])),
        "mean validation loss chi2/N": float(np.mean([r.chi2_validation or 0 for r in replicas])),
        "mean best epoch": round(np.mean(best)),
    }
    faults = " ".join(f"This fit has {fault}. Fit it again." for fault in known_faults(run.files))
    yield Section("Summary", faults, [Table("summary", ("figure", "value"), [*summary.items()])])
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
        yield training.positivity_section(_positivity(run, setup, members, kinematics))
    yield pdfs.exponent_section(members.xf, card.fitting)
    yield training.veto_section(chosen["rejected"])


def _of_the_pdfs(run: Run, q0: float, members: Members, against: Path | None) -> Iterator[Section]:
    def curves(sets: list[PdfSet], q: float) -> list[MemberValues]:
        return [MemberValues(pdf.name, pdf.errors, pdf.xf(pdfs.X, q)) for pdf in sets]

    name, others = run.files.lhapdf.name, [read_set(against)] if against else []
    from_q0 = [pdf for pdf in others if pdf.reaches(pdfs.X, q0)]
    by_scale = {
        q0: [MemberValues.of_replicas(name, at_x(members.xf, pdfs.X)), *curves(from_q0, q0)]
    }
    remark = "".join(f"{pdf.name} does not cover Q0. " for pdf in others if not from_q0)
    ids = [replica.id for replica in members.replicas]
    if unevolved(run, ids):
        remark += "Higher scales and luminosities need the command nnpdf evolve."
        yield pdfs.pdf_section(by_scale, remark)
        return
    layout, first = read_evolved(run, ids[0])
    xf = np.empty((len(ids) + 1, *first.shape), first.dtype)
    for member, replica in enumerate(ids, start=1):
        xf[member] = read_evolved(run, replica)[1]
    xf[0] = xf[1:].mean(axis=0)
    sets = [PdfSet(name, layout.subgrids(xf)), *others]
    yield pdfs.pdf_section(by_scale | {_HIGH_SCALE: curves(sets, _HIGH_SCALE)}, remark.strip())
    yield pdfs.luminosity_section(sets)


def _datasets(
    run: Run, setup: Setup, members: Members, kinematics: dict[str, dict[str, Any]]
) -> Iterator[data.DatasetResult]:
    for alone, points in setup.covariances(run.card).each_dataset():
        about = kinematics[name := alone.measurements[0].name]
        is_fitted, predictions = name in run.card.fitted, members.predictions[:, points]
        yield data.DatasetResult(
            name, about["process"], is_fitted, alone, about["points"], predictions
        )


def _positivity(
    run: Run, setup: Setup, members: Members, kinematics: dict[str, dict[str, Any]]
) -> dict[str, tuple[Any, Any]]:
    xf = in_components(at_x(members.xf, setup.tables.x), run.card.fitting.components)
    predicted = convolve(setup.tables, xf.transpose(1, 2, 0))[len(setup.t0) :].T
    parts = np.split(predicted, np.cumsum(setup.constraint_sizes), axis=1)
    sets = {}
    for given, values in zip(run.card.positivity.posdatasets, parts, strict=False):
        kept, points = (kinematics[given.dataset][key] for key in ("kept", "points"))
        has_x = all("x" in point and point.get("Q2") == points[0].get("Q2") for point in points)
        x = np.array([point["x"] for point in points] if has_x else kept)
        sets[given.dataset] = x if len(x) == values.shape[1] else np.arange(values.shape[1]), values
    return sets
