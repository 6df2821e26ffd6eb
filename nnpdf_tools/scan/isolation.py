"""Do work in a process of its own. TensorFlow frees compiled code only when a process ends."""

import traceback
from collections.abc import Callable
from multiprocessing import get_context, parent_process
from multiprocessing.connection import Connection
from typing import Any

from nnpdf_tools.errors import StageError


def isolated[T](function: Callable[..., T], *arguments: Any) -> T:
    """Call a function in a new process, and return its result.

    The process is forked from one that has imported TensorFlow, so it starts at once. It is not a
    rank of the job: it must not call `world()`, nor print notices.
    """
    context = get_context("forkserver")
    context.set_forkserver_preload(["nnpdf_tools.training.t0"])
    ours, theirs = context.Pipe(duplex=False)
    process = context.Process(target=_serve, args=(theirs, function, arguments), daemon=True)
    with ours:
        with theirs:
            process.start()
        try:
            result, error = ours.recv()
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


def leave_if_orphaned(*_: object) -> None:
    """End an isolated process whose job was killed. Call this now and then during the work."""
    if (parent := parent_process()) and not parent.is_alive():
        raise BrokenPipeError


def _serve(pipe: Connection, function: Callable[..., Any], arguments: tuple[Any, ...]) -> None:
    try:
        pipe.send((function(*arguments), None))
    except (StageError, MemoryError) as error:
        pipe.send((None, error))
    except (KeyboardInterrupt, BrokenPipeError):
        pass
    except Exception:
        pipe.send((None, RuntimeError(traceback.format_exc())))
