"""Requests to stop. One ends a stage at once, unless the stage has work to save first."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from time import monotonic

from nnpdf_tools.errors import StageError, Stopped

_GRACE_SECONDS = 55  # the job scripts ask for a minute


class StopRequests:
    """Passes a request to stop from the signal handler to the trainer."""

    def __init__(self) -> None:
        self._is_postponed = False
        self._first: tuple[Stopped, float] | None = None
        self._save: Callable[[], None] | None = None

    def request(self, stop: Stopped) -> None:
        """Raise `stop` now, or at the end of `postponed`. A second request does not wait."""
        is_repeated, self._first = self.pending, (stop, monotonic())
        if is_repeated or not self._is_postponed:
            raise stop

    def forget(self) -> None:
        """Withdraw the request."""
        self._first = None

    @contextmanager
    def postponed(self) -> Iterator[None]:
        """Delay any stop until the end of the block, which must check `pending` now and then."""
        self._is_postponed = True
        try:
            yield
        finally:
            self._is_postponed = False
        if self._first:
            raise self._first[0]

    @contextmanager
    def saving_with(self, save: Callable[[], None]) -> Iterator[None]:
        """Have another thread call `save` as soon as a signal comes during the block.

        Open MPI's mpirun kills a rank one second after SIGTERM, and a round of training, or its
        compilation, may take far longer.
        """
        self._save = save
        try:
            yield
        finally:
            self._save = None

    def save_at_once(self) -> None:
        """Save what can be saved without waiting for the main thread."""
        if save := self._save:
            with suppress(StageError, OSError):  # the main thread saves next, and reports it
                save()

    @property
    def pending(self) -> bool:
        """Whether a request is waiting."""
        return self._first is not None

    def stop_if_overdue(self) -> None:
        """Stop a rank that has saved its work, if the others have kept it waiting too long."""
        if self._first and monotonic() - self._first[1] > _GRACE_SECONDS:
            raise self._first[0]


stop_requests = StopRequests()
