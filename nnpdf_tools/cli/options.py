"""The arguments and options that commands share."""

import json
import re
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click

from nnpdf_tools.card.thresholds import Thresholds
from nnpdf_tools.console import notice
from nnpdf_tools.mpi import world

Result = dict[str, Any]
Command = Callable[..., Result]


def printing(
    summary: Callable[[Result], str | bytes], check: Callable[[Result], None] = lambda _: None
) -> Callable[[Command], Callable[..., None]]:
    """Print what a command returns, as text or as JSON, and then check it."""

    def decorate(command: Command) -> Callable[..., None]:
        @click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
        @wraps(command)
        def printed(as_json: bool, **options: Any) -> None:
            result = command(**options)
            if world().rank == 0:
                click.echo(json.dumps(result) if as_json else summary(result))
                check(result)

        return printed

    return decorate


def stage(
    summary: Callable[[Result], str | bytes], check: Callable[[Result], None] = lambda _: None
) -> Callable[[Command], Callable[..., None]]:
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
        @printing(summary, check)
        @wraps(command)
        def on_a_run(card: Path, output: Path | None, **options: Any) -> Result:
            from nnpdf_tools.card.notices import keys_without_effect  # keeps --help fast
            from nnpdf_tools.rundir.run import open_run

            run = world().once(lambda: open_run(card, output))
            for text in keys_without_effect(run.card):
                notice(f"Note: {text}")
            if world().rank == 0 and run.files.setup.is_file():
                from nnpdf_tools.rundir.known_faults import known_faults, note_faults

                note_faults(run.files.path, known_faults(run.files))
            return command(run, **options)

        return on_a_run

    return decorate


def replica_range(_: click.Context, __: click.Parameter, text: str | None) -> range | None:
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


stack_width_option = click.option(
    "--stack-width",
    type=click.IntRange(1, 1024),
    help="How many replicas a rank trains at once.  [default: 8 for most fits on a CPU]",
)


def _positive(_: click.Context, __: click.Parameter, value: float) -> float:
    if not value > 0:  # unlike click's ranges, this refuses nan
        raise click.BadParameter("it must be a positive number.")
    return value


def threshold_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add an option for each field of Thresholds, under the name of that field."""
    meanings = {
        "integrability": "The largest sum of |x f| at x = 1e-9, 1e-8 and 1e-7.",
        "arclength": "Standard deviations that an arc length may lie above the mean.",
        "chi2": "Standard deviations that chi2 may lie above the mean.",
    }
    for name, meaning in meanings.items():
        command = click.option(
            f"--{name}-threshold",
            name,
            type=float,
            callback=_positive,
            default=getattr(Thresholds, name),
            show_default=True,
            help=meaning,
        )(command)
    return command
