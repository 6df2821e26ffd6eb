"""The entry point: run a command, and turn whatever goes wrong into a message and a status."""

import os
import sys
import traceback
from io import TextIOWrapper
from typing import NoReturn

import click

from nnpdf_tools.cli.commands import nnpdf
from nnpdf_tools.cli.resources import cards, get, jobs, schema, theory
from nnpdf_tools.cli.studies import closure, futuretest, hyperscan
from nnpdf_tools.console import notice
from nnpdf_tools.errors import StageError, Stopped
from nnpdf_tools.memory_limits import check_room, is_lack_of_memory, out_of_memory
from nnpdf_tools.mpi import World, world
from nnpdf_tools.stop_requests import stop_requests

for _command in (hyperscan, closure, futuretest, theory, get, cards, jobs, schema):
    nnpdf.add_command(_command)


def main() -> None:
    # One thread per rank. Threads would also change BLAS's rounding, and so the replicas.
    for library in ("OMP", "OPENBLAS", "MKL"):
        os.environ[f"{library}_NUM_THREADS"] = "1"
    if isinstance(sys.stdout, TextIOWrapper):  # a name may have letters that the locale lacks
        sys.stdout.reconfigure(errors="backslashreplace")
    ranks = World()
    try:
        ranks = world()
        stop_requests.listen()
        ranks.check_same_command()
        check_room("nnpdf")
        nnpdf.main(prog_name="nnpdf", standalone_mode=False)
    except click.ClickException as error:  # every rank meets the same one
        if ranks.rank == 0:
            error.show()
        ranks.wait()
        sys.exit(error.exit_code)
    except Stopped as stop:
        notice("Stopped. The same command goes on from here.")
        ranks.abort(stop.exit_status)
    except StageError as error:
        _fail(ranks, str(error), error.exit_status)
    except Exception as error:
        if is_lack_of_memory(error):
            _fail(ranks, out_of_memory(), 1)
        if isinstance(error, OSError):
            _fail(
                ranks, f"{error.filename}: {error.strerror}." if error.filename else str(error), 1
            )
        traceback.print_exc()
        _fail(ranks, f"{type(error).__name__}: {error}", 1)


def _fail(ranks: World, message: str, status: int) -> NoReturn:
    click.echo(f"Error{f' on rank {ranks.rank}' if ranks.rank else ''}: {message}", err=True)
    ranks.abort(status)
