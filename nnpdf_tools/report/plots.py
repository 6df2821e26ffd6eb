"""The report's figures, one at a time. Each function returns a matplotlib Figure.

A set may be a PdfSet, or anything that `PdfSet.read` takes.
"""

from typing import TypeAlias

from matplotlib.figure import Figure

from nnpdf_tools.pdf.pdf_set import PdfSet
from nnpdf_tools.report.data import comparison_plot
from nnpdf_tools.report.pdfs import (
    SQRT_S,
    distance_plot,
    luminosities_at,
    luminosity_plot,
    pdf_plot,
    values_at,
)
from nnpdf_tools.rundir.opening import PathLike, open_run
from nnpdf_tools.rundir.run import Run

__all__ = ["data_and_theory", "distances", "luminosities", "pdfs"]

AnySet: TypeAlias = PdfSet | PathLike


def pdfs(
    pdf: AnySet, against: AnySet | None = None, q: float = 100.0, *, ratio: bool = False
) -> Figure:
    """Draw x f with its 68% band for eight partons, at Q in GeV.

    With `ratio`, all is divided by the central value of `against`, or else of `pdf`.
    """
    return pdf_plot(q, values_at(q, _sets(pdf, against)), ratio=ratio).figure()


def distances(pdf: AnySet, against: AnySet, q: float = 100.0) -> Figure:
    """Draw how far apart two central values are, in units of their sampling error."""
    return distance_plot(q, values_at(q, _sets(pdf, against))).figure()


def luminosities(pdf: AnySet, against: AnySet | None = None, sqrt_s: float = SQRT_S) -> Figure:
    """Draw the parton luminosities of a collider with this energy in GeV, as ratios."""
    return luminosity_plot(sqrt_s, luminosities_at(sqrt_s, _sets(pdf, against))).figure()


def data_and_theory(run: PathLike, dataset: str) -> Figure:
    """Draw one dataset of a run beside its prediction."""
    return comparison_plot(run if isinstance(run, Run) else open_run(run), dataset).figure()


def _sets(*given: AnySet | None) -> list[PdfSet]:
    return [PdfSet.read(s) for s in given if s is not None]
