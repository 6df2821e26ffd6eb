"""SIGTERM and Ctrl-C: they end the program at once, unless it has work to save first."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Timer
from time import monotonic
from typing import Any

from nnpdf_tools.errors import Stopped

_GRACE_SECONDS = 55  # the job scripts ask for a minute


class _Requests:
    def __init__(self) -> None:
        self._is_postponed = False
        self._first: tuple[Stopped, float] | None = None

    def listen(self) -> None:
        for number in (signal.SIGTERM, signal.SIGINT):
            if signal.getsignal(number) != signal.SIG_IGN:
                signal.signal(number, self._receive)
        # A pool of workers ends them with SIGTERM.
        os.register_at_fork(after_in_child=lambda: signal.signal(signal.SIGTERM, signal.SIG_DFL))
        sys.unraisablehook = self._send_again

    def _send_again(self, lost: Any) -> None:
        """Python drops an exception that it meets in a finaliser, as it may during an import."""
        if not isinstance(lost.exc_value, Stopped):
            sys.__unraisablehook__(lost)
            return
        self._first = None
        Timer(0.05, os.kill, (os.getpid(), lost.exc_value.signal)).start()

    def _receive(self, number: int, _frame: object) -> None:
        # A batch system and mpirun may both send SIGTERM, but a second Ctrl-C means it.
        if self._first and number == signal.SIGTERM:
            return
        is_repeated, self._first = bool(self._first), (Stopped(number), monotonic())
        if is_repeated or not self._is_postponed:
            raise self._first[0]

    @contextmanager
    def postponed(self) -> Iterator[None]:
        """Stop only at the end of the block, which must look at `pending` now and then."""
        self._is_postponed = True
        try:
            yield
        finally:
            self._is_postponed = False
        if self._first:
            raise self._first[0]

    @property
    def pending(self) -> bool:
        return self._first is not None

    def stop_if_overdue(self) -> None:
        """For a rank that has saved its work, and waits for others that may not have been told."""
        if self._first and monotonic() - self._first[1] > _GRACE_SECONDS:
            raise self._first[0]


stop_requests = _Requests()
