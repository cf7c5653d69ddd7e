"""What goes to a worker, and what comes back."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple


class Task(NamedTuple):
    """Asks a worker for one run or, with `only_check`, only to set it up."""

    settings: dict[str, Any]
    inputs: dict[str, str]
    seed: int
    keep: tuple[str, ...]
    time_limit: float | None
    code_hash: str
    """The hash of the code that must run it."""
    only_check: bool = False
    covered: frozenset[str] | None = None
    """The digests of the files that its key covers; None if the policy has no code of the user's."""


class Outcome(NamedTuple):
    """Holds a run's summary, warnings and kept tables, or the `error` that ended it."""

    summary: Mapping[str, Any] = {}
    warnings: Sequence[str] = ()
    tables: Mapping[str, bytes] = {}
    """The kept tables, as Parquet."""
    error: str | None = None
    is_bad_input: bool = False
    has_died: bool = False
    is_reusable: bool = True
    """False if the run loaded code that its key does not cover."""
