"""The folder of a saved result, in every format that has been released."""

import json
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from sim.errors import InputError
from sim.wait_history import WaitHistory
from workloads.clusters import nodes_table, read_cluster

if TYPE_CHECKING:
    from schedlab.result import Result

FORMAT = 3
MANIFEST = "result.json"

TABLES = ("jobs", "attempts", "waits", "outages", "holds")
_HISTORY = ("reasons", "spells", "cohorts")
_FIGURES = ("summary", "ledger", "lost_work", "settings", "warnings", "notes", "versions")
_NEW_IN_3 = {"wait_spells": {"cores": 1}, "wait_cohorts": {"small": -1, "up_to": 0}}
FILES = frozenset(
    {
        MANIFEST,
        *(f"{name}.parquet" for name in (*TABLES, "nodes")),
        *(f"wait_{name}.parquet" for name in _HISTORY),
    }
)


def write(result: "Result", folder: Path) -> None:
    tables = {name: getattr(result, name) for name in TABLES} | {"nodes": nodes_table(result.cluster)}
    tables |= {f"wait_{name}": getattr(result._history, name) for name in _HISTORY}
    for name, table in tables.items():
        write_parquet(table, folder / f"{name}.parquet")
    manifest = {"format": FORMAT} | {name: getattr(result, name) for name in _FIGURES}
    (folder / MANIFEST).write_text(json.dumps(manifest, indent=2) + "\n", encoding="utf-8")


def write_parquet(table: pd.DataFrame, target: Path | BytesIO) -> None:
    mixed = [column for column in table if pd.api.types.infer_dtype(table[column]).startswith("mixed")]
    (table.astype(dict.fromkeys(mixed, "string")) if mixed else table).to_parquet(target)


def read(folder: Path) -> dict[str, Any]:
    """The fields of a `Result`."""
    if (folder / "sweep.json").is_file():
        raise InputError(f"{folder}: this is a sweep, not one result; use export, or load_sweep in Python")
    if not (folder / MANIFEST).is_file():
        inner = next(iter(sorted(folder.glob(f"*/{MANIFEST}"))), None)
        remedy = f"name one inside it, such as {inner.parent}" if inner else "give a folder written by --out or save()"
        raise InputError(f"{folder}: not a saved result; {remedy}")
    try:
        manifest = json.loads((folder / MANIFEST).read_text(encoding="utf-8"))
        if manifest["format"] <= FORMAT:
            return _fields(folder, manifest)
    except (OSError, ValueError, KeyError, TypeError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"{folder}: the result is damaged ({cause}); restore it or run again") from None
    raise InputError(f"{folder}: saved in format {manifest['format']}, newer than this schedlab reads; upgrade it")


def _fields(folder: Path, manifest: dict[str, Any]) -> dict[str, Any]:
    def table(name: str) -> pd.DataFrame:
        if name == "holds" and manifest["format"] == 1:
            return pd.DataFrame(columns=["job_id", "workflow", "start", "end", "nodes", "core_ids"])
        stored = pd.read_parquet(folder / f"{name}.parquet")
        return stored.assign(**_NEW_IN_3.get(name, {})) if manifest["format"] < 3 else stored

    parts: dict[str, Any] = {name: manifest[name] for name in _FIGURES} | {name: table(name) for name in TABLES}
    history = WaitHistory(*(table(f"wait_{name}") for name in _HISTORY))
    return parts | {"cluster": read_cluster(table("nodes")).cluster, "_history": history}
