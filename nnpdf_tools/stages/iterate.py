"""`nnpdf iterate`: write the card of the next fit."""

from typing import Any

from nnpdf_tools.analysis.pdfs import in_fit_basis, next_exponent_ranges
from nnpdf_tools.card.loader import dump_card, explained
from nnpdf_tools.card.schema import Card
from nnpdf_tools.replicas.seeds import stream
from nnpdf_tools.rundir.find_sets import is_current
from nnpdf_tools.rundir.members import read_members
from nnpdf_tools.rundir.run import Run
from nnpdf_tools.stages.export import export_lhapdf


def next_card(run: Run) -> dict[str, Any]:
    """Take the fit as t0, with new seeds and the ranges of its effective exponents."""
    fitting, card = run.card.fitting, run.card.model_dump(exclude_unset=True, exclude_none=True)
    xf = in_fit_basis(read_members(run, at_least=2).xf, fitting)
    ranges = next_exponent_ranges(xf, fitting.flavours)
    if not is_current(run.files, run.files.lhapdf):
        export_lhapdf(run)
    card["datacuts"]["t0pdfset"] = str(run.files.lhapdf.absolute())
    for entry in card["fitting"]["basis"]:
        entry |= {key: limits for key, limits in ranges[entry["fl"]].items() if key in entry}
    for key in card.keys() & {"mcseed", "trvlseed", "nnseed"}:
        card[key] = int(stream(card[key], f"next {key}", 0).integers(2**32))
    with explained(Card, f"the next card of {run.files.path}"):
        return {"card": dump_card(Card.model_validate(card)), "ranges": ranges}
