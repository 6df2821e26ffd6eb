"""The sections of a report, in their order."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from nnpdf_tools.errors import InputError
from nnpdf_tools.pdf.pdf_set import PdfSet
from nnpdf_tools.report import data, pdfs, training, validation
from nnpdf_tools.report.parts import Section, Table
from nnpdf_tools.report.scan import scan_section
from nnpdf_tools.rundir import stored
from nnpdf_tools.rundir.future import future_chi2
from nnpdf_tools.rundir.known_faults import known_faults
from nnpdf_tools.rundir.records import replica_summary
from nnpdf_tools.rundir.run import Run
from nnpdf_tools.rundir.tables import chi2_rows
from nnpdf_tools.rundir.trials import finished, read_trials
from nnpdf_tools.storage.ownership import read_listing


def fit_sections(run: Run, against: Path | None) -> Iterator[Section]:
    """Yield the sections on a run's fit. `against` is the folder of a set to compare with."""
    total = chi2_rows(run, "total")["total"]
    yield _summary(run, total)
    yield from pdfs.pdf_sections(run, [_with_a_band(against)] if against else [])
    yield data.chi2_section(run, total)
    if run.card.futuretest:
        yield validation.future_section(future_chi2(run))
    yield data.coverage_section(run)
    yield data.comparison_section(run)
    yield training.training_section(run)
    yield pdfs.sum_rule_section(run)
    if run.card.positivity.posdatasets:
        yield training.positivity_section(run)
    yield pdfs.exponent_section(run)
    yield training.veto_section(run)


def study_sections(run: Run) -> list[Section]:
    """Return the sections on any scan and closure test of a run."""
    sections = []
    if trials := finished(read_trials(run.files)):
        cards = read_listing(run.files.scan_summary)
        selected = [trial for trial in trials if run.files.selected_card(trial["id"]).name in cards]
        sections.append(scan_section(trials, selected))
    if (path := run.files.closure_summary / "estimators.h5").exists():
        sections.append(validation.closure_section(stored.read(path, "closure")))
    return sections


def _with_a_band(folder: Path) -> PdfSet:
    """Read a set to compare with. One whose members give no error band is refused."""
    pdf = PdfSet.from_folder(folder)
    if pdf.error_type.name == "replicas" and len(pdf.error_type.of_pdf(np.arange(len(pdf)))) < 3:
        raise InputError(f"{folder} has too few members for an error band. Choose another set.")
    return pdf


def _summary(run: Run, total: dict[str, Any]) -> Section:
    card, replicas = run.card, [replica_summary(run.files, replica) for replica in run.members]
    chosen = stored.read(run.files.postfit, "postfit", ["fitted", "rejected"])
    summary = {
        "theory": f"{run.theory.ID} ({run.theory.order_name})",
        "t0": card.closure.fakepdf if card.closure else card.datacuts.t0pdfset,
        "data points": total["ndata"],
        "replicas fitted": len(chosen["fitted"]),
        "replicas vetoed": len(chosen["rejected"]),
        "replicas kept": len(replicas),
        **{title: total[key] for title, key in data.FIT_QUALITY.items()},
        "mean training loss chi2/N": float(np.mean([r["chi2_training"] for r in replicas])),
        "mean validation loss chi2/N": float(np.mean([r["chi2_validation"] for r in replicas])),
        "mean best epoch": round(np.mean([r["best_epoch"] for r in replicas])),
    }
    faults = " ".join(f"This fit has {fault}. Fit it again." for fault in known_faults(run.files))
    return Section("Summary", faults, [Table("summary", ("figure", "value"), [*summary.items()])])
