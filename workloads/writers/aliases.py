"""Gives names their aliases, and finds people's names inside other text."""

import re
from collections.abc import Iterable
from typing import Any

import pandas as pd

_SHORTEST_PART = 4
"""A shorter name, or a number, counts only as a whole word, since it is part of too many others by chance."""
_LONGEST_PART = 32
_WORD = re.compile(r"[^\W\d_]+|\d+")
_WORD_WITH_DIGITS = re.compile(r"[^\W_]+")


class People:
    """Holds the names of a log's users, groups and accounts."""

    def __init__(self, names: Iterable[str]) -> None:
        """Keep the names, in any letter case. A number under 100 tells too little to be looked for."""
        self.names = {name.lower() for name in names if not re.fullmatch(r"\d\d?", name)}
        self._parts = {
            name[:_LONGEST_PART] for name in self.names if len(name) >= _SHORTEST_PART and not name.isdigit()
        }
        self._lengths = {len(name) for name in self._parts}

    def are_in(self, text: str) -> bool:
        """Return whether the text holds one of the names."""
        text = text.lower()
        if not self.names.isdisjoint([text, *_WORD.findall(text), *_WORD_WITH_DIGITS.findall(text)]):
            return True
        pieces = (text[at : at + length] for length in self._lengths for at in range(len(text) - length + 1))
        return not self._parts.isdisjoint(pieces)


class Aliases:
    """Numbers the names of each kind in the order in which they are met, which tells nothing about them."""

    def __init__(self, people: People, taken: Iterable[str]) -> None:
        """Start with no alias. None will hold a name of the `people`, or be one of the texts that are `taken`."""
        self._people = people
        parts = (text.lower().rpartition("_") for text in taken)
        self._taken_stems = {stem for stem, _, number in parts if number.isdigit()}
        self._stems: dict[str, str] = {}
        self._given: dict[str, dict[str, str]] = {}

    def of(self, kind: str, name: str) -> str:
        """Return the alias, such as `user_3`, which is the same whenever it is asked for."""
        given = self._given.setdefault(kind, {})
        if name not in given:
            given[name] = f"{self._stem(kind)}_{len(given) + 1}"
        return given[name]

    def _stem(self, kind: str) -> str:
        if kind not in self._stems:
            stem, other = "_".join(_WORD.findall(kind.lower()))[:30] or "text", ""
            while stem in self._taken_stems or self._people.are_in(stem):
                other = _next_letters(other)
                stem = other
            self._stems[kind] = stem
        return self._stems[kind]

    def key(self) -> pd.DataFrame:
        """Return the `kind`, `name` and `alias` of everything that was replaced."""
        rows: list[Any] = [(kind, *pair) for kind, given in self._given.items() for pair in given.items()]
        return pd.DataFrame(rows, columns=["kind", "name", "alias"], dtype="string")


def _next_letters(letters: str) -> str:
    """Return the next of a, b, ..., z, aa, ab and so on."""
    if not letters:
        return "a"
    if letters[-1] == "z":
        return _next_letters(letters[:-1]) + "a"
    return letters[:-1] + chr(ord(letters[-1]) + 1)
