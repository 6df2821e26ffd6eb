"""Errors that reach the user as one message, with no traceback."""

from collections.abc import Callable, Iterable, Sequence
from difflib import get_close_matches
from typing import Any


class StageError(Exception):
    """A stage could not do its job."""


class InputError(StageError):
    """A card, an option or a file is wrong. The message says which, and how to fix it."""


class FailedWithResult(StageError):
    """A stage has ended, but badly, as when every replica fails. `result` has the details."""

    def __init__(self, message: str, result: dict[str, Any] | None = None) -> None:
        super().__init__(message)
        self.result = result or {}


class Stopped(BaseException):
    """A signal asked the program to stop."""

    def __init__(self, signal: int) -> None:
        self.signal = signal


class ErrorCollector:
    """Collects input errors, so that the user sees them all in one message."""

    def __init__(self) -> None:
        self.problems: list[str] = []

    def attempt[T](self, look_up: Callable[..., T], *arguments: object) -> T | None:
        """Return `look_up(*arguments)`. If it raises an InputError, record that and return None."""
        try:
            return look_up(*arguments)
        except InputError as error:
            self.problems.append(str(error))
            return None

    def raise_if_any(self, headline: str) -> None:
        """Raise one InputError that lists the recorded problems, if there are any."""
        if self.problems:
            raise InputError("\n  - ".join([f"{headline}:", *dict.fromkeys(self.problems)]))


def suggestion(name: str, known: Iterable[str]) -> str:
    """Return " Did you mean ...?" with the known name that is closest, or nothing."""
    by_lower_case = {candidate.lower(): candidate for candidate in known}
    close = get_close_matches(name.lower(), by_lower_case, n=1, cutoff=0.7)
    return f" Did you mean {by_lower_case[close[0]]}?" if close else ""


def check_choice(name: str, given: object, choices: Sequence[str]) -> None:
    """Refuse an argument that is none of its choices."""
    if given not in choices:
        raise InputError(f"{name} is {given!r}, but must be {' or '.join(map(repr, choices))}.")
