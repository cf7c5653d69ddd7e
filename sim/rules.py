"""The rules of a run that hold whatever the policy."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

MAX_ATTEMPTS = 100_000
"""No job gets more, so that every run ends."""


@dataclass(frozen=True, kw_only=True)
class Rules:
    overrun: Literal["kill", "run"]
    horizon: float | None
    stall: float
    max_walltime: float | None
    queue_max_walltime: Mapping[str, float] = field(default_factory=dict)
