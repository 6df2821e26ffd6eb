"""Notices and progress, on the standard error of rank 0."""

import os
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

from nnpdf_tools.mpi import world

T = TypeVar("T")

_SECONDS_BETWEEN_LOG_LINES = 10


def notice(text: str) -> None:
    if world().rank == 0:
        print(text, file=sys.stderr, flush=True)


@contextmanager
def progress(title: str, total: int) -> Iterator[Callable[[float], None]]:
    """Yield a function that takes the amount done so far.

    A terminal gets a bar. A batch job's log, or the pipe behind mpirun, gets a bar as a plain
    line now and then.
    """
    if world().rank > 0 or not sys.stderr.isatty():
        yield _log_lines(title, total)
        return
    from rich import progress as bars
    from rich.console import Console

    columns = (*bars.Progress.get_default_columns()[:2], bars.MofNCompleteColumn())
    with bars.Progress(*columns, bars.TimeElapsedColumn(), console=Console(stderr=True)) as bar:
        task = bar.add_task(title, total=total)
        yield lambda done: bar.update(task, completed=done)


def track(title: str, items: Sequence[T]) -> Iterator[T]:
    """Yield the items, showing progress."""
    with progress(title, len(items)) as report:
        for done, item in enumerate(items, start=1):
            yield item
            report(done)


@contextmanager
def silenced() -> Iterator[None]:
    """Drop what compiled libraries write to standard error, such as banners and backtraces."""
    with open(os.devnull, "wb") as sink, os.fdopen(os.dup(2), "wb") as saved:  # noqa: PTH123
        os.dup2(sink.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(saved.fileno(), 2)


def _log_lines(title: str, total: int) -> Callable[[float], None]:
    start = printed_at = time.monotonic()
    complete = False

    def report(done: float) -> None:
        nonlocal printed_at, complete
        now = time.monotonic()
        if not complete and (done >= total or now - printed_at > _SECONDS_BETWEEN_LOG_LINES):
            printed_at, complete = now, done >= total
            bar = "#" * int(20 * done / total)
            notice(f"{title} [{bar:<20}] {int(done)}/{total} in {now - start:.0f} s")

    return report
