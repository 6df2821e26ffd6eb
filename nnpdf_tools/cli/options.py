"""The arguments and options that commands share."""

import json
import re
from collections.abc import Callable
from dataclasses import fields
from functools import wraps
from pathlib import Path
from typing import Any

import click

from nnpdf_tools.card.thresholds import Thresholds
from nnpdf_tools.errors import FailedWithResult
from nnpdf_tools.launch import LIMITS
from nnpdf_tools.mpi import world

Result = dict[str, Any]
Command = Callable[..., Result]


def printing(summary: Callable[[Result], str | bytes]) -> Callable[[Command], Callable[..., None]]:
    """Print what a command returns, as text or as JSON."""

    def decorate(command: Command) -> Callable[..., None]:
        @click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
        @wraps(command)
        def printed(as_json: bool, **options: Any) -> None:
            def show(result: Result) -> None:
                if world().rank == 0:
                    click.echo(json.dumps(result) if as_json else summary(result))

            try:
                show(command(**options))
            except FailedWithResult as error:
                show(error.result)
                raise

        return printed

    return decorate


def stage(summary: Callable[[Result], str | bytes]) -> Callable[[Command], Callable[..., None]]:
    """Give a command its run as the first argument, and print what it returns."""

    def decorate(command: Command) -> Callable[..., None]:
        @click.argument("card", type=click.Path(path_type=Path))
        @click.option(
            "-o",
            "--output",
            metavar="RUN",
            type=click.Path(path_type=Path, file_okay=False),
            help="The run directory.  [default: ./<the card's name>]",
        )
        @printing(summary)
        @wraps(command)
        def on_a_run(card: Path, output: Path | None, **options: Any) -> Result:
            from nnpdf_tools.rundir.opening import open_to_read  # keeps --help fast

            return command(open_to_read(card, output), **options)

        return on_a_run

    return decorate


def replica_range(_: click.Context, __: click.Parameter, text: str | None) -> range | None:
    """Parse --replicas, such as 7 or 1-100, into a range of ids."""
    from nnpdf_tools.card.schema import MAX_REPLICAS

    if text is None:
        return None
    match = re.fullmatch(r"(\d{1,9})(?:-(\d{1,9}))?", text)
    first, last = (int(match[1]), int(match[2] or match[1])) if match else (0, 0)
    if not 1 <= first <= last <= MAX_REPLICAS:
        raise click.BadParameter(
            f"give one id or a range, such as 7 or 1-100, up to {MAX_REPLICAS}."
        )
    return range(first, last + 1)


def whole_number(option: str) -> click.IntRange:
    """Return the type of an option, with the limits that the library has for it."""
    return click.IntRange(*LIMITS[option])


theory_option = click.option(
    "--theory",
    required=True,
    metavar="ID|FILE",
    help="A theory's id or name, or a file such as `{base: 40008005, alphas: 0.120}`.",
)
stack_width_option = click.option(
    "--stack-width",
    type=whole_number("stack_width"),
    help="How many replicas a rank trains at once.  [default: 8 for most fits on a CPU]",
)


def _positive(_: click.Context, __: click.Parameter, value: float) -> float:
    if not value > 0:  # unlike click's ranges, this refuses nan
        raise click.BadParameter("it must be a positive number.")
    return value


def threshold_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add an option for each field of Thresholds, and pass them on as `thresholds`."""

    @wraps(command)
    def with_thresholds(*arguments: Any, **options: Any) -> Any:
        limits = {limit.name: options.pop(limit.name) for limit in fields(Thresholds)}
        return command(*arguments, thresholds=Thresholds(**limits), **options)

    for limit in reversed(fields(Thresholds)):
        with_thresholds = click.option(
            f"--{limit.name.replace('_', '-')}-threshold",
            limit.name,
            type=float,
            callback=_positive,
            default=limit.default,
            show_default=True,
            help=limit.metadata["help"],
        )(with_thresholds)
    return with_thresholds
