"""Fits of the proton's parton distributions by the NNPDF method.

    import nnpdf_tools as nnpdf

    run = nnpdf.run("card.yml")    # or nnpdf.open_run("runs/dis")
    run.chi2(by="process")
    nnpdf.plots.pdfs(run.pdf, against="NNPDF40_nnlo_as_01180", q=100, ratio=True)

Each command is a function here. A name is imported when it is first used, so that a command loads
only the libraries that it needs.
"""

from importlib import import_module
from time import time as _time
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from nnpdf_tools.card.thresholds import Thresholds as Thresholds
    from nnpdf_tools.errors import InputError as InputError
    from nnpdf_tools.errors import StageError as StageError
    from nnpdf_tools.pdf.pdf_set import PdfSet as PdfSet
    from nnpdf_tools.report import plots as plots
    from nnpdf_tools.rundir.opening import open_run as open_run
    from nnpdf_tools.rundir.run import Run as Run
    from nnpdf_tools.stages.cards import example_cards as example_cards
    from nnpdf_tools.stages.chi2 import chi2 as chi2
    from nnpdf_tools.stages.closure import closure as closure
    from nnpdf_tools.stages.evolve import evolve as evolve
    from nnpdf_tools.stages.export import export as export
    from nnpdf_tools.stages.filter import filter_data as filter_data
    from nnpdf_tools.stages.fit import fit as fit
    from nnpdf_tools.stages.futuretest import futuretest as futuretest
    from nnpdf_tools.stages.get import get as get
    from nnpdf_tools.stages.hyperscan import hyperscan as hyperscan
    from nnpdf_tools.stages.iterate import iterate as iterate
    from nnpdf_tools.stages.jobs import job_scripts as job_scripts
    from nnpdf_tools.stages.pdf_check import check_set as check_set
    from nnpdf_tools.stages.pdf_evolve import evolve_set as evolve_set
    from nnpdf_tools.stages.postfit import postfit as postfit
    from nnpdf_tools.stages.report import write_report as write_report
    from nnpdf_tools.stages.run import run as run
    from nnpdf_tools.stages.schema import card_schema as card_schema
    from nnpdf_tools.stages.setupfit import setupfit as setupfit
    from nnpdf_tools.stages.status import status as status
    from nnpdf_tools.stages.theory_build import build_theory as build_theory
    from nnpdf_tools.stages.theory_list import list_theories as list_theories

__version__ = "0.6.0"
_IMPORTED_AT = _time()  # so that the cache can tell whether the code has changed since

_MODULE_OF = {
    "Run": "rundir.run",
    "open_run": "rundir.opening",
    "PdfSet": "pdf.pdf_set",
    "Thresholds": "card.thresholds",
    "InputError": "errors",
    "StageError": "errors",
    "run": "stages.run",
    "status": "stages.status",
    "filter_data": "stages.filter",
    "setupfit": "stages.setupfit",
    "fit": "stages.fit",
    "postfit": "stages.postfit",
    "evolve": "stages.evolve",
    "export": "stages.export",
    "write_report": "stages.report",
    "iterate": "stages.iterate",
    "chi2": "stages.chi2",
    "hyperscan": "stages.hyperscan",
    "closure": "stages.closure",
    "futuretest": "stages.futuretest",
    "evolve_set": "stages.pdf_evolve",
    "check_set": "stages.pdf_check",
    "build_theory": "stages.theory_build",
    "list_theories": "stages.theory_list",
    "get": "stages.get",
    "example_cards": "stages.cards",
    "job_scripts": "stages.jobs",
    "card_schema": "stages.schema",
}
__all__ = [*_MODULE_OF, "plots"]

if not TYPE_CHECKING:  # so that a type checker still finds a misspelt name

    def __getattr__(name: str) -> Any:
        if name == "plots":
            return import_module("nnpdf_tools.report.plots")
        if name not in _MODULE_OF:
            raise AttributeError(f"module 'nnpdf_tools' has no attribute {name!r}")
        return getattr(import_module(f"nnpdf_tools.{_MODULE_OF[name]}"), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
