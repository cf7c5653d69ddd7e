"""Which limits of its partition, its QOS and its associations hold for a job, and Slurm's words for each."""

from collections.abc import Hashable, Iterable, Iterator
from math import inf
from typing import NamedTuple

from policies.slurm.associations import Associations, Member
from policies.slurm.options import SlurmOptions
from policies.slurm.tables import Limits, Qos
from sim.model.job import Job
from sim.model.limits import Limit, Resource
from sim.model.reasons import Reason


class Kind(NamedTuple):
    """One kind of limit: whose jobs it counts, of what, and the reasons that a QOS and an association give."""

    scope: str
    resource: Resource
    of_qos: str
    of_association: str = ""


# Slurm looks at the numbers of jobs first. The limits on one job are never counted, so their resource is only a name.
KINDS = {
    "max_submit": Kind("all", "submitted", "QOSGrpSubmitJobsLimit", "AssocGrpSubmitJobsLimit"),
    "max_account_submit": Kind("account", "submitted", "MaxSubmitJobsPerAccount"),
    "max_user_submit": Kind("user", "submitted", "QOSMaxSubmitJobPerUserLimit", "AssocMaxSubmitJobLimit"),
    "max_run": Kind("all", "jobs", "QOSGrpJobsLimit", "AssocGrpJobsLimit"),
    "max_account_run": Kind("account", "jobs", "MaxJobsPerAccount"),
    "max_user_run": Kind("user", "jobs", "QOSMaxJobsPerUserLimit", "AssocMaxJobsLimit"),
    "max_walltime": Kind("job", "jobs", "QOSMaxWallDurationPerJobLimit", "AssocMaxWallDurationPerJobLimit"),
    "max_cores": Kind("all", "cores", "QOSGrpCpuLimit", "AssocGrpCpuLimit"),
    "max_memory": Kind("all", "memory", "QOSGrpMemLimit", "AssocGrpMemLimit"),
    "max_nodes": Kind("all", "nodes", "QOSGrpNodeLimit", "AssocGrpNodeLimit"),
    "max_gpus": Kind("all", "gpus", "QOSGrpGRES", "AssocGrpGRES"),
    "max_job_cores": Kind("job", "cores", "QOSMaxCpuPerJobLimit", "AssocMaxCpuPerJobLimit"),
    "max_job_memory": Kind("job", "memory", "QOSMaxMemoryPerJob", "AssocMaxMemPerJob"),
    "max_job_nodes": Kind("job", "nodes", "QOSMaxNodePerJobLimit", "AssocMaxNodePerJobLimit"),
    "max_job_gpus": Kind("job", "gpus", "QOSMaxGRESPerJob", "AssocMaxGRESPerJob"),
    "max_account_cores": Kind("account", "cores", "MaxCpuPerAccount"),
    "max_account_memory": Kind("account", "memory", "MaxMemoryPerAccount"),
    "max_account_nodes": Kind("account", "nodes", "MaxNodePerAccount"),
    "max_account_gpus": Kind("account", "gpus", "MaxGRESPerAccount"),
    "max_user_cores": Kind("user", "cores", "QOSMaxCpuPerUserLimit"),
    "max_user_memory": Kind("user", "memory", "QOSMaxMemoryPerUser"),
    "max_user_nodes": Kind("user", "nodes", "QOSMaxNodePerUserLimit"),
    "max_user_gpus": Kind("user", "gpus", "QOSMaxGRESPerUser"),
}
ON_NODES = [option for option, kind in KINDS.items() if kind.resource == "nodes"]
_OF_PARTITION = {"max_job_nodes": "PartitionNodeLimit", "max_walltime": "PartitionTimeLimit"}


class Terms(NamedTuple):
    """All the limits on the jobs of one user, account, QOS and partition."""

    counted: tuple[Limit, ...]
    """A limit that another hides is among them with no bound, since the jobs still count towards it."""
    on_each: dict[str, tuple[float, Reason]]
    """By option: the limits on each job alone."""
    denies: bool
    """Whether a job that could never start is refused."""


def has_limits(options: SlurmOptions, kinds: Iterable[str] = KINDS) -> bool:
    """Return whether any partition, QOS or association has a limit of one of these kinds."""
    accounts = options.accounts.values()
    users = [user for account in accounts for user in account.users.values()]
    tables: list[Limits] = [*options.partitions.values(), *options.qos_limits.values(), *accounts, *users]
    return any(getattr(table, option, None) is not None for option in kinds for table in tables)


class LimitBook:
    """For each kind of limit the first that is set holds: the partition's QOS, the job's, then the associations."""

    def __init__(self, options: SlurmOptions, associations: Associations) -> None:
        """Keep the tables."""
        self._partitions = options.partitions
        self._qos = options.qos_limits
        self._associations = associations
        self._kinds = [option for option in KINDS if has_limits(options, [option])]
        self._terms: dict[tuple[Hashable, ...], Terms] = {}

    def terms_of(self, job: Job) -> Terms:
        """Return the limits that hold for a job."""
        member = self._associations.member_of(job)
        key = (member.branch, job.extra.get("qos"), job.queue)
        terms = self._terms.get(key)
        if terms is None:
            terms = self._terms[key] = self._work_out(member, self._associations.qos_of(job), job.queue or "")
        return terms

    def _work_out(self, member: Member, own_qos: str, queue: str) -> Terms:
        names = self._qos_in_order(own_qos, queue)
        counted: list[Limit] = []
        on_each: dict[str, tuple[float, Reason]] = {}
        for option in self._kinds:
            kind = KINDS[option]
            for group, most, words in self._set_for(option, member, names, queue):
                reason = Reason(_name_of(kind, group), words)
                if kind.scope != "job":
                    counted.append(Limit(group, kind.resource, most, reason))
                elif most < on_each.get(option, (inf,))[0]:
                    on_each[option] = (most, reason)
        return Terms(tuple(counted), on_each, any(self._qos[name].deny_on_limit for name in names))

    def _qos_in_order(self, own: str, queue: str) -> list[str]:
        partition = self._partitions.get(queue)
        names = [partition.qos if partition else None, own]
        if self._qos.get(own, Qos()).over_partition_qos:
            names.reverse()
        return [name for name in dict.fromkeys(names) if name in self._qos and name is not None]

    def _set_for(
        self, option: str, member: Member, qos_names: list[str], queue: str
    ) -> Iterator[tuple[tuple[Hashable, ...], float, str]]:
        """Yield the group, the bound and the words of each limit of one kind. A partition's own hides no other."""
        kind, (account, user, _) = KINDS[option], member.levels[0]
        whose = {"user": ("user", user), "account": ("account", account)}.get(kind.scope, ())
        most = getattr(self._partitions.get(queue), option, None)
        if most is not None:
            yield ("partition", queue, *whose), most, _OF_PARTITION.get(option, kind.of_qos)
        is_hidden = False
        for name in qos_names:
            most = getattr(self._qos[name], option)
            if most is not None:
                yield ("qos", name, *whose), inf if is_hidden else most, kind.of_qos
                is_hidden = True
        for level in member.levels:
            most = getattr(level.settings, option, None)
            if most is None:
                continue
            if kind.scope != "all":
                # It is inherited from the nearest level that sets it, and counts only this user in this account.
                yield ("member", account, user), inf if is_hidden else most, kind.of_association
                return
            yield ("association", level.account, level.user), inf if is_hidden else most, kind.of_association


def _name_of(kind: Kind, group: tuple[Hashable, ...]) -> str:
    if kind.scope != "all":
        return f"{kind.scope}_limit"
    if group[0] == "association":
        return "account_limit" if group[2] is None else "user_limit"
    return f"{group[0]}_limit"


def never_passes(job: Job, terms: Terms) -> Reason | None:
    """Return the reason of the first limit that the job would pass even if nothing else ran."""
    needs: dict[str, float] = {
        "jobs": 1,
        "cores": job.cores,
        "nodes": job.nodes or job.node_count or 1,
        "gpus": job.gpus or 0,
        "memory": job.memory or 0,
    }
    for option, (most, reason) in terms.on_each.items():
        # A job that asks for no time is given the most that it may have.
        asked_time = 0 if job.walltime is None else job.limit or 0
        if (asked_time if option == "max_walltime" else needs[KINDS[option].resource]) > most:
            return reason
    for limit in terms.counted:
        if needs.get(limit.resource, 0) > limit.most:
            return limit.reason
    return None
