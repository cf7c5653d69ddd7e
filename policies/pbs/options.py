"""The options of `pbs`, typed or read from the original's files."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from policies.extension import BuiltIn, changed_defaults
from policies.pbs import files
from policies.pbs.calendars import Holidays, Window
from policies.pbs.fair_share import Share, fault_in_tree
from policies.pbs.limits import QueueOptions, Resources
from policies.pbs.periods import Keys, Mode, PeriodOptions
from policies.pbs.sorts import SortBy
from sim.base.errors import InputError
from sim.base.options import CountLimit, Duration, Names, Period

_READERS = {
    "holidays": files.read_holidays,
    "dedicated_time": files.read_dedicated_time,
    "resource_group": files.read_resource_group,
}


class PbsOptions(BuiltIn):
    """The options of `pbs`: the settings of sched_config, its other files, and the server's and queues' limits."""

    sched_config: Annotated[str | None, Field(description="A file of options; those given here override it")] = None
    sort_by: Annotated[SortBy, Field(description="The order of jobs; shortest and longest go by cput")] = (
        "shortest_job_first"
    )
    keys: Annotated[Keys, Field(description="The sorts of multi_sort, joined by +")] = ()
    strict_fifo: Annotated[bool, Field(description="A job that cannot run blocks the rest of its queue")] = False
    help_starving_jobs: Annotated[bool, Field(description="Start nothing else while a job starves")] = True
    max_starve: Annotated[Duration, Field(description="A job that has waited longer is starving")] = 86_400.0
    round_robin: Annotated[bool, Field(description="Offer one job from each queue in turn")] = False
    by_queue: Annotated[bool, Field(description="Exhaust each queue before the next")] = True
    sort_queues: Annotated[bool, Field(description="Take queues by their priority")] = True
    ignore_queue: Annotated[Names, Field(description="Queues to leave out, joined by +")] = ()
    scheduler_iteration: Annotated[Period, Field(description="The longest time between cycles")] = 600.0

    fair_share: Annotated[bool, Field(description="Offer first the jobs of users furthest below their share")] = False
    resource_group: Annotated[tuple[Share, ...], Field(description="The file with the tree of shares")] = ()
    unknown_shares: Annotated[int, Field(ge=0, description="The shares of all unlisted users together")] = 10
    half_life: Annotated[Period, Field(description="How often usage is halved")] = 86_400.0

    load_balancing: Annotated[bool, Field(description="Put a job given in cores on the least loaded node")] = False
    load_balancing_rr: Annotated[bool, Field(description="The same, going round the nodes")] = False
    max_load: Annotated[CountLimit, Field(description="The most cores that load balancing uses on a node")] = None

    holidays: Annotated[Holidays | None, Field(description="The file that says when it is prime time")] = None
    prime: Annotated[PeriodOptions, Field(description="For prime time only, as in prime.strict_fifo=true")] = (
        PeriodOptions()
    )
    non_prime: Annotated[PeriodOptions, Field(description="For non-prime time only")] = PeriodOptions()
    dedicated_time: Annotated[tuple[Window, ...], Field(description="The file of dedicated windows")] = ()
    dedicated_prefix: Annotated[
        str, Field(min_length=1, description="Queues whose names open with this run only in those")
    ] = "ded"

    max_running: Annotated[CountLimit, Field(description="The server's limit on running jobs")] = None
    max_user_run: Annotated[CountLimit, Field(description="The same, for each user")] = None
    max_group_run: Annotated[CountLimit, Field(description="The same, for each group")] = None
    resources_available: Annotated[
        Resources, Field(description="The server's mem, ncpus and nodect; by default those of the nodes up")
    ] = Resources()
    resources_max: Annotated[Resources, Field(description="The most mem, ncpus and nodect for one job")] = Resources()
    tokens: Annotated[
        dict[str, Annotated[float, Field(ge=0)]], Field(description="The server's pools, as in tokens.matlab=4")
    ] = {}  # noqa: RUF012 - options are copied for each instance
    queues: Annotated[
        dict[str, QueueOptions],
        Field(description="By name: priority, started, type and the five limits above, as in queues.long.priority=5"),
    ] = {}  # noqa: RUF012

    __findings__: Sequence[str] = ()
    """The warnings about the files that were read."""

    def __init__(self, /, **options: Any) -> None:
        """Read the options that name files, and validate all options together."""
        options = changed_defaults(self) | options
        findings = []
        for name, read in _READERS.items():
            path = options.get(name)
            if isinstance(path, str | PathLike):
                options[name] = read(Path(path))
                if options[name] is None:
                    findings.append(f"{path} has no YEAR line, so it is always prime time")
        path = options.get("sched_config")
        if isinstance(path, str | PathLike):
            in_file, unused = files.read_sched_config(Path(path))
            options = _overridden(in_file, options) | {"sched_config": Path(path).name}
            findings += unused
        super().__init__(**options)
        self.__findings__ = findings
        # Sorts that do not go together are refused now, and not only when a run begins.
        for period in (self.prime, self.non_prime):
            mode_in(self, period)
        fault = fault_in_tree(self.resource_group)
        if fault:
            raise InputError(f"policy pbs: resource_group: {fault[1]}")


def mode_in(options: PbsOptions, period: PeriodOptions) -> Mode:
    """Return the values in force in a period: its own where it has them, and else those for all times."""
    values = {name: getattr(options, name) if value is None else value for name, value in period}
    sort_by, keys = values.pop("sort_by"), values.pop("keys")
    if period.sort_by not in (None, "multi_sort"):
        keys = period.keys or ()
    if (sort_by == "multi_sort") != bool(keys):
        raise InputError("policy pbs: sort_by=multi_sort and keys go together; give both or neither")
    if sort_by in ("multi_sort", "no_sort"):
        return Mode(keys, **values)
    return Mode((sort_by,), **values)


def _overridden(in_file: dict[str, Any], typed: dict[str, Any]) -> dict[str, Any]:
    """Merge the typed options into the file's. One typed for all times overrides the file's for either period."""
    replaced = typed.keys() | ({"keys"} if "sort_by" in typed else set())
    options = {name: value for name, value in in_file.items() if name not in replaced} | typed
    for period in ("prime", "non_prime"):
        own = typed.get(period, {})
        if isinstance(own, dict):
            options[period] = {name: value for name, value in in_file[period].items() if name not in replaced} | own
    return options
