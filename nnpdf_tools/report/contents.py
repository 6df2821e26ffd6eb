"""The sections of a report, in their order."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from nnpdf_tools.console import note_once
from nnpdf_tools.errors import InputError
from nnpdf_tools.pdf.pdf_set import PdfSet
from nnpdf_tools.report import data, pdfs, training, validation
from nnpdf_tools.report.parts import Section, Table, without_folders
from nnpdf_tools.report.scan import scan_section
from nnpdf_tools.rundir import stored
from nnpdf_tools.rundir.find_sets import read_set
from nnpdf_tools.rundir.future import future_chi2
from nnpdf_tools.rundir.known_faults import known_faults
from nnpdf_tools.rundir.run import Run
from nnpdf_tools.rundir.tables import chi2_rows
from nnpdf_tools.rundir.trials import finished, read_trials
from nnpdf_tools.setup.n3fit_run import N3fitRun
from nnpdf_tools.storage.ownership import read_listing


def fit_sections(run: Run, against: Path | None) -> list[Section]:
    """Return the sections on a run's fit. `against` is the folder of a set to compare with.

    A fit of n3fit has not stored its inputs. Sections whose inputs are missing are left out.
    """
    left_out: dict[str, list[str]] = {}

    def if_possible[T](what: str, make: Callable[[Run], T]) -> T | None:
        try:
            return make(run)
        except InputError as error:
            if not run.is_n3fit:
                raise
            left_out.setdefault(str(error), []).append(what)
            return None

    of_pdfs = [*pdfs.pdf_sections(run, [_with_a_band(against)] if against else [])]
    total = if_possible("the chi2", lambda run: chi2_rows(run, "total")["total"])
    sections = [
        *of_pdfs,
        data.chi2_section(run, total) if total else None,
        validation.future_section(future_chi2(run)) if total and run.card.futuretest else None,
        if_possible("the kinematic coverage", data.coverage_section),
        if_possible("data against theory", data.comparison_section),
        training.training_section(run),
        pdfs.sum_rule_section(run),
        if_possible("positivity", training.positivity_section),
        if_possible("the effective exponents", pdfs.exponent_section),
        training.veto_section(run),
    ]
    named = if_possible("the names of the theory and the t0 set", _named_inputs) or {}
    gaps = [
        f"Not shown: {', '.join(what)}. The cause: {reason}" for reason, what in left_out.items()
    ]
    for gap in gaps:
        note_once(gap)
    return [_summary(run, named, total, gaps), *filter(None, sections)]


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
    pdf = read_set(str(folder))
    if pdf.error_type.name == "replicas" and len(pdf.error_type.of_pdf(np.arange(len(pdf)))) < 3:
        raise InputError(f"{folder} has too few members for an error band. Choose another set.")
    return pdf


def _named_inputs(run: Run) -> dict[str, Any]:
    card = run.card
    return {
        "theory": f"{run.theory.ID} ({run.theory.order_name})",
        "t0": card.closure.fakepdf if card.closure and not run.is_n3fit else card.datacuts.t0pdfset,
    }


def _summary(
    run: Run, named: dict[str, Any], total: dict[str, Any] | None, gaps: list[str]
) -> Section:
    replicas = [run.summary(replica) for replica in run.members]
    summary = {
        **(run.origin if isinstance(run, N3fitRun) else {}),
        **named,
        **({"data points": total["ndata"]} if total else {}),
        "replicas fitted": len(run.replica_ids()),
        "replicas vetoed": len(run.vetoes),
        "replicas kept": len(replicas),
        **{title: total[key] for title, key in data.FIT_QUALITY.items() if total},
        "mean training loss chi2/N": float(np.mean([r["chi2_training"] for r in replicas])),
        "mean validation loss chi2/N": float(np.mean([r["chi2_validation"] for r in replicas])),
        "mean best epoch": round(np.mean([r["best_epoch"] for r in replicas])),
    }
    faults = [f"This fit has {fault}. Fit it again." for fault in known_faults(run.files)]
    table = Table("summary", ("figure", "value"), [*summary.items()])
    return Section("Summary", "\n".join([*faults, *map(without_folders, gaps)]), [table])
