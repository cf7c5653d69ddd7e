"""The entries of the options that are tables: partitions, QOS, accounts, and the users in those."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from sim.base.options import AnyCase, CountLimit, Duration, Names, Options, Size, TimeLimit, none_if_unlimited

Whole = Annotated[int, Field(ge=0)]
SizeLimit = Annotated[Size | None, BeforeValidator(none_if_unlimited)]
AllMemory = Annotated[Literal["all"], AnyCase]
PreemptMode = Annotated[Literal["off", "requeue", "cancel"], AnyCase]


class Limits(Options):
    """The limits that partitions, QOS and associations all have. None is no limit."""

    # On all its jobs together: GrpJobs, GrpTRES and GrpSubmit.
    max_run: CountLimit = None
    max_cores: CountLimit = None
    max_nodes: CountLimit = None
    max_gpus: CountLimit = None
    max_memory: SizeLimit = None
    max_submit: CountLimit = None
    # On each user's: MaxJobsPU and MaxSubmitPU, or an association's MaxJobs and MaxSubmit.
    max_user_run: CountLimit = None
    max_user_submit: CountLimit = None
    # On each job: MaxTRES and MaxWall.
    max_job_cores: CountLimit = None
    max_job_nodes: CountLimit = None
    max_job_gpus: CountLimit = None
    max_job_memory: SizeLimit = None
    max_walltime: TimeLimit = None


class Class(Limits):
    """What a QOS and a partition both have."""

    # MaxTRESPU
    max_user_cores: CountLimit = None
    max_user_nodes: CountLimit = None
    max_user_gpus: CountLimit = None
    max_user_memory: SizeLimit = None
    # MaxJobsPA, MaxTRESPA and MaxSubmitPA
    max_account_run: CountLimit = None
    max_account_cores: CountLimit = None
    max_account_nodes: CountLimit = None
    max_account_gpus: CountLimit = None
    max_account_memory: SizeLimit = None
    max_account_submit: CountLimit = None

    preempt_mode: PreemptMode | None = None
    """What becomes of its jobs when they are preempted. None is the cluster's mode."""
    grace_time: Duration = 0.0


class Qos(Class):
    """A QOS, but for its priority."""

    deny_on_limit: bool = False
    over_partition_qos: bool = False
    preempts: Names = ()
    usage_factor: Annotated[float, Field(ge=0)] = 1.0


class Partition(Class):
    """A partition. Its own limits go before those of any QOS."""

    factor: Whole = 1
    tier: Whole = 1
    qos: str | None = None
    default_memory_per_core: Size | None = None
    default_memory_per_node: AllMemory | Size | None = None


class Association(Limits):
    """A user in an account."""

    shares: Annotated[Literal["parent"], AnyCase] | Whole = 1
    default_qos: str | None = None


class Account(Association):
    """An account. The one that is called root is above all others."""

    parent: str = "root"
    users: dict[str, Association] = {}  # noqa: RUF012 - pydantic copies defaults
