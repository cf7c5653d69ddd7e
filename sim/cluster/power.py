"""What nodes draw, and when they sleep, as the user gives it."""

import re
from collections.abc import Callable
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, model_serializer

from sim.base.options import Duration, Options, none_if_unlimited
from sim.base.units import parse_watts

MAX_WATTS = 1e15

Watts = Annotated[float, Field(ge=0, le=MAX_WATTS), BeforeValidator(parse_watts)]
_OrNone = BeforeValidator(none_if_unlimited)

NODE_WATTS = ("idle", "busy", "off", "shutdown_power", "boot_power")
NODE_TIMES = ("sleep_after", "shutdown", "boot")
"""With `NODE_WATTS`, these are the fields that a node can have for itself."""


class Power(Options):
    """The draw of the nodes, in watts, and their sleep, in seconds.

    A node that is on draws from `idle` to `busy`, in step with its running cores. After `sleep_after` of idleness it
    takes `shutdown` to go off, where it draws `off`, and `boot` to come back. Meanwhile it draws `shutdown_power`, by
    default as when idle, and `boot_power`, by default as when busy. `pue` multiplies the draw of the whole cluster,
    and no job starts that would take the product over `cap`. As a `Node`'s own `power`, it overrides what it names.
    """

    idle: Watts | None = None
    busy: Watts | None = None
    off: Watts = 0.0
    sleep_after: Annotated[Duration | None, _OrNone] = None
    shutdown: Duration = 0.0
    boot: Duration = 0.0
    shutdown_power: Watts | None = None
    boot_power: Watts | None = None
    pue: Annotated[float, Field(ge=1, le=1000)] = 1.0
    cap: Annotated[Watts | None, _OrNone] = None

    def __init__(self, /, *values: Any, **settings: Any) -> None:
        """Check the settings, which may also be given in their order, as in `Power(100, 300)`."""
        names = list(type(self).model_fields)
        if len(values) > len(names):
            raise TypeError(f"Power takes at most {len(names)} values")
        spelled = {re.sub(r"[\s-]", "_", name.strip().lower()): value for name, value in settings.items()}
        super().__init__(**dict(zip(names, values, strict=False)), **spelled)

    @model_serializer(mode="wrap")
    def _only_given(self, serialize: Callable[["Power"], dict[str, Any]]) -> dict[str, Any]:
        """A field that was given overrides a site's, even at its default, so the others are left out."""
        return {name: value for name, value in serialize(self).items() if name in self.model_fields_set}

    def _given(self) -> dict[str, Any]:
        return {name: value for name, value in self if name in self.model_fields_set}
