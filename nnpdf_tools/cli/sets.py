"""The commands that work on any PDF set."""

from pathlib import Path
from typing import Any

import click

import nnpdf_tools as library
from nnpdf_tools.cli import summaries
from nnpdf_tools.cli.options import Result, printing, theory_option
from nnpdf_tools.errors import FailedWithResult
from nnpdf_tools.mpi import world


@click.group()
def pdf() -> None:
    """Evolve or check a PDF set. SET is a name, a set's folder or a run."""


@pdf.command()
@click.argument("name", metavar="SET")
@theory_option
@click.option(
    "-o",
    "--output",
    required=True,
    metavar="OUT",
    type=click.Path(path_type=Path),
    help="The new set's folder, which gives it its name.",
)
@click.option(
    "--vary-scale", is_flag=True, help="Apply the theory's XIF to the set, as its FK tables do."
)
@printing(summaries.export)
def evolve(name: str, **options: Any) -> Result:
    """Take SET at a theory's Q0, and evolve it into a new set."""
    return library.evolve_set(name, **options)


@pdf.command()
@click.argument("name", metavar="SET")
@printing(summaries.checks)
def check(name: str) -> Result:
    """Test the header, members, sum rules, thresholds and alpha_s of SET."""
    result = world().once(lambda: library.check_set(name))
    if failed := [name for name, check in result["checks"].items() if check["passed"] is False]:
        if world().rank == 0:
            raise FailedWithResult(
                f"{result['name']} fails the check of {', '.join(failed)}.", result
            )
        world().wait()  # for rank 0 to end the job
    return result
