"""Errors whose message is one line meant for the user."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """A file, table or setting that cannot be used. The message gives the cause and the remedy."""

    def __str__(self) -> str:
        """Return the message on one line."""
        # A heading or a file's name that is quoted in it can hold a line break.
        return " ".join(super().__str__().splitlines())


class PolicyError(RuntimeError):
    """A policy gave an illegal command. The message names the policy, the job and the time."""


def suggest(word: str, known: Iterable[str]) -> str:
    """Return the remedy for an unknown name: the nearest known one, or else the first few."""
    names = list(known)
    if close := get_close_matches(word.lower(), names, n=1):
        return f"did you mean {close[0]!r}?"
    if not names:
        return "there are none to choose from"
    return "choose from " + ", ".join(names[:24]) + (", ..." if len(names) > 24 else "")
