"""`nnpdf iterate`: write the card of the next fit."""

from typing import Any

from nnpdf_tools.analysis.pdfs import next_exponent_ranges
from nnpdf_tools.card.loader import dump_card, validation_errors
from nnpdf_tools.card.schema import Card
from nnpdf_tools.launch import in_a_job
from nnpdf_tools.mpi import world
from nnpdf_tools.pdf.fit_basis import Basis
from nnpdf_tools.replicas.seeds import stream
from nnpdf_tools.rundir.consistency import require_two_replicas
from nnpdf_tools.rundir.evolved_set import write_set
from nnpdf_tools.rundir.opening import CardOrRun, PathLike, open_for_stage
from nnpdf_tools.rundir.run import Run
from nnpdf_tools.rundir.staleness import is_set_current


@in_a_job
def iterate(card: CardOrRun, output: PathLike | None = None) -> dict[str, Any]:
    """Return the next card: with this fit as t0, new seeds, and new ranges of the exponents."""
    run = open_for_stage(card, output, or_n3fit=True)
    return world().once(lambda: _next_card(run))


def _next_card(run: Run) -> dict[str, Any]:
    require_two_replicas(run)
    basis, card = (
        Basis.of(run.card.fitting),
        run.card.model_dump(exclude_unset=True, exclude_none=True),
    )
    ranges = next_exponent_ranges(basis.flavours_of(run.xf_at_q0), basis)
    if not run.is_n3fit and not is_set_current(run.files, run.files.lhapdf):
        write_set(run)
    card["datacuts"]["t0pdfset"] = str(run.path if run.is_n3fit else run.files.lhapdf.absolute())
    for entry in card["fitting"]["basis"]:
        entry |= {key: limits for key, limits in ranges[entry["fl"]].items() if key in entry}
    for key in card.keys() & {"mcseed", "trvlseed", "nnseed"}:
        card[key] = int(stream(card[key], f"next {key}", 0).integers(2**32))
    with validation_errors(Card, f"the next card of {run.path}"):
        return {"card": dump_card(Card.model_validate(card)), "ranges": ranges}
