"""Validated settings: the field types that users type, and one-line errors."""

import re
from collections.abc import Iterable, Mapping
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, WrapValidator

from sim.base.dates import is_date
from sim.base.errors import InputError, suggest
from sim.base.pairs import as_table
from sim.base.units import NO_LIMIT, parse_duration, parse_size

MAX_SECONDS = 8e9
"""About 250 years; beyond it a float cannot tell microseconds apart."""


def none_if_unlimited(value: object) -> object:
    """Return None for a word such as `unlimited`, and any other value as it is."""
    return None if str(value).strip().lower() in NO_LIMIT else value


def lower_case(value: object) -> object:
    """Return a typed name in lower case and with underscores, and any other value as it is."""
    return value.strip().lower().replace("-", "_") if isinstance(value, str) else value


def is_percentage(value: object) -> bool:
    """Return whether the value is text such as `5%`."""
    return isinstance(value, str) and re.fullmatch(r"\s*\d+\.?\d*\s*%", value) is not None


def job_count(value: object) -> int | None:
    """Return the number in text such as `1000jobs`, or None for any other value."""
    found = re.fullmatch(r"\s*(\d{1,12})\s*jobs?\s*", value.lower()) if isinstance(value, str) else None
    return None if found is None else int(found[1])


Duration = Annotated[float, Field(ge=0, le=MAX_SECONDS), BeforeValidator(parse_duration)]
Period = Annotated[float, Field(ge=1e-6, le=MAX_SECONDS), BeforeValidator(parse_duration)]
"""A duration above zero."""
TimeLimit = Annotated[Period | None, BeforeValidator(none_if_unlimited)]
CountLimit = Annotated[Annotated[int, Field(ge=0)] | None, BeforeValidator(none_if_unlimited)]
Size = Annotated[int, Field(ge=0), BeforeValidator(parse_size)]
Share = Annotated[float, BeforeValidator(lambda value: float(value[:-1]) / 100 if is_percentage(value) else value)]
"""A number, which may be typed as a percentage."""
OrJobs = WrapValidator(
    lambda value, validate: f"{count}jobs" if (count := job_count(value)) is not None else validate(value)
)
"""Lets a length of time be a number of jobs too, which stays text."""
OrDate = WrapValidator(lambda value, validate: str(value).strip() if is_date(value) else validate(value))
"""Lets a moment be a date too, which stays text until the workload's origin is known."""
AnyCase = BeforeValidator(lower_case)
Words = BeforeValidator(lambda value: value.replace("+", " ").split() if isinstance(value, str) else value)
"""Lets a list be typed as `a+b`."""


Names = Annotated[tuple[str, ...], Words]


class Options(BaseModel):
    """A frozen group of settings that raises `InputError`."""

    # A run uses few of the models, so each is built on first use.
    model_config = ConfigDict(
        frozen=True, extra="forbid", arbitrary_types_allowed=True, allow_inf_nan=False, defer_build=True
    )

    def __init__(self, /, **settings: Any) -> None:
        """Check the settings, and name the first that is wrong."""
        try:
            super().__init__(**settings)
        except TypeError as error:
            # Pydantic hands a nested table to its model as keywords.
            if "keywords must be strings" not in str(error):
                raise
            raise InputError("a table of options has a key that is not text; give each option its name") from None
        except ValidationError as error:
            names = [field.alias or name for name, field in type(self).model_fields.items()]
            raise InputError(first_fault(error, names)) from None


def merged(options: Mapping[str, Any] | Options, more: Mapping[str, Any] | Options) -> dict[str, Any]:
    """Return the options with `more` laid over them, also inside nested tables."""
    both = _as_given(options)
    for name, value in _as_given(more).items():
        if isinstance(value, Mapping) and name in both:
            both[name] = as_table(name, both[name])
        is_nested = isinstance(value, Mapping | Options) and isinstance(both.get(name), Mapping | Options)
        both[name] = merged(both[name], value) if is_nested else value
    return both


def _as_given(options: Mapping[str, Any] | Options) -> dict[str, Any]:
    if isinstance(options, Options):
        return {name: value for name, value in options if name in options.model_fields_set}
    return dict(options)


def first_fault(error: ValidationError, known: Iterable[str]) -> str:
    """Return pydantic's first complaint as one line with a remedy. `known` has the names of the options."""
    fault = error.errors()[0]
    where = ".".join(str(part) for part in fault["loc"] if isinstance(part, str) and "[" not in part)
    if fault["type"] == "extra_forbidden":
        return f"unknown option {where!r}; {suggest(where, known)}"
    if fault["type"] == "missing":
        return f"{where} is missing; give it a value"
    if fault["type"] == "value_error":
        what = str(fault["ctx"]["error"])
    else:
        what = f"{fault['input']!r} is not allowed; it{fault['msg'].removeprefix('Input')}"
        what = what if fault["msg"].startswith("Input") else f"{fault['input']!r} is not allowed; {fault['msg']}"
    return f"{where}: {what}" if where else what
