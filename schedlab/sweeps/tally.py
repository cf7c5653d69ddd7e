"""Collects the outcomes of a sweep's runs, and gives each kind of warning once."""

import re
from dataclasses import dataclass
from sys import intern
from typing import Any

from schedlab.sweeps.labels import describe
from schedlab.sweeps.plan import Run
from schedlab.sweeps.workers.tasks import Outcome

_FIGURES = re.compile(r"(?<!\S)\d[\d,.]*|; the first is.*")


@dataclass(slots=True)
class _WarningGroup:
    """Counts the warnings that differ only in their figures."""

    first: tuple[int, str]
    """The position and the text of the first in the study's order."""
    runs: int = 0
    are_equal: bool = True


class Tally:
    """Takes outcomes in any order, and gives the same rows and warnings for every order."""

    def __init__(self, runs: dict[str, Run]) -> None:
        """Start with no outcome for these runs, which are given by key in the study's order."""
        self.rows: dict[str, dict[str, Any] | str] = {}
        """Each run's summary, or why there is none."""
        self._runs = list(runs.values())
        self._positions = {key: at for at, key in enumerate(runs)}
        self._groups: dict[str, _WarningGroup] = {}

    def add(self, key: str, outcome: Outcome) -> None:
        """Record the outcome of the run with this key."""
        if outcome.error is not None:
            self.rows[key] = " ".join(outcome.error.splitlines())[:1000]
            return
        self.rows[key] = {intern(name): value for name, value in outcome.summary.items()}
        first_by_pattern = {_FIGURES.sub("", text): text for text in reversed(outcome.warnings)}
        for pattern, text in first_by_pattern.items():
            occurrence = (self._positions[key], text)
            group = self._groups.setdefault(pattern, _WarningGroup(occurrence))
            group.runs += 1
            group.are_equal &= text == group.first[1]
            group.first = min(group.first, occurrence)

    def warnings(self) -> list[str]:
        """Return a line for each kind of warning, which names a run as an example unless all runs have it alike."""
        lines = []
        for group in sorted(self._groups.values(), key=lambda group: group.first):
            position, text = group.first
            if group.are_equal and group.runs == len(self._runs):
                lines.append(text)
                continue
            point, seed = self._runs[position]
            example = describe(point.labels | {"seed": seed})
            lines.append(f"in {group.runs:,} of {len(self._runs):,} runs, such as {example}: {text}")
        return lines
