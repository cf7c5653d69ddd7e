"""Collects what the user should know about a site's files, so that each kind of remark takes one line."""

from collections.abc import Iterable
from dataclasses import dataclass, field

_MOST_WARNINGS = 20
_MOST_NAMES = 5


@dataclass
class Remarks:
    """Holds the warnings, and the names of the settings that are not modelled."""

    warnings: list[str] = field(default_factory=list)
    of_machine: list[str] = field(default_factory=list)
    """Settings that are not modelled, and would matter under every policy."""
    of_scheduler: list[str] = field(default_factory=list)
    """Settings that are not modelled, and would matter only under `slurm`."""
    only_in_slurm: list[str] = field(default_factory=list)
    """The limits that `slurm` applies, and other policies do not."""

    def findings(self, source: str) -> list[str]:
        """Return the warnings for a run under any policy."""
        warnings = list(dict.fromkeys(self.warnings))
        findings = warnings[:_MOST_WARNINGS]
        if len(warnings) > _MOST_WARNINGS:
            findings.append(f"{source}: {len(warnings) - _MOST_WARNINGS:,} more warnings are not shown")
        if self.of_machine:
            findings.append(f"{source} has settings that no policy models: {', '.join(dict.fromkeys(self.of_machine))}")
        return findings


def some_of(names: Iterable[str]) -> str:
    """Return the first few distinct names, and the number of the others."""
    distinct = list(dict.fromkeys(names))
    shown = ", ".join(name[:80] for name in distinct[:_MOST_NAMES])
    return f"{shown} and {len(distinct) - _MOST_NAMES:,} more" if len(distinct) > _MOST_NAMES else shown
