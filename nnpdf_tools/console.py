"""Notices and progress, on the standard error of rank 0."""

import os
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache

from nnpdf_tools.mpi import world

_SECONDS_BETWEEN_LOG_LINES = 10


def notice(text: str, *, any_rank: bool = False) -> None:
    """Print a message on standard error: from rank 0 only, unless `any_rank` is set."""
    if any_rank or world().rank == 0:
        print(text, file=sys.stderr, flush=True)


@cache
def note_once(text: str) -> None:
    """Print a note, unless this process has printed the same one before."""
    notice(f"Note: {text}")


@contextmanager
def progress(title: str, total: int) -> Iterator[Callable[..., None]]:
    """Show a progress bar, and yield the function that updates it.

    That function takes the amount done so far and, optionally, a remark. A terminal gets a live
    bar. A batch job's log, or the pipe behind mpirun, gets a plain line now and then.
    """
    if world().rank > 0 or not sys.stderr.isatty():
        yield _log_lines(title, total)
        return
    from rich import progress as bars
    from rich.console import Console

    columns = (bars.BarColumn(), bars.MofNCompleteColumn(), bars.TimeElapsedColumn())
    with bars.Progress(title, *columns, "{task.description}", console=Console(stderr=True)) as bar:
        task = bar.add_task("", total=total)
        yield lambda done, remark="": bar.update(task, completed=done, description=remark)


def track[T](title: str, items: Sequence[T]) -> Iterator[T]:
    """Yield the items, showing progress."""
    with progress(title, len(items)) as report:
        for done, item in enumerate(items, start=1):
            yield item
            report(done)


@contextmanager
def silenced() -> Iterator[None]:
    """Drop what compiled libraries print, such as banners and backtraces."""
    saved = {stream: os.dup(stream) for stream in (1, 2)}
    try:
        with open(os.devnull, "wb") as sink:  # noqa: PTH123
            for stream in saved:
                os.dup2(sink.fileno(), stream)
        yield
    finally:
        for stream, copy in saved.items():
            os.dup2(copy, stream)
            os.close(copy)


def _log_lines(title: str, total: int) -> Callable[..., None]:
    start = printed_at = time.monotonic()
    complete = False

    def report(done: float, remark: str = "") -> None:
        nonlocal printed_at, complete
        now = time.monotonic()
        pause = max(_SECONDS_BETWEEN_LOG_LINES, (now - start) / 5)
        if not complete and (done >= total or now - printed_at > pause):
            printed_at, complete = now, done >= total
            bar = "#" * int(20 * done / total)
            notice(
                f"{title} [{bar:<20}] {int(done)}/{total} in {now - start:.0f} s {remark}".strip()
            )

    return report
