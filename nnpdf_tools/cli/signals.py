"""Turn SIGTERM and Ctrl-C into a request to stop."""

import os
import signal
import sys
from threading import Thread, Timer
from typing import Any

from nnpdf_tools.errors import Stopped
from nnpdf_tools.stop_requests import stop_requests


def listen_for_signals() -> None:
    """Install the handlers, except for a signal that this process was told to ignore."""
    for number in (signal.SIGTERM, signal.SIGINT):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _receive)
    # A process pool ends its workers with SIGTERM, so they need the default handler.
    os.register_at_fork(after_in_child=lambda: signal.signal(signal.SIGTERM, signal.SIG_DFL))
    sys.unraisablehook = _send_again
    # A handler runs only when compiled code returns, but each signal is written here at once.
    reading, writing = os.pipe()
    os.set_blocking(writing, False)
    signal.set_wakeup_fd(writing, warn_on_full_buffer=False)
    Thread(target=_watch, args=(reading,), daemon=True).start()


def stop_this_process() -> None:
    """Ask for a stop from any thread, as SIGTERM does."""
    os.kill(os.getpid(), signal.SIGTERM)


def _watch(pipe: int) -> None:
    while number := os.read(pipe, 1):
        if ord(number) in (signal.SIGTERM, signal.SIGINT):
            stop_requests.save_at_once()


def _receive(number: int, _frame: object) -> None:
    # A batch system and mpirun may both send SIGTERM, so only a second Ctrl-C stops at once.
    if number != signal.SIGTERM or not stop_requests.pending:
        stop_requests.request(Stopped(number))


def _send_again(lost: Any) -> None:
    """Send the signal again if Python dropped its Stopped exception.

    Python drops an exception that is raised in a finaliser, as may happen during an import.
    """
    if not isinstance(lost.exc_value, Stopped):
        sys.__unraisablehook__(lost)
        return
    stop_requests.forget()
    Timer(0.05, os.kill, (os.getpid(), lost.exc_value.signal)).start()
