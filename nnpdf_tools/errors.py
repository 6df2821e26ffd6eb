"""Errors that reach the user as one message and an exit status, with no traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class StageError(Exception):
    """A stage could not do its job."""

    exit_status = 1


class InputError(StageError):
    """A card, an option or a file is wrong. The message names it, and the cure."""

    exit_status = 2


def suggestion(name: str, known: Iterable[str]) -> str:
    """Return " Did you mean ...?" with the known name that is closest, or nothing."""
    by_lower_case = {candidate.lower(): candidate for candidate in known}
    close = get_close_matches(name.lower(), by_lower_case, n=1, cutoff=0.7)
    return f" Did you mean {by_lower_case[close[0]]}?" if close else ""
