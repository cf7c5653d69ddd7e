"""Reads the output of `sacctmgr -P show assoc` into the tree of accounts of `slurm`."""

import re
from pathlib import Path
from typing import Any

from workloads.site.remarks import Remarks, some_of
from workloads.site.slurm.listings import COMMON_LIMITS, Limits, Listing, as_listed, name_unread
from workloads.site.slurm.records import Entry, Record
from workloads.site.slurm.values import whole, words
from workloads.tabular.headings import Schema

MAX_DEPTH = 100
"""The limit on the levels of accounts."""

_LIMITS = {
    **COMMON_LIMITS,
    "MaxJobs": "max_user_run",
    "MaxSubmit": "max_user_submit",
}
_OTHERS = {
    **dict.fromkeys(("Cluster", "Account", "User", "Partition", "QOS", "ID", "ParentID", "Lineage", "Comment"), ""),
    "Share": "Shares Fairshare",
    "DefQOS": "DefaultQOS",
    "ParentName": "ParName Parent",
}
_SHARE_OF_PARENT = ("parent", "2147483647")

ASSOCIATIONS = Schema("listing of associations", _OTHERS | dict.fromkeys(_LIMITS, ""), required=("Account", "User"))


def read_associations(path: Path, cluster_name: str, enforces_limits: bool, remarks: Remarks) -> dict[str, Any]:
    """Return the option `accounts`, which always has the account root and its user root."""
    listing = Listing(path, ASSOCIATIONS, remarks)
    _keep_one_cluster(listing, cluster_name, remarks)
    limits = Limits(listing, _LIMITS, enforces_limits, remarks)
    accounts: dict[str, dict[str, Any]] = {"root": {"users": {"root": {}}}}
    seen = set()
    # A user's association for one partition gives way to the one for all.
    for row in sorted(listing.rows, key=lambda row: "Partition" in row):
        if "Account" not in row:
            raise next(iter(row.values()))._replace(key="Account").error("empty; give each row its account")
        name, user = row.text("Account"), row.text("User")
        if "Partition" in row:
            remarks.of_scheduler.append(f"the associations by Partition in {path.name}")
        if (name, user) in seen and "Partition" not in row:
            raise row["Account"].error(f"{f'{name} {user}'.strip()[:80]!r} is listed twice; keep one row")
        if (name, user) in seen:
            continue
        seen.add((name, user))
        options = _shares_and_qos(row) | ({} if "Partition" in row else limits.of(row))
        account = accounts.setdefault(name, {"users": {}})
        if user:
            account["users"][user] = options
        else:
            account |= options
    _add_parents(accounts, _parents(listing, remarks), remarks)
    lists = {frozenset(words(row.text("QOS"))) for row in listing.rows if row.text("User") not in ("", "root")}
    if len(lists) > 1:
        remarks.of_scheduler.append(f"who may use which QOS in {path.name}")
    name_unread(listing, set(ASSOCIATIONS.columns), remarks)
    return {"accounts": accounts}


def _keep_one_cluster(listing: Listing, cluster_name: str, remarks: Remarks) -> None:
    """Drop the rows of other clusters, as one database can serve several."""
    names = list(dict.fromkeys(row.text("Cluster").lower() for row in listing.rows))
    if len(names) < 2:
        return
    kept = cluster_name.lower() if cluster_name.lower() in names else names[0]
    remarks.warnings.append(f"{listing.path}: of the clusters {some_of(names)}, only the rows of {kept[:80]} are used")
    ours = [at for at, row in enumerate(listing.rows) if row.text("Cluster").lower() == kept]
    listing.rows, listing.lines = [listing.rows[at] for at in ours], [listing.lines[at] for at in ours]


def _shares_and_qos(row: Record) -> dict[str, Any]:
    options: dict[str, Any] = {}
    if "Share" in row:
        options["shares"] = "parent" if row.text("Share").lower() in _SHARE_OF_PARENT else row["Share"].read(whole)
    allowed = words(row.text("QOS"))
    if "DefQOS" in row:
        options["default_qos"] = row.text("DefQOS")
    elif len(allowed) == 1 and "User" in row:
        # Slurm gives a job the only QOS that its association may use.
        options["default_qos"] = allowed[0]
    return options


def _parents(listing: Listing, remarks: Remarks) -> dict[str, Entry]:
    """Return the cell that names each account's parent: its `ParentName`, or else the account above it in a tree."""
    own = [(row, line) for row, line in zip(listing.rows, listing.lines, strict=True) if "User" not in row]
    if "ParentName" in listing.columns:
        return {row.text("Account"): row["ParentName"] for row, _ in own if "ParentName" in row}
    parents = {}
    above: list[tuple[int, Entry]] = []
    for row, line in own:
        indent = _indent(line, listing.columns.index("Account"))
        while above and above[-1][0] >= indent:
            above.pop()
        if above:
            parents[row.text("Account")] = above[-1][1]
        above.append((indent, row["Account"]))
    if not parents and len({row.text("Account") for row in listing.rows} - {"root"}) > 1:
        remarks.warnings.append(
            f"{listing.path}: without the column ParentName, all accounts are taken to be directly under root; "
            "add it to sacctmgr's format"
        )
    return parents


def _indent(line: str, column: int) -> int:
    """Count the spaces before a cell, of which the option `tree` prints one for each level."""
    cell = "".join(re.split(r"[|;\t]", line)[column : column + 1])
    return len(cell) - len(cell.lstrip(" "))


def _add_parents(accounts: dict[str, dict[str, Any]], parents: dict[str, Entry], remarks: Remarks) -> None:
    spelled = as_listed(accounts)
    parents = {name: cell._replace(value=spelled(cell.value)) for name, cell in parents.items() if name != "root"}
    for name, parent in parents.items():
        accounts[name]["parent"] = parent.value
        if parent.value not in accounts:
            accounts[parent.value] = {"users": {}}
            remarks.warnings.append(f"{parent.where}: {parent} has no row, and is taken to be under root, with 1 share")
    for name, parent in parents.items():
        ancestor = name
        for _ in range(MAX_DEPTH):
            if ancestor not in parents:
                break
            ancestor = parents[ancestor].value
        else:
            raise parent.error(
                f"{name[:80]!r} is in a circle, or over {MAX_DEPTH} levels below root; correct the parents"
            )
