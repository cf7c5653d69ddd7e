"""Turns the cluster-wide settings of slurm.conf into options of `slurm`, and names those that are not modelled."""

import re
from typing import Any

from workloads.site.remarks import Remarks
from workloads.site.slurm.records import Entry, Record
from workloads.site.slurm.values import MEBIBYTE, NO_LIMIT, switch, time_limit, whole, words

_WEIGHTS = {
    "priorityweightage": "weight_age",
    "priorityweightfairshare": "weight_fairshare",
    "priorityweightjobsize": "weight_size",
    "priorityweightpartition": "weight_partition",
    "priorityweightqos": "weight_qos",
}
_TIMES = {"prioritymaxage": "max_age", "prioritydecayhalflife": "half_life", "prioritycalcperiod": "calc_period"}
_PERIODS = {"bf_interval": 1, "bf_window": 60, "bf_resolution": 1, "sched_interval": 1}
"""The `SchedulerParameters` that must be above 0, each with the seconds in its unit."""
_COUNTS = ("bf_max_job_test", "bf_max_job_user", "default_queue_depth", "batch_sched_delay", "bf_window_linear")
_PREEMPT_TYPES = {"": "none", "none": "none", "partition_prio": "partition", "qos": "qos"}
_CREDENTIAL_LIFE = 120

_READ = {
    *_WEIGHTS,
    *_TIMES,
    *("prioritytype", "priorityfavorsmall", "schedulertype", "schedulerparameters", "preempttype", "preemptmode"),
    *("selecttype", "selecttypeparameters", "defmempercpu", "defmempernode", "overtimelimit", "jobrequeue"),
    *("suspendtime", "suspendtimeout", "suspendexcnodes", "suspendexcparts"),
}
_CANNOT_MATTER = re.compile(
    r"""(accountingstor|acctgather|auth|backup|batchstart|bcast|cache|cert|checkpoint|clustername|communication
    |control|corespecplugin|cpufreq|cred|crypto|dataparser|debug|defaultstorage|defruntime|dependency|disableroot|eio
    |epilog|extsensors|fastschedule|federation|firstjobid|getenv|gpufreq|grestypes|groupupdate|hash|healthcheck|http
    |inactivelimit|interactive|jobacctgather|jobcheckpoint|jobcomp|jobcontainer|jobcredential|jobfile|keepalive|kill
    |launch|log|mail|maxdbd|maxjobid|maxnodecount|maxstep|maxtasks|message|metrics|minjobage|mpi|namespace|plug|power
    |prep|private|proctrack|prolog|propagate|reboot|reconfig|resume|resvepilog|resvprolog|returntoservice|route|salloc
    |sbcast|schedulerport|schedulerroot|schedulertimeslice|scron|serializer|slurm|srun|statesave|switch|task|tcp|tls
    |suspend(excstates|program|rate)|tmpfs|trackwckey|treewidth|unkillable|url|usepam|vsize|waittime|x11)""",
    re.VERBOSE,
)
"""The beginnings of the keys for hosts, ports, paths, logging, accounting and the running of a job once it starts."""
_PARAMETERS_THAT_CANNOT_MATTER = re.compile(
    r"max_(script|submit_line)_size|s(alloc|batch)_wait_nodes|(dis|en)able_(hetjob_steps|job_shrink|user_top)"
    r"|step_retry_\w+|ignore_(numa|\w+_validation)|no_backup_scheduling|nohold_on_prolog_fail|no_env_cache"
)
_DEFAULTS = {
    "priorityflags": "fair_tree",
    "fairsharedampeningfactor": "1",
    "maxjobcount": "10000",
    "maxarraysize": "1001",
    "maxbatchrequeue": "5",
    "topologyplugin": "topology/(flat|default)",
}
_OF_MACHINE = ("licenses", "mcsplugin", "burstbuffertype", "nodefeaturesplugins", "completewait")
_OFF = re.compile(r"|0|no|(\w+/)?none|infinite|unlimited|-1|0+(:0+)+")


def is_off(entry: Entry) -> bool:
    """Return whether the value is one of the many words for a feature that is not used or a limit that is not set."""
    return _OFF.fullmatch(entry.value.lower()) is not None


def plugin(settings: Record, key: str) -> str:
    """Return the name of a plugin without its kind, such as `basic` for `priority/basic`."""
    return settings.text(key).lower().rpartition("/")[2]


def enforces_limits(settings: Record) -> bool:
    """Return whether the limits of QOS and associations apply."""
    return not {"limits", "safe", "all"}.isdisjoint(words(settings.text("accountingstorageenforce").lower()))


def scheduler_options(settings: Record, remarks: Remarks) -> dict[str, Any]:
    """Return the options that the settings give. Each other setting that can matter goes into the remarks."""
    options = _priority(settings, remarks) | _preemption(settings, remarks)
    options["charge_at_end"] = enforces_limits(settings)
    if "schedulertype" in settings:
        options["backfill"] = plugin(settings, "schedulertype") != "builtin"
        if plugin(settings, "schedulertype") not in ("builtin", "backfill"):
            remarks.of_scheduler.append(str(settings["schedulertype"]))
    if life := re.search(r"cred_expire=([0-9]{1,9})", settings.text("authinfo"), re.IGNORECASE):
        options["requeue_delay"] = (int(life[1]) or _CREDENTIAL_LIFE) + 1
    for parameter in words(settings.text("schedulerparameters").lower()):
        options |= _parameter(parameter, remarks)
    _name_the_rest(settings, remarks)
    return options


def default_memory(record: Record) -> dict[str, Any]:
    """Return the option for `DefMemPerCPU` or `DefMemPerNode`. If a line has both, Slurm takes the latter."""
    for key, option in (("defmempernode", "default_memory_per_node"), ("defmempercpu", "default_memory_per_core")):
        if record.text(key).lower() not in NO_LIMIT and (mebibytes := record.read(key, whole, 0)):
            return {option: mebibytes * MEBIBYTE}
    return {}


def preempt_mode(text: str, key: str, remarks: Remarks) -> str | None:
    """Return the mode in a `PreemptMode`, or None for the cluster's. A job that would be suspended runs on."""
    mode = None
    for word in words(text.lower()):
        if word in ("off", "requeue", "cancel"):
            mode = word
        elif word != "cluster":
            remarks.of_scheduler.append(f"{key}={word[:60].upper()}")
            mode = "off" if word in ("suspend", "on", "checkpoint") else mode
    return mode


def _priority(settings: Record, remarks: Remarks) -> dict[str, Any]:
    options: dict[str, Any] = {}
    if plugin(settings, "prioritytype") not in ("", "basic", "multifactor"):
        remarks.of_scheduler.append(str(settings["prioritytype"]))
    if plugin(settings, "prioritytype") != "basic":
        options |= {option: settings[key].read(whole) for key, option in _WEIGHTS.items() if key in settings}
    options |= {option: settings[key].read(time_limit) for key, option in _TIMES.items() if key in settings}
    if options.get("calc_period", 1) is None:
        raise settings["prioritycalcperiod"].error("it is not a period; give 1 minute or more")
    if "priorityfavorsmall" in settings:
        options["favor_small"] = settings["priorityfavorsmall"].read(switch)
    return options


def _preemption(settings: Record, remarks: Remarks) -> dict[str, Any]:
    """Return the options for preemption. A site without any leaves the mode open, for a user who turns it on."""
    kind = _PREEMPT_TYPES.get(plugin(settings, "preempttype"))
    mode = preempt_mode(settings.text("preemptmode"), "PreemptMode", remarks)
    if kind is None:
        remarks.of_scheduler.append(str(settings["preempttype"]))
    if kind in (None, "none"):
        return {}
    if not settings.read("jobrequeue", switch, True):
        remarks.of_scheduler.append("JobRequeue=0 for preempted jobs")
    return {"preempt": kind, "preempt_mode": mode or "off"}


def _parameter(parameter: str, remarks: Remarks) -> dict[str, Any]:
    """Return the option for one of the `SchedulerParameters`, if there is one."""
    name, _, value = parameter.partition("=")
    number = int(value) if re.fullmatch(r"[0-9]{1,8}", value) else None
    if name in _PERIODS and number:
        return {name: number * _PERIODS[name]}
    if name in _COUNTS and number is not None:
        return {name: number}
    if name == "requeue_delay" and number is not None:
        return {name: number + 1}
    if parameter == "assoc_limit_stop":
        return {name: True}
    if parameter == "bf_interval=-1":
        return {"backfill": False}
    if not _PARAMETERS_THAT_CANNOT_MATTER.fullmatch(name):
        remarks.of_scheduler.append(parameter[:60])
    return {}


def _name_the_rest(settings: Record, remarks: Remarks) -> None:
    """Name each key that is not read, unless it is known not to matter. A misspelt key is thus named too."""
    has_no_priorities = plugin(settings, "prioritytype") == "basic"
    for key, entry in settings.items():
        is_default = re.fullmatch(_DEFAULTS.get(key, ""), entry.value.lower())
        if key in _READ or _CANNOT_MATTER.match(key) or is_off(entry) or is_default:
            continue
        if key in _OF_MACHINE:
            remarks.of_machine.append(str(entry))
        elif not (has_no_priorities and key.startswith(("priority", "fairshare"))):
            remarks.of_scheduler.append(str(entry))
