"""The entry point of the command `nnpdf`."""

import sys

import click

from nnpdf_tools.cli.commands import nnpdf
from nnpdf_tools.cli.process import run_as_rank
from nnpdf_tools.cli.resources import cards, get, jobs, schema, theory
from nnpdf_tools.cli.sets import pdf
from nnpdf_tools.cli.studies import closure, futuretest, hyperscan
from nnpdf_tools.errors import StageError
from nnpdf_tools.launcher import find_launcher
from nnpdf_tools.mpi import world

# These only print, so they start no MPI, and a task may call them before its real work.
_ONLY_PRINTING = (["status"], ["cards"], ["jobs"], ["schema"], ["theory", "list"])

for _command in (hyperscan, closure, futuretest, pdf, theory, get, cards, jobs, schema):
    nnpdf.add_command(_command)


def main() -> None:
    """Run the command that the arguments name."""
    is_alone, launcher = _only_prints(sys.argv[1:]), find_launcher()
    if is_alone and launcher and launcher.is_parent and launcher.rank:
        return  # rank 0 prints it
    run_as_rank(_run_command, _print_error, alone=is_alone)


def _only_prints(words: list[str]) -> bool:
    asks_for_help = not words or not {"-h", "--help", "--version"}.isdisjoint(words)
    return asks_for_help or any(words[: len(command)] == command for command in _ONLY_PRINTING)


def _run_command() -> None:
    try:
        nnpdf.main(prog_name="nnpdf", standalone_mode=False)
    except click.ClickException as error:  # every rank meets the same one
        if world().rank == 0:
            error.show()
        world().wait()
        sys.exit(error.exit_code)


def _print_error(error: StageError) -> None:
    rank = world().rank
    click.echo(f"Error{f' on rank {rank}' if rank else ''}: {error}", err=True)
