"""`nnpdf export`: write the fit for other programs."""

from typing import Any, Literal

from nnpdf_tools.errors import check_choice
from nnpdf_tools.launch import in_a_job
from nnpdf_tools.mpi import world
from nnpdf_tools.rundir.evolved_set import write_set
from nnpdf_tools.rundir.n3fit_layout import write_n3fit_fit
from nnpdf_tools.rundir.opening import CardOrRun, PathLike, open_for_stage


@in_a_job
def export(
    card: CardOrRun,
    output: PathLike | None = None,
    *,
    format: Literal["lhapdf", "n3fit"] = "lhapdf",
) -> dict[str, Any]:
    """Write the evolved replicas as an LHAPDF set, or the fit in the layout of n3fit."""
    check_choice("format", format, ("lhapdf", "n3fit"))
    run = open_for_stage(card, output)
    folder, write = (
        (run.files.lhapdf, write_set) if format == "lhapdf" else (run.files.n3fit, write_n3fit_fit)
    )
    return {"name": folder.name, "path": str(folder), "members": world().once(lambda: write(run))}
