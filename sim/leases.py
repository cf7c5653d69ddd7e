"""Leases, whose expiries are worked out by arithmetic and not by an event per renewal."""

from collections.abc import Iterable
from math import ceil
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from sim.agenda import show, snap
from sim.options import AnyCase, Options, Period, Words

Holder = Literal["node", "attempt", "client"]


class Leases(Options):
    """Renewed every `renew` seconds; lapses `expire` seconds after the last renewal.

    With `sweep`, a lapse is noticed only at the next multiple of that period. `on` says who holds one:
    each node, each attempt on each of its nodes, or each job's client.
    """

    renew: Period
    expire: Period
    sweep: Period | None = None
    on: Annotated[tuple[Annotated[Holder, AnyCase], ...], Words, Field(min_length=1)] = ("node", "client")

    @model_validator(mode="after")
    def _outlasts_a_renewal(self) -> Self:
        if self.expire <= self.renew:
            raise ValueError(
                f"expire ({show(self.expire)} s) is no longer than renew ({show(self.renew)} s), "
                "so every lease would lapse; raise expire"
            )
        return self


def held_by(leases: Iterable[Leases], holder: Holder) -> list[Leases]:
    return [lease for lease in leases if holder in lease.on]


def noticed_at(leases: Iterable[Leases], origin: float, heard: float, silent: float) -> float:
    """When the first of these leases is found to have lapsed; at once if there are none.

    Renewals fall at `origin` and every interval after it, and once more at `heard`. None is sent from
    `silent` on.
    """

    def lapse(lease: Leases) -> float:
        renewals = max(_steps(silent - origin, lease.renew) - 1, 0)
        expiry = max(origin + renewals * lease.renew, heard) + lease.expire
        return snap(expiry if lease.sweep is None else _steps(expiry, lease.sweep) * lease.sweep)

    return min(map(lapse, leases), default=silent)


def _steps(length: float, step: float) -> int:
    """How many steps reach `length`. Half a tick is taken off, so that float error adds none."""
    return ceil((length - 5e-7) / step)
