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
    from nnpdf_tools.stages.run_state import Run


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
    """Do every stage, from the card to an LHAPDF set."""
    from nnpdf_tools.stages.run import run_everything

    return run_everything(run, stack_width, Thresholds(**thresholds))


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
    from nnpdf_tools.stages.setupfit import set_up

    return world().once(lambda: set_up(run))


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
    from nnpdf_tools.stages.fit import Fit

    return Fit(run, stack_width).replicas(replicas or range(1, run.card.replicas + 1))


@nnpdf.command()
@stage(summaries.selection)
@click.option(
    "--keep", type=click.IntRange(min=1), help="How many to keep.  [default: all that pass]"
)
@threshold_options
def postfit(run: "Run", keep: int | None, **thresholds: float) -> Result:
    """Select the replicas that pass the quality criteria."""
    from nnpdf_tools.stages.postfit import select_replicas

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
    type=click.Choice(["lhapdf"], case_sensitive=False),
    default="lhapdf",
    show_default=True,
    expose_value=False,
    help="What to write.",
)
def export(run: "Run") -> Result:
    """Write the LHAPDF set, into RUN/lhapdf."""
    from nnpdf_tools.stages.export import export_lhapdf

    return world().once(lambda: export_lhapdf(run))


@nnpdf.command()
@stage(summaries.scan)
@click.option(
    "--trials", type=click.IntRange(1, 99999), help="How many trials the scan has in the end."
)
@click.option(
    "--select",
    type=click.IntRange(min=1),
    default=10,
    show_default=True,
    help="The most to select.",
)
@click.option(
    "--replay",
    metavar="ID",
    type=click.IntRange(min=0),
    help="Only fit this trial again, or for 0 the card's own parameters.",
)
@stack_width_option
def hyperscan(
    run: "Run", trials: int | None, select: int, replay: int | None, stack_width: int | None
) -> Result:
    """Tune the hyperparameters on k folds of the data."""
    from nnpdf_tools.stages import hyperscan

    if trials is not None and replay is None:
        return hyperscan.scan(run, trials, select, stack_width)
    if trials is None and replay is not None:
        return hyperscan.replay(run, replay, stack_width)
    raise click.UsageError("Give either --trials or --replay.")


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
