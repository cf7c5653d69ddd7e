"""The options of `slurm`, with Slurm's own defaults."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any

from pydantic import Field

from policies.base import checked_options, given_options
from policies.extension import BuiltIn
from policies.traits import take_from_site
from sim.base.options import Options, Period, TimeLimit

Whole = Annotated[int, Field(ge=0)]


class Partition(Options):
    """A partition's PriorityJobFactor and PriorityTier."""

    factor: Whole = 1
    tier: Whole = 1


class SlurmOptions(BuiltIn):
    """The settings of slurm.conf that `slurm` models."""

    weight_age: Annotated[Whole, Field(description="PriorityWeightAge")] = 0
    weight_size: Annotated[Whole, Field(description="PriorityWeightJobSize")] = 0
    weight_fairshare: Annotated[Whole, Field(description="PriorityWeightFairshare")] = 0
    weight_partition: Annotated[Whole, Field(description="PriorityWeightPartition")] = 0
    weight_qos: Annotated[Whole, Field(description="PriorityWeightQOS")] = 0
    favor_small: Annotated[bool, Field(description="PriorityFavorSmall")] = False
    max_age: Annotated[TimeLimit, Field(description="PriorityMaxAge")] = 7 * 86_400.0
    half_life: Annotated[TimeLimit, Field(description="PriorityDecayHalfLife")] = 7 * 86_400.0
    calc_period: Annotated[Period, Field(description="PriorityCalcPeriod")] = 300.0
    partitions: Annotated[
        dict[str, Partition], Field(description="By queue: factor and tier, as in partitions.debug.tier=2")
    ] = {}  # noqa: RUF012 - options are copied for each instance
    qos: Annotated[dict[str, Whole], Field(description="The priority of each QOS, as in qos.high=10")] = {}  # noqa: RUF012
    shares: Annotated[dict[str, Annotated[int, Field(ge=1)]], Field(description="By user; 1 if not listed")] = {}  # noqa: RUF012
    default_queue_depth: Annotated[Whole, Field(description="Jobs tried when one arrives or ends")] = 100
    sched_interval: Annotated[Period, Field(description="How often the whole queue is tried")] = 60.0
    backfill: Annotated[bool, Field(description="False is sched/builtin")] = True
    bf_interval: Annotated[Period, Field(description="The time between backfill cycles")] = 30.0
    bf_window: Annotated[Period, Field(description="How far ahead they plan")] = 86_400.0
    bf_max_job_test: Annotated[Whole, Field(description="The most jobs that one tries")] = 500
    bf_max_job_user: Annotated[Whole, Field(description="The same for each user; 0 is no limit")] = 0

    __unmodelled__: Sequence[str] = ()
    """The settings of slurm.conf that have no option here."""


@take_from_site.register
def _(policy: SlurmOptions, site: Mapping[str, Any]) -> None:
    """Take from slurm.conf each option that the user has neither given nor set."""
    options, policy.__unmodelled__ = site.get("slurm", ({}, []))
    checked = checked_options(policy, options)
    for name in options:
        if name not in given_options(policy) and getattr(policy, name) == getattr(SlurmOptions, name):
            setattr(policy, name, checked[name])
