"""The commands. Each is one call of the library, which imports a stage only when it is used."""

from typing import Any

import click

import nnpdf_tools as library
from nnpdf_tools import __version__
from nnpdf_tools.cli import summaries
from nnpdf_tools.cli.options import (
    Result,
    replica_range,
    stack_width_option,
    stage,
    threshold_options,
    whole_number,
)


class _InOrderOfUse(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


@click.group(cls=_InOrderOfUse, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__)
def nnpdf() -> None:
    """Fit the proton's parton distributions by the NNPDF method.

    CARD is the YAML file that describes a fit (an n3fit runcard; `nnpdf cards quick` prints one),
    or its run directory. To use N cores, put `mpirun -n N` before the command.
    """


@nnpdf.command("run")
@stage(summaries.whole_run)
@stack_width_option
@threshold_options
def run_command(run: "library.Run", **options: Any) -> Result:
    """Do every stage, from the card to an LHAPDF set and its report."""
    from nnpdf_tools.stages.run import run_stages  # `library.run`, with each stage's result

    return run_stages(run, **options)


@nnpdf.command()
@stage(summaries.status)
def status(run: "library.Run", **options: Any) -> Result:
    """Show what the run has, what it lacks, and what comes next."""
    return library.status(run, **options)


@nnpdf.command("filter")
@stage(summaries.cuts)
def filter_command(run: "library.Run", **options: Any) -> Result:
    """Apply the cuts, and list the points that are kept."""
    return library.filter_data(run, **options)


@nnpdf.command()
@stage(summaries.setup)
def setupfit(run: "library.Run", **options: Any) -> Result:
    """Put the data, covariance and FK tables into one file."""
    return library.setupfit(run, **options)


@nnpdf.command()
@stage(summaries.fit)
@click.option(
    "--replicas",
    metavar="A-B",
    callback=replica_range,
    help="The ids of the replicas to fit.  [default: 1 to the card's `replicas`]",
)
@stack_width_option
def fit(run: "library.Run", **options: Any) -> Result:
    """Train the missing replicas, making the set-up first if needed."""
    return library.fit(run, **options)


@nnpdf.command()
@stage(summaries.selection)
@click.option(
    "--keep", type=whole_number("keep"), help="How many replicas to keep.  [default: all that pass]"
)
@threshold_options
def postfit(run: "library.Run", **options: Any) -> Result:
    """Select the replicas that pass the quality criteria."""
    return library.postfit(run, **options)


@nnpdf.command()
@stage(summaries.evolution)
def evolve(run: "library.Run", **options: Any) -> Result:
    """Evolve the selected replicas from Q0 to 100 TeV."""
    return library.evolve(run, **options)


@nnpdf.command()
@stage(summaries.export)
@click.option(
    "--format",
    type=click.Choice(["lhapdf", "n3fit"], case_sensitive=False),
    default="lhapdf",
    show_default=True,
    help="Write an LHAPDF set, or the files that validphys and evolven3fit read.",
)
def export(run: "library.Run", **options: Any) -> Result:
    """Write the fit as an LHAPDF set, or as n3fit would.

    The set goes into RUN/lhapdf, and n3fit's files into RUN/n3fit.
    """
    return library.export(run, **options)


@nnpdf.command()
@stage(summaries.report)
@click.option(
    "--against", metavar="RUN|SET", help="Another run, or an LHAPDF set, to compare with."
)
def report(run: "library.Run", **options: Any) -> Result:
    """Write the report, as RUN/report/index.html.

    Its tables are also saved as CSV, and its figures as PDF.
    """
    return library.write_report(run, **options)


@nnpdf.command()
@stage(summaries.card)
def iterate(run: "library.Run", **options: Any) -> Result:
    """Print a card that repeats the fit from its own result.

    It has this fit as t0, and new seeds and ranges of the exponents.
    """
    return library.iterate(run, **options)


@nnpdf.command()
@stage(summaries.chi2)
@click.option(
    "--pdf",
    required=True,
    metavar="SET[/MEMBER]",
    help="The name of an LHAPDF set, its folder, or a run. Member 0 by default.",
)
def chi2(run: "library.Run", **options: Any) -> Result:
    """Compare any LHAPDF set with the card's data."""
    return library.chi2(run, **options)
