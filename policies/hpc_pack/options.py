"""HPC Pack's cluster settings."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from policies.extension import BuiltIn
from sim.base.options import AnyCase, Duration, Period, lower_case
from sim.model.leases import Leases

Bias = Annotated[
    Literal["no", "medium", "high"],
    BeforeValidator(lambda name: str(lower_case(name)).removesuffix("bias").rstrip("_").replace("none", "no")),
]


class HpcPackOptions(BuiltIn):
    """The options of `hpc-pack`, with the original's defaults."""

    mode: Annotated[
        Literal["queued", "balanced"], AnyCase, Field(description="Start jobs in order, or share the cluster among all")
    ] = "queued"
    preemption: Annotated[
        Literal["by_mode", "graceful", "immediate", "none"],
        AnyCase,
        Field(description="by_mode is graceful when queued, and immediate when balanced"),
    ] = "by_mode"
    grow: Annotated[bool, Field(description="Running jobs may gain resources")] = True
    shrink: Annotated[bool, Field(description="Running jobs give back what they have no task for")] = True
    grow_by_preemption: Annotated[bool, Field(description="Preempt for more than a job's minimum")] = False
    preempt_tasks: Annotated[bool, Field(description="Immediate preemption stops single tasks, not whole jobs")] = True
    backfill_look_ahead: Annotated[
        int, Field(description="Jobs searched; 0 is no backfill, and -1 the whole queue")
    ] = 1000
    priority_bias: Annotated[Bias, Field(description="Each band weighs 1, 2 or 10 times the one below")] = "medium"
    rebalancing_interval: Annotated[Period, Field(description="How often shares are set right")] = 10.0
    grace_period: Annotated[Duration, Field(description="From the signal to stop a task until it is killed")] = 15.0
    heartbeat_interval: Annotated[Period, Field(description="In native runs: the time between heartbeats")] = 30.0
    inactivity_count: Annotated[int, Field(ge=2, description="In native runs: missed beats that flag a node")] = 3
    retry_count: Annotated[int, Field(ge=0, description="In native runs: reruns after system errors")] = 3

    def native_settings(self) -> dict[str, Any]:
        """Return the original's heartbeats, retries and grace period."""
        beat = self.heartbeat_interval
        return {
            "leases": Leases(renew=beat, expire=beat * self.inactivity_count, on="node", rejoin="next_renewal"),
            "retries": self.retry_count,
            "retry_crashes": False,
            "grace": self.grace_period,
        }

    def priority_when_missing(self) -> float:
        """Return the priority that the original calls Normal."""
        return 2000.0
