"""The options of `slurm`, with Slurm's own defaults."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal

from pydantic import Field

from policies.base import checked_options, given_options
from policies.slurm.tables import Account, AllMemory, Partition, PreemptMode, Qos, Whole
from policies.traits import take_from_site
from policies.user_limits import UserLimits
from sim.base.options import AnyCase, Duration, Period, Size, TimeLimit, merged


class SlurmOptions(UserLimits):
    """The settings of slurm.conf and of Slurm's database that `slurm` models."""

    weight_age: Annotated[Whole, Field(description="PriorityWeightAge")] = 0
    weight_size: Annotated[Whole, Field(description="PriorityWeightJobSize")] = 0
    weight_fairshare: Annotated[Whole, Field(description="PriorityWeightFairshare")] = 0
    weight_partition: Annotated[Whole, Field(description="PriorityWeightPartition")] = 0
    weight_qos: Annotated[Whole, Field(description="PriorityWeightQOS")] = 0
    favor_small: Annotated[bool, Field(description="PriorityFavorSmall")] = False
    max_age: Annotated[TimeLimit, Field(description="PriorityMaxAge")] = 7 * 86_400.0
    half_life: Annotated[TimeLimit, Field(description="PriorityDecayHalfLife")] = 7 * 86_400.0
    calc_period: Annotated[Period, Field(description="PriorityCalcPeriod")] = 300.0
    charge_at_end: Annotated[bool, Field(description="Whether a job's last part of a period counts as usage")] = True

    partitions: Annotated[dict[str, Partition], Field(description="By queue, as in partitions.debug.tier=2")] = {}  # noqa: RUF012 - options are copied for each instance
    qos: Annotated[dict[str, Whole], Field(description="The priority of each QOS, as in qos.high=10")] = {}  # noqa: RUF012
    qos_limits: Annotated[dict[str, Qos], Field(description="As in qos_limits.high.max_user_cores=64")] = {}  # noqa: RUF012
    accounts: Annotated[dict[str, Account], Field(description="As in accounts.physics.shares=3")] = {}  # noqa: RUF012
    shares: Annotated[dict[str, Annotated[int, Field(ge=1)]], Field(description="By user, in every account")] = {}  # noqa: RUF012

    placement: Annotated[
        Literal["slurm", "first_fit", "best_fit", "contiguous", "fastest", "consolidate"],
        AnyCase,
        Field(description="Which free cores a job gets"),
    ] = "slurm"
    node_weights: Annotated[dict[str, Whole], Field(description="Weight, by node or group; 1 if not listed")] = {}  # noqa: RUF012
    default_memory_per_core: Annotated[Size | None, Field(description="DefMemPerCPU")] = None
    default_memory_per_node: Annotated[AllMemory | Size | None, Field(description="DefMemPerNode, or all")] = None

    preempt: Annotated[Literal["none", "partition", "qos"], AnyCase, Field(description="PreemptType")] = "none"
    preempt_mode: Annotated[PreemptMode, Field(description="PreemptMode: off, requeue or cancel")] = "requeue"
    requeue_delay: Annotated[Duration, Field(description="How long a preempted job cannot start again")] = 121.0

    default_queue_depth: Annotated[Whole, Field(description="Jobs tried when one arrives or ends")] = 100
    batch_sched_delay: Annotated[Duration, Field(description="The least time between two such passes")] = 3.0
    sched_interval: Annotated[Period, Field(description="How often the whole queue is tried")] = 60.0
    assoc_limit_stop: Annotated[bool, Field(description="A job at an account's limit stops its partition")] = False
    backfill: Annotated[bool, Field(description="False is sched/builtin")] = True
    bf_interval: Annotated[Period, Field(description="The least time between backfill cycles")] = 30.0
    bf_window: Annotated[Period, Field(description="How far ahead they plan")] = 86_400.0
    bf_resolution: Annotated[Period, Field(description="What their bookings are rounded down to")] = 60.0
    bf_window_linear: Annotated[Duration, Field(description="The step between batches of ends; 0 doubles")] = 0.0
    bf_max_job_test: Annotated[Whole, Field(description="The most jobs that one tries")] = 500
    bf_max_job_user: Annotated[Whole, Field(description="The same for each user; 0 is no limit")] = 0

    __unmodelled__: Sequence[str] = ()
    """The settings of the site that have no option here."""


@take_from_site.register
def _(policy: SlurmOptions, site: Mapping[str, Any]) -> None:
    """Take from the site each option that the user has neither given nor set. Tables are merged, entry by entry."""
    options, policy.__unmodelled__ = site.get("slurm", ({}, []))
    taken = {}
    for name, value in options.items():
        own = getattr(policy, name)
        if isinstance(value, Mapping):
            taken[name] = merged(value, own)
        elif name not in given_options(policy) and own == getattr(SlurmOptions, name):
            taken[name] = value
    checked = checked_options(policy, taken)
    for name in taken:
        setattr(policy, name, checked[name])
