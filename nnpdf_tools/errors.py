"""Errors that reach the user as one message, with no traceback."""

import re
import shlex
from collections.abc import Callable, Iterable, Sequence
from difflib import get_close_matches
from typing import Any


class StageError(Exception):
    """A stage could not do its job."""


class InputError(StageError):
    """A card, an option or a file is wrong. The message says which, and how to fix it."""


class NotInstalled(InputError):
    """An input is missing that a server may have. `kind` and `name` are for `nnpdf get`."""

    def __init__(self, message: str, kind: str = "", name: str = "") -> None:
        super().__init__(message)
        self.kind, self.name = kind, name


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
        self.not_installed: list[NotInstalled] = []

    def attempt[T](self, look_up: Callable[..., T], *arguments: object) -> T | None:
        """Return `look_up(*arguments)`. If it raises an InputError, record that and return None."""
        try:
            return look_up(*arguments)
        except InputError as error:
            self.problems.append(str(error))
            self.not_installed += [error] if isinstance(error, NotInstalled) else []
            return None

    def raise_if_any(self, headline: str, card: object = None) -> None:
        """Raise one InputError that lists the recorded problems, if there are any.

        If they are those of a card's file, it ends with the command that fetches what it lacks.
        """
        if self.problems:
            cure = f"\n{how_to_fetch(card)}" if card and self.not_installed else ""
            raise InputError("\n  - ".join([f"{headline}:", *dict.fromkeys(self.problems)]) + cure)


def is_plain_name(name: str) -> bool:
    """Tell whether a server could have an input of this name, which a path is not."""
    return bool(re.fullmatch(r"[A-Za-z0-9][\w.+-]{0,199}", name, re.ASCII))


def missing_input(kind: str, name: str, problem: str, cure: str) -> InputError:
    """Return the error for an input that was not found. `cure` is what to do but for a download."""
    if not is_plain_name(name):
        return InputError(f"{problem} {cure}")
    cure = cure[0].lower() + cure[1:]
    return NotInstalled(f"{problem} Run `nnpdf get {kind} {name}`, or {cure}", kind, name)


def how_to_fetch(card: object) -> str:
    """Return the sentence that gives the command for all that a card's file lacks."""
    return f"`nnpdf get {shlex.quote(str(card))}` fetches all that the card lacks."


def suggestion(name: str, known: Iterable[str]) -> str:
    """Return " Did you mean ...?" with the known name that is closest, or nothing."""
    by_lower_case = {candidate.lower(): candidate for candidate in known}
    close = get_close_matches(name.lower(), by_lower_case, n=1, cutoff=0.7)
    return f" Did you mean {by_lower_case[close[0]]}?" if close else ""


def check_choice(name: str, given: object, choices: Sequence[str]) -> None:
    """Refuse an argument that is none of its choices."""
    if given not in choices:
        raise InputError(f"{name} is {given!r}, but must be {' or '.join(map(repr, choices))}.")
