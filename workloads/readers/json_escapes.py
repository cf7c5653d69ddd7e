"""Refuses JSON whose escapes spell half of a character, which Python parses and no table can hold."""

import re

from sim.base.errors import InputError

# The second half has two backslashes where JSON is quoted inside JSON, as in Batsim's `extra_data`.
_PAIR_OR_HALF = re.compile(r"\\ud[89ab][0-9a-f]{2}\\\\?ud[c-f][0-9a-f]{2}|(\\ud[89a-f][0-9a-f]{2})", re.IGNORECASE)


def check_escapes(text: str, source: str) -> None:
    """Refuse the first escape of a surrogate that has no partner."""
    for found in _PAIR_OR_HALF.finditer(text) if "\\" in text else ():
        if found[1]:
            line = text.count("\n", 0, found.start()) + 1
            raise InputError(f"{source}, line {line}: {found[1]} is only half of a character; remove it")
