"""The commands that study the methodology: scans, closure tests and future tests."""

from typing import TYPE_CHECKING

import click

from nnpdf_tools.card.thresholds import Thresholds
from nnpdf_tools.cli import summaries
from nnpdf_tools.cli.options import Result, stack_width_option, stage, threshold_options

if TYPE_CHECKING:
    from nnpdf_tools.rundir.run import Run


@click.command()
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


@click.command()
@stage(summaries.closure)
@click.option(
    "--fits", type=click.IntRange(2, 9999), default=25, show_default=True, help="How many draws."
)
@stack_width_option
@threshold_options
def closure(run: "Run", fits: int, stack_width: int | None, **thresholds: float) -> Result:
    """Test the uncertainties on data drawn from a known law."""
    from nnpdf_tools.stages.closure import closure_test

    return closure_test(run, fits, stack_width, Thresholds(**thresholds))


@click.command()
@stage(summaries.future)
@stack_width_option
@threshold_options
def futuretest(run: "Run", stack_width: int | None, **thresholds: float) -> Result:
    """Fit the older data, and give the chi2 of the newer."""
    from nnpdf_tools.stages.futuretest import future_test

    return future_test(run, stack_width, Thresholds(**thresholds))
