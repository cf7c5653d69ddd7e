"""The options that can differ between prime and non-prime time."""

from typing import Annotated, NamedTuple

from policies.pbs.sorts import SortBy, SortKey
from sim.base.options import AnyCase, Options, Words

Keys = Annotated[tuple[Annotated[SortKey, AnyCase], ...], Words]


class PeriodOptions(Options):
    """The options for one period. None keeps the value that holds at all times."""

    sort_by: SortBy | None = None
    keys: Keys | None = None
    strict_fifo: bool | None = None
    help_starving_jobs: bool | None = None
    round_robin: bool | None = None
    by_queue: bool | None = None
    sort_queues: bool | None = None
    fair_share: bool | None = None
    load_balancing: bool | None = None
    load_balancing_rr: bool | None = None


class Mode(NamedTuple):
    """The values that the options have in one period."""

    sorts: tuple[str, ...]
    strict_fifo: bool
    help_starving_jobs: bool
    round_robin: bool
    by_queue: bool
    sort_queues: bool
    fair_share: bool
    load_balancing: bool
    load_balancing_rr: bool

    @property
    def balances_load(self) -> bool:
        """Whether jobs given in cores are put on a single node, by either kind of load balancing."""
        return self.load_balancing or self.load_balancing_rr

    @property
    def has_one_list(self) -> bool:
        """Whether the jobs of all queues form one list, in which a queue's priority means nothing."""
        return not (self.by_queue or self.round_robin)

    @property
    def merges_queues(self) -> bool:
        """Whether a sort mixes the jobs of different queues. Without one, the list has one queue after another."""
        return bool(self.sorts) and self.has_one_list
