"""Reads the output of `sacctmgr -P show qos` into options of `slurm`."""

import re
from pathlib import Path
from typing import Any

from workloads.site.remarks import Remarks, some_of
from workloads.site.slurm.listings import COMMON_LIMITS, Limits, Listing, as_listed, name_unread
from workloads.site.slurm.records import Record
from workloads.site.slurm.scheduler import preempt_mode
from workloads.site.slurm.values import seconds, whole, words
from workloads.tabular.headings import Schema

_LIMITS = {
    **COMMON_LIMITS,
    "MaxTRESPU": "max_user_",
    "MaxJobsPU": "max_user_run",
    "MaxSubmitPU": "max_user_submit",
    "MaxTRESPA": "max_account_",
    "MaxJobsPA": "max_account_run",
    "MaxSubmitPA": "max_account_submit",
    "MaxCPUsPU": "max_user_cores",
    "MaxNodesPU": "max_user_nodes",
}
_OTHERS = ("Name", "Priority", "GraceTime", "Preempt", "PreemptMode", "Flags", "UsageFactor", "ID", "Descr")
_OLDER_NAMES = {"MaxJobsPU": "MaxJobs MaxJobsPerUser", "MaxSubmitPU": "MaxSubmit", "MaxTRESPU": "MaxTRESPerUser"}
_FLAGS = {"denyonlimit": "deny_on_limit", "overpartqos": "over_partition_qos"}

QOS = Schema("listing of QOS", dict.fromkeys((*_OTHERS, *_LIMITS), "") | _OLDER_NAMES, required=("Name",))


def read_qos(path: Path, enforces_limits: bool, remarks: Remarks) -> dict[str, Any]:
    """Return the options `qos` and `qos_limits`."""
    listing = Listing(path, QOS, remarks)
    limits = Limits(listing, _LIMITS, enforces_limits, remarks)
    priorities: dict[str, int] = {}
    entries: dict[str, dict[str, Any]] = {}
    spelled = as_listed(row.text("Name") for row in listing.rows)
    for row in listing.rows:
        if "Name" not in row:
            raise next(iter(row.values()))._replace(key="Name").error("empty; give each QOS its name")
        name = row.text("Name")
        if name in entries:
            raise row["Name"].error(f"{name[:80]!r} is listed twice; keep one row")
        priorities[name] = row.read("Priority", whole, 0)
        entries[name] = limits.of(row) | _behaviour(row, path.name, remarks)
        if preempts := words(row.text("Preempt")):
            entries[name]["preempts"] = list(map(spelled, preempts))
    if unknown := [name for entry in entries.values() for name in entry.get("preempts", ()) if name not in entries]:
        remarks.warnings.append(f"{path}: Preempt names {some_of(unknown)}, which has no row")
    name_unread(listing, set(QOS.columns), remarks)
    return {"qos": priorities, "qos_limits": entries}


def _behaviour(row: Record, file: str, remarks: Remarks) -> dict[str, Any]:
    """Return the options of a QOS that are not limits, leaving out those at their defaults."""
    options: dict[str, Any] = {}
    if mode := preempt_mode(row.text("PreemptMode"), "PreemptMode", remarks):
        options["preempt_mode"] = mode
    if grace_time := row.read("GraceTime", seconds, 0.0):
        options["grace_time"] = grace_time
    if (usage_factor := row.read("UsageFactor", _factor, 1.0)) != 1:
        options["usage_factor"] = usage_factor
    for flag in words(row.text("Flags")):
        if flag.lower() in _FLAGS:
            options[_FLAGS[flag.lower()]] = True
        elif flag.lower() != "partqos":
            remarks.of_scheduler.append(f"the flag {flag[:60]} in {file}")
    return options


def _factor(text: str) -> float:
    if not re.fullmatch(r"[0-9]{1,9}(?:[.,][0-9]*)?(?:[eE][-+]?0[0-9])?", text):
        raise ValueError(f"{text[:80]!r} is not a factor; write such as 1.5")
    return float(text.replace(",", "."))
