"""Holds what a reader is given."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from sim.base.errors import InputError

Columns = Mapping[str, str] | Sequence[str] | None


class InputFile(NamedTuple):
    """Holds a workload's path and text, and what the user said of its columns."""

    path: Path
    texts: list[str]
    """The text of each file. A folder has several, and a binary format has none."""
    columns: Columns
    names: Sequence[str] = ()
    """For a folder, the name of each file."""
    keeps_open_jobs: bool = False
    """Whether the jobs that were running or waiting are wanted too, from the formats that have them."""

    @property
    def source(self) -> str:
        """The path as messages show it."""
        return str(self.path)

    @property
    def text(self) -> str:
        """The text of the first or only file."""
        return self.texts[0] if self.texts else ""

    @property
    def opening(self) -> str:
        """The start of the text, which is enough to recognise a format."""
        return self.text[:100_000]

    @property
    def lists_fields(self) -> bool:
        """Whether `columns` is a list of fields, and not a mapping."""
        return bool(self.columns) and not isinstance(self.columns, Mapping)

    def mapping(self) -> Mapping[str, str] | None:
        """Return `columns` for a reader that takes a mapping, and refuse a list."""
        if not self.columns:
            return None
        if not isinstance(self.columns, Mapping):
            raise InputError(f"{self.path}: only sacct's fields are given as a list; write columns as ours=theirs")
        return self.columns
