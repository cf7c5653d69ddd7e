"""Writes the folder of a saved result, and reads it in every format that has been released."""

import hashlib
import json
from collections.abc import Mapping
from io import BytesIO
from pathlib import Path
from typing import Any

import pandas as pd

from schedlab.garbage import release_freed_memory
from schedlab.results.formatting import HEADLINE
from sim.base.errors import InputError
from sim.model.job import STATES
from sim.results.wait_history import WaitHistory
from workloads.site.clusters import nodes_table, read_cluster

FORMAT = 4
"""It adds what concerns energy. A result without any of that is saved in format 3."""
MANIFEST = "result.json"

TABLES = ("jobs", "attempts", "waits", "outages", "holds")
_HISTORY = ("reasons", "spells", "cohorts")
_FIGURES = ("summary", "ledger", "lost_work", "settings", "warnings", "notes", "versions")
_NEW_IN_3 = {"wait_spells": {"cores": 1}, "wait_cohorts": {"small": -1, "up_to": 0}}
_COLUMNS = {
    "jobs": "job_id submit start end wait queued state reason message attempts cores bounded_slowdown closed",
    "attempts": "job_id attempt start end outcome reason message nodes core_ids cores allocated saved overhead died",
    "waits": "job_id reason seconds code message",
    "outages": "node down up kind noticed",
    "holds": "job_id workflow start end nodes core_ids",
    "nodes": "name cores sockets memory gpus speed groups packages kind",
    "wait_reasons": "reason code message",
    "wait_spells": "row start end reason cohort",
    "wait_cohorts": "cohort time reason",
    "power": "time power jobs idle booting shutting_down off facility",
}
"""What each table has in every format that has it."""
_ROWS_AT_ONCE = 2**17
"""Writing takes memory in proportion to a group of rows."""
_DAMAGE = (OSError, ValueError, KeyError, TypeError, RecursionError)


def write(fields: Mapping[str, Any], folder: Path) -> None:
    """Write the fields of a `Result`, in the form that `read` returns them, into an empty folder."""
    release_freed_memory(len(fields["jobs"]))
    tables = {name: fields[name] for name in TABLES}
    tables["nodes"] = nodes_table(fields["cluster"])
    for name in _HISTORY:
        tables[f"wait_{name}"] = getattr(fields["_history"], name)
    figures = {name: fields[name] for name in _FIGURES}
    if fields["energy"] is not None:
        tables["power"], figures["energy"] = fields["power"], fields["energy"]
    has_energy = "energy" in figures or any(node.power for node in fields["cluster"].nodes)
    digests = {}
    for name, table in tables.items():
        file = folder / f"{name}.parquet"
        write_parquet(table, file)
        digests[file.name] = _sha256(file)
    manifest = {"format": FORMAT if has_energy else 3, **figures, "sha256": digests}
    (folder / MANIFEST).write_text(json.dumps(manifest, indent=2) + "\n", encoding="utf-8")


def own_files(folder: Path) -> set[str]:
    """Return the names of the files in this folder that are a result as schedlab wrote it."""
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes()) if (folder / MANIFEST).is_file() else {}
        _check_manifest(manifest)
    except _DAMAGE:
        return set()
    files = (folder / f"{name}.parquet" for name in _COLUMNS)
    return {MANIFEST, *(file.name for file in files if file.is_file() and _is_as_written(file, manifest))}


def _is_as_written(file: Path, manifest: dict[str, Any]) -> bool:
    """Tell by the table's hash, or by its columns in a result that was saved without hashes."""
    from pyarrow.parquet import read_schema

    try:
        if "sha256" in manifest:
            return bool(manifest["sha256"][file.name] == _sha256(file))
        return set(_COLUMNS[file.stem].split()) <= set(read_schema(file).names)
    except _DAMAGE:
        return False


def _sha256(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


def _check_manifest(manifest: dict[str, Any]) -> None:
    """Raise one of `_DAMAGE` unless the manifest has the parts that every format has."""
    for name in _FIGURES:
        if not isinstance(manifest[name], list if name in ("warnings", "notes") else dict):
            raise ValueError(f"{name} in {MANIFEST} is of the wrong kind")
    settings = manifest["settings"]
    for part, names in (
        (manifest["versions"], ["schedlab"]),
        (manifest["summary"], [*STATES, *HEADLINE, "makespan"]),
        (settings["policy"], ["name", "options"]),
        (settings["workload"], ["name"]),
    ):
        if missing := [name for name in names if name not in part]:
            raise ValueError(f"{MANIFEST} lacks {missing[0]}")


def write_parquet(table: pd.DataFrame, target: Path | BytesIO) -> None:
    """Write a table as Parquet. A column of mixed types, which Parquet cannot hold, is written as text."""
    mixed = [column for column in table if pd.api.types.infer_dtype(table[column]).startswith("mixed")]
    (table.astype(dict.fromkeys(mixed, "string")) if mixed else table).to_parquet(target, row_group_size=_ROWS_AT_ONCE)


def read(folder: Path) -> dict[str, Any]:
    """Return the fields of the `Result` that is saved in this folder."""
    if (folder / "sweep.json").is_file():
        raise InputError(f"{folder}: this is a sweep, not one result; use export, or load_sweep in Python")
    if not (folder / MANIFEST).is_file():
        inner = next(iter(sorted(folder.glob(f"*/{MANIFEST}"))), None)
        remedy = f"name one inside it, such as {inner.parent}" if inner else "give a folder written by --out or save()"
        raise InputError(f"{folder}: not a saved result; {remedy}")
    try:
        manifest = json.loads((folder / MANIFEST).read_text(encoding="utf-8"))
        if manifest["format"] <= FORMAT:
            _check_manifest(manifest)
            return _fields(folder, manifest)
    except _DAMAGE as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"{folder}: the result is damaged ({cause}); restore it or run again") from None
    raise InputError(f"{folder}: saved in format {manifest['format']}, newer than this schedlab reads; upgrade it")


def _fields(folder: Path, manifest: dict[str, Any]) -> dict[str, Any]:
    def table(name: str) -> pd.DataFrame:
        if name == "holds" and manifest["format"] == 1:
            return pd.DataFrame(columns=["job_id", "workflow", "start", "end", "nodes", "core_ids"])
        stored = pd.read_parquet(folder / f"{name}.parquet")
        if missing := [column for column in _COLUMNS[name].split() if column not in stored]:
            raise ValueError(f"{name}.parquet has no column {missing[0]}")
        return stored.assign(**_NEW_IN_3.get(name, {})) if manifest["format"] < 3 else stored

    parts: dict[str, Any] = {name: manifest[name] for name in _FIGURES} | {name: table(name) for name in TABLES}
    if "energy" in manifest:
        parts |= {"energy": dict(manifest["energy"]), "power": table("power")}
    history = WaitHistory(*(table(f"wait_{name}") for name in _HISTORY))
    return parts | {"cluster": read_cluster(table("nodes")).cluster, "_history": history}
