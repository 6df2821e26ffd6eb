"""The commands. Each imports its stage when it runs, which keeps --help and card errors fast."""

from typing import TYPE_CHECKING

import click

from nnpdf_tools import __version__
from nnpdf_tools.card.thresholds import Thresholds
from nnpdf_tools.cli import summaries
from nnpdf_tools.cli.options import (
    Result,
    replica_range,
    stack_width_option,
    stage,
    threshold_options,
)
from nnpdf_tools.errors import StageError
from nnpdf_tools.mpi import world

if TYPE_CHECKING:
    from nnpdf_tools.rundir.run import Run


class _InOrderOfUse(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


@click.group(cls=_InOrderOfUse, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__)
def nnpdf() -> None:
    """Fit the proton's parton distributions by the NNPDF method.

    CARD is an n3fit runcard, or the run directory that was made from one. To use N cores, put
    `mpirun -n N` before the command.
    """


@nnpdf.command("run")
@stage(summaries.whole_run)
@stack_width_option
@threshold_options
def run_command(run: "Run", stack_width: int | None, **thresholds: float) -> Result:
    """Do every stage, from the card to an LHAPDF set and its report."""
    from nnpdf_tools.stages.run import run_everything

    return run_everything(run, stack_width, Thresholds(**thresholds))


@nnpdf.command()
@stage(summaries.status)
def status(run: "Run") -> Result:
    """Show what the run has, what it lacks, and what comes next."""
    from nnpdf_tools.stages.status import describe

    return world().once(lambda: describe(run))


@nnpdf.command("filter")
@stage(summaries.cuts)
def filter_command(run: "Run") -> Result:
    """Apply the cuts, and list the points that are kept."""
    from nnpdf_tools.stages.filter import filter_data

    return world().once(lambda: filter_data(run))


@nnpdf.command()
@stage(summaries.setup)
def setupfit(run: "Run") -> Result:
    """Put the data, covariance and FK tables into one file."""
    from nnpdf_tools.stages.setupfit import set_up_and_describe

    return world().once(lambda: set_up_and_describe(run))


def _require_a_result(summary: Result) -> None:
    """Some failed replicas are normal; a fit with nothing else has not done its job."""
    reasons = {row["status"] for row in summary["replicas"]}
    if len(summary["replicas"]) > 1 and "ok" not in reasons:
        raise StageError(
            f"Every replica failed ({', '.join(sorted(reasons))}). Raise parameters.epochs, or "
            "check the optimizer, parameters.threshold_chi2 and the positivity sets."
        )


@nnpdf.command()
@stage(summaries.fit, _require_a_result)
@click.option(
    "--replicas",
    metavar="A-B",
    callback=replica_range,
    help="The ids to fit.  [default: 1 to the card's `replicas`]",
)
@stack_width_option
def fit(run: "Run", replicas: range | None, stack_width: int | None) -> Result:
    """Train the replicas that are missing, after any missing set-up."""
    from nnpdf_tools.fitting.job import FitJob

    return FitJob(run, stack_width).replicas(replicas or range(1, run.card.replicas + 1))


@nnpdf.command()
@stage(summaries.selection)
@click.option(
    "--keep", type=click.IntRange(min=1), help="How many to keep.  [default: all that pass]"
)
@threshold_options
def postfit(run: "Run", keep: int | None, **thresholds: float) -> Result:
    """Select the replicas that pass the quality criteria."""
    from nnpdf_tools.fitting.selection import select_replicas

    return world().once(lambda: select_replicas(run, keep, Thresholds(**thresholds)))


@nnpdf.command()
@stage(summaries.evolution)
def evolve(run: "Run") -> Result:
    """Evolve the selected replicas from Q0 to 100 TeV."""
    from nnpdf_tools.stages.evolve import evolve_members

    return evolve_members(run)


@nnpdf.command()
@stage(summaries.export)
@click.option(
    "--format",
    "kind",
    type=click.Choice(["lhapdf", "n3fit"], case_sensitive=False),
    default="lhapdf",
    show_default=True,
    help="What to write.",
)
def export(run: "Run", kind: str) -> Result:
    """Write the LHAPDF set into RUN/lhapdf, or n3fit's files into RUN/n3fit."""
    from nnpdf_tools.rundir.n3fit_layout import export_n3fit
    from nnpdf_tools.stages.export import export_lhapdf

    return world().once(lambda: (export_lhapdf if kind == "lhapdf" else export_n3fit)(run))


@nnpdf.command()
@stage(summaries.report)
@click.option(
    "--against", metavar="RUN|SET", help="Another run, or an LHAPDF set, to compare with."
)
def report(run: "Run", against: str | None) -> Result:
    """Write RUN/report/index.html, with its tables as CSV and its figures as PDF."""
    from nnpdf_tools.stages.report import write_report

    return write_report(run, against)


@nnpdf.command()
@stage(summaries.card)
def iterate(run: "Run") -> Result:
    """Print the next card: with this fit as t0, and new seeds and exponent ranges."""
    from nnpdf_tools.stages.iterate import next_card

    return world().once(lambda: next_card(run))


@nnpdf.command()
@stage(summaries.chi2)
@click.option(
    "--pdf",
    required=True,
    metavar="SET[/MEMBER]",
    help="The name of an LHAPDF set, its folder, or a run. Member 0 by default.",
)
def chi2(run: "Run", pdf: str) -> Result:
    """Compare any LHAPDF set with the card's data."""
    from nnpdf_tools.stages.chi2 import compare_with_data

    return world().once(lambda: compare_with_data(run, pdf))
