"""A study: the settings that stay fixed, those that vary, and the seeds."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice, product
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import BeforeValidator, Field

from schedlab.sweeps.dotted_names import merge_parts
from schedlab.sweeps.labels import BASE, CASE, LABEL, describe, label_for
from sim.base.errors import InputError
from sim.base.options import Names, Options, TimeLimit

MAX_RUNS = 200_000


class Value(NamedTuple):
    """Pairs a value of a setting that varies with its label."""

    label: Any
    """What the table shows: a number or text."""
    value: Any


class Point(NamedTuple):
    """Holds all that a run is set to, except for its seed."""

    labels: dict[str, Any]
    settings: dict[str, Any]


def _labels_of(case: dict[str, Value]) -> dict[str, Any]:
    return {CASE: case[LABEL].label} if LABEL in case else {name: each.label for name, each in case.items()}


def _case_in_words(case: dict[str, Value]) -> str:
    settings = describe({name: each.label for name, each in case.items() if name != LABEL})
    label = case[LABEL].label if LABEL in case else settings or BASE
    return f"{label} ({settings})" if settings not in ("", label) else label


def bounded_list(values: Iterable[Any]) -> list[Any]:
    """Return the values as a list, cut just past `MAX_RUNS`, so that an endless one is refused and not read."""
    if not np.iterable(values):
        raise InputError(f"{values!r} is not a list; put it in brackets")
    return list(islice(values, MAX_RUNS + 1))


def _seeds(value: Any) -> Any:
    return bounded_list(value) if isinstance(value, Iterable) and not isinstance(value, str) else value


class StudyOptions(Options):
    """What a study has beside the settings of a run."""

    seeds: Annotated[
        Annotated[int, Field(ge=1)] | Annotated[list[Annotated[int, Field(ge=0)]], Field(min_length=1)],
        BeforeValidator(_seeds),
    ] = 1
    keep: Names = ()
    time_limit: TimeLimit = None
    against: str | None = None
    check: dict[str, Any] = Field(default_factory=dict)


@dataclass(frozen=True)
class Study:
    """Says which runs to make: each case, with each combination of the grid, for each seed."""

    fixed: dict[str, Any]
    grid: dict[str, list[Value]]
    cases: list[dict[str, Value]]
    seeds: list[int]
    options: StudyOptions
    source: str
    """What errors open with: the file, if there is one."""
    warnings: list[str]
    """The warnings about what was given twice, or has no effect."""

    @property
    def axes(self) -> list[str]:
        """Return the names of the settings that vary, with those of the cases, or the one axis `case`, first."""
        return list(dict.fromkeys([*(name for case in self.cases for name in _labels_of(case)), *self.grid]))

    def points(self) -> Iterator[Point]:
        """Yield each case with every combination of the grid, whose last axis changes fastest."""
        for case, *values in product(self.cases, *self.grid.values()):
            chosen: dict[str, Value] = case | dict(zip(self.grid, values, strict=True))
            labels = _labels_of(case) | {name: chosen[name].label for name in self.grid}
            chosen.pop(LABEL, None)
            try:
                yield Point(labels, merge_parts(self.fixed | {name: each.value for name, each in chosen.items()}))
            except InputError as error:
                raise self.error_at(labels, error) from None

    def in_words(self) -> dict[str, str]:
        """Return each setting's values as text, for a report."""
        values = {name: [label_for(name, value)] for name, value in self.fixed.items()}
        values |= {name: [each.label for each in listed] for name, listed in self.grid.items()}
        if self.cases != [{}]:
            values["cases"] = list(map(_case_in_words, self.cases))
        return {name: "; ".join(map(str, listed)) for name, listed in (values | {"seeds": self.seeds}).items()}

    def error_at(self, labels: Mapping[str, Any], error: object) -> InputError:
        """Return an error that names the study's file and the point with these labels."""
        point = f"at {describe(labels)}: " if labels else ""
        options = [name.removeprefix("policy.") for name in self.grid if name.startswith("policy.")]
        if any(f"unknown option {option!r}" in str(error) for option in options):
            error = f"{error}; to vary it for one policy alone, give that a case with a grid of its own"
        return InputError(f"{self.source}{point}{error}")
