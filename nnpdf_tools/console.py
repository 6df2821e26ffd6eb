"""Notices and progress, on the standard error of rank 0."""

import os
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache

from nnpdf_tools.mpi import world

_FEWEST_SECONDS_BETWEEN_LINES, _MOST_SECONDS_BETWEEN_LINES = 10, 300


def notice(text: str, *, any_rank: bool = False) -> None:
    """Print a message on standard error: from rank 0 only, unless `any_rank` is set."""
    if any_rank or world().rank == 0:
        print(f"{text}\n", end="", file=sys.stderr, flush=True)  # one write, as ranks share a log


@cache
def note_once(text: str) -> None:
    """Print a note, unless this process has printed the same one before."""
    notice(f"Note: {text}")


@contextmanager
def progress(title: str, total: int) -> Iterator[Callable[..., None]]:
    """Show a progress bar, and yield the function that updates it.

    That function takes the amount done so far and, optionally, a remark and an estimate of that
    amount which also counts unfinished work. A terminal gets a live bar. A batch job's log, or the
    pipe behind mpirun, gets a plain line now and then, with the time left.
    """
    if world().rank > 0 or not sys.stderr.isatty():
        yield _log_lines(title, total)
        return
    from rich import progress as bars
    from rich.console import Console

    columns = (bars.BarColumn(), bars.MofNCompleteColumn(), bars.TimeElapsedColumn())
    with bars.Progress(title, *columns, "{task.description}", console=Console(stderr=True)) as bar:
        task = bar.add_task("", total=total)
        yield lambda done, remark="", _=0: bar.update(task, completed=done, description=remark)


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


def duration(seconds: float) -> str:
    """Return a time in the unit that suits it, such as "40 s", "12 min" or "2.5 h"."""
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"


def _log_lines(title: str, total: int) -> Callable[..., None]:
    start = printed_at = time.monotonic()
    complete = False
    # The pace is taken from the first progress on, which leaves out compiling and resumed work.
    first: tuple[float, float] | None = None

    def report(done: float, remark: str = "", estimate: float = 0) -> None:
        nonlocal printed_at, complete, first
        now, reached = time.monotonic(), max(done, estimate)
        first = first or ((now, reached) if reached else None)
        pause = min(
            max(_FEWEST_SECONDS_BETWEEN_LINES, (now - start) / 5), _MOST_SECONDS_BETWEEN_LINES
        )
        if complete or (done < total and now - printed_at <= pause):
            return
        printed_at, complete = now, done >= total
        bar = "#" * int(20 * reached / total)
        line = f"{title} [{bar:<20}] {int(done)}/{total} in {duration(now - start)}"
        if first and first[1] < reached < total:
            pace = (now - first[0]) / (reached - first[1])
            line += f", about {duration(pace * (total - reached))} left"
        notice(f"{line} {remark}".strip())

    return report
