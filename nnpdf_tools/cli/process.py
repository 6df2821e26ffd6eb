"""Set a process up as a rank, and turn whatever goes wrong into a message and an exit status."""

import sys
import traceback
from collections.abc import Callable
from io import TextIOWrapper
from typing import NoReturn

from nnpdf_tools.cli.environment import collect_garbage_less_often, set_environment
from nnpdf_tools.cli.signals import listen_for_signals
from nnpdf_tools.console import notice
from nnpdf_tools.errors import InputError, StageError, Stopped
from nnpdf_tools.memory_limits import check_memory_limit, is_lack_of_memory, out_of_memory
from nnpdf_tools.mpi import join_job, world


def run_as_rank(
    work: Callable[[], object], tell: Callable[[StageError], None], *, alone: bool = False
) -> None:
    """Do the work. If it fails, pass the error to `tell`, and end the whole job.

    A process that works `alone` does not join the other tasks of its launcher.
    """
    set_environment()
    collect_garbage_less_often()
    if isinstance(sys.stdout, TextIOWrapper):  # a name may have letters that the locale lacks
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        ranks = join_job(alone=alone)
        listen_for_signals()
        ranks.check_same_command()
        check_memory_limit("nnpdf")
        work()
    except Stopped as stop:
        notice("Stopped. The same command goes on from here.")
        _end_job(128 + stop.signal)  # as a shell would
    except Exception as error:
        tell(explained := _explained(error))
        _end_job(exit_status(explained))


def exit_status(error: StageError) -> int:
    """Return 2 for bad input, and 1 for any other failure."""
    return 2 if isinstance(error, InputError) else 1


def _explained(error: Exception) -> StageError:
    if isinstance(error, StageError):
        return error
    if is_lack_of_memory(error):
        return StageError(out_of_memory())
    if isinstance(error, OSError):
        return StageError(f"{error.filename}: {error.strerror}." if error.filename else str(error))
    traceback.print_exc()
    return StageError(f"{type(error).__name__}: {error}")


def _end_job(status: int) -> NoReturn:
    world().abort(status)
    sys.exit(status)
