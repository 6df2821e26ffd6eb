"""Do work in a process of its own. TensorFlow frees compiled code only when a process ends."""

import os
import tempfile
import traceback
from collections.abc import Callable
from multiprocessing import forkserver, get_context
from multiprocessing.connection import Connection
from typing import Any

from nnpdf_tools.errors import StageError

# A socket's path has at most 103 bytes on some systems, and multiprocessing adds 32 to TMPDIR.
_LONGEST_TMPDIR = 70

_to_the_job: Connection | None = None  # set in an isolated process


def isolated[T](
    function: Callable[..., T], *arguments: Any, report: Callable[[int], None] = lambda _: None
) -> T:
    """Call a function in a new process, and return its result.

    The process is forked from one that has imported TensorFlow, so it starts at once. It is not a
    rank of the job: it must not call `world()`, nor print notices. The epochs that it gives to
    `report_epoch` are passed to `report`.
    """
    context = get_context("forkserver")
    _start_server()
    ours, theirs = context.Pipe(duplex=False)
    process = context.Process(target=_serve, args=(theirs, function, arguments), daemon=True)
    with ours:
        with theirs:
            process.start()
        try:
            while isinstance(message := ours.recv(), int):
                report(message)
            result, error = message
        except EOFError:
            process.join()
            raise StageError(
                f"A training process ended with status {process.exitcode}. If memory ran out, "
                "lower --stack-width."
            ) from None
    process.join()
    if error:
        raise error
    return result


def report_epoch(epoch: int) -> None:
    """Tell the job how far an isolated process has come. This ends one whose job was killed."""
    if _to_the_job:
        _to_the_job.send(int(epoch))


def _start_server() -> None:
    """Start the process that forks the others, with its socket in /tmp if TMPDIR is too long."""
    forkserver.set_forkserver_preload(["nnpdf_tools.training.t0"])
    usual = tempfile.gettempdir()
    tempfile.tempdir = usual if len(os.fsencode(usual)) <= _LONGEST_TMPDIR else "/tmp"
    try:
        forkserver.ensure_running()
    finally:
        tempfile.tempdir = usual


def _serve(pipe: Connection, function: Callable[..., Any], arguments: tuple[Any, ...]) -> None:
    global _to_the_job
    _to_the_job = pipe
    try:
        pipe.send((function(*arguments), None))
    except (StageError, MemoryError) as error:
        pipe.send((None, error))
    except (KeyboardInterrupt, BrokenPipeError):
        pass
    except Exception:
        pipe.send((None, RuntimeError(traceback.format_exc())))
