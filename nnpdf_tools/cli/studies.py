"""The commands that study the methodology: scans, closure tests and future tests."""

from typing import Any

import click

import nnpdf_tools as library
from nnpdf_tools.cli import summaries
from nnpdf_tools.cli.options import (
    Result,
    stack_width_option,
    stage,
    threshold_options,
    whole_number,
)


@click.command()
@stage(summaries.scan)
@click.option(
    "--trials", type=whole_number("trials"), help="Scan until the run has this many trials."
)
@click.option(
    "--select",
    type=whole_number("select"),
    default=10,
    show_default=True,
    help="The largest number of trials to select.",
)
@click.option(
    "--replay",
    metavar="ID",
    type=whole_number("replay"),
    help="Fit only this trial again, without storing it. 0 is the card's own parameters.",
)
@stack_width_option
def hyperscan(run: "library.Run", **options: Any) -> Result:
    """Tune the hyperparameters on k folds of the data."""
    return library.hyperscan(run, **options)


@click.command()
@stage(summaries.closure)
@click.option(
    "--fits",
    type=whole_number("fits"),
    default=25,
    show_default=True,
    help="How many independent draws of the data to fit.",
)
@stack_width_option
@threshold_options
def closure(run: "library.Run", **options: Any) -> Result:
    """Test the uncertainties on data drawn from a known PDF."""
    return library.closure(run, **options)


@click.command()
@stage(summaries.future)
@stack_width_option
@threshold_options
def futuretest(run: "library.Run", **options: Any) -> Result:
    """Fit the older data, and give the chi2 of the newer."""
    return library.futuretest(run, **options)
