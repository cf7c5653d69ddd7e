"""Leases, whose expiries are worked out by arithmetic and not by an event per renewal."""

from collections.abc import Iterable
from math import ceil, inf
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from sim.base.options import AnyCase, Options, Period, Words
from sim.base.units import format_time
from sim.kernel.ticks import snap

Holder = Literal["node", "attempt", "client"]


class Leases(Options):
    """Renewed every `renew` seconds; lapses `expire` seconds after the last renewal.

    With `sweep`, a lapse is noticed only at the next multiple of that period. `on` says who holds one:
    each node, each attempt on each of its nodes, or each job's client. A node's jobs can outlast its lease, until
    `expire_jobs` after its last renewal, or `expire_transfers` for those that are still being sent to it.
    """

    renew: Period
    expire: Period
    sweep: Period | None = None
    on: Annotated[tuple[Annotated[Holder, AnyCase], ...], Words, Field(min_length=1)] = ("node", "client")
    expire_jobs: Period | None = None
    expire_transfers: Period | None = None
    rejoin: Annotated[Literal["at_once", "next_renewal"], AnyCase] = "at_once"

    @model_validator(mode="after")
    def _outlasts_a_renewal(self) -> Self:
        if self.expire <= self.renew:
            raise ValueError(
                f"expire ({format_time(self.expire)} s) is no longer than renew ({format_time(self.renew)} s), "
                "so every lease would lapse; raise expire"
            )
        if min(self.expire_jobs or inf, self.expire_transfers or inf) < self.expire:
            raise ValueError("a node's jobs cannot expire before the node does; raise expire_jobs and expire_transfers")
        return self

    def _for_jobs(self, in_transfer: bool) -> Self:
        """Return this lease with the expiry that applies to a node's jobs."""
        longer = (self.expire_transfers if in_transfer else None) or self.expire_jobs
        return self.model_copy(update={"expire": longer or self.expire})


def held_by(leases: Iterable[Leases], holder: Holder) -> list[Leases]:
    """Return the leases that this kind of holder has."""
    return [lease for lease in leases if holder in lease.on]


def noticed_at(
    leases: Iterable[Leases], origin: float, heard: float, silent: float, every: float | None = None
) -> float:
    """Return the time at which the first of these leases is found to have lapsed, or `silent` if there are none.

    Renewals fall at `origin` and every interval after it, and once more at `heard`. None is sent from `silent` on.
    `every` replaces the leases' own interval.
    """

    def lapse(lease: Leases) -> float:
        renew = every or lease.renew
        expiry = max(origin + max(_steps(silent - origin, renew) - 1, 0) * renew, heard) + lease.expire
        return snap(expiry if lease.sweep is None else _steps(expiry, lease.sweep) * lease.sweep)

    return min(map(lapse, leases), default=silent)


def next_renewal(origin: float, interval: float, now: float) -> float:
    """Return the time of the first renewal at or after `now`."""
    return snap(origin + _steps(now - origin, interval) * interval)


def _steps(length: float, step: float) -> int:
    """Return how many steps reach `length`. Half a tick is taken off, so that float error adds none."""
    return ceil((length - 5e-7) / step)
