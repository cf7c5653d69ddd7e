"""A sweep's folder. Each file appears whole or not at all, so that any number of sweeps can share it."""

import json
from collections.abc import Iterable
from io import BytesIO
from pathlib import Path

import pandas as pd

from schedlab.atomic_files import check_own_file, file_errors, write_whole
from schedlab.sweeps.workers.tasks import Outcome
from sim.base.errors import InputError

FORMAT = 1
MARKER = "sweep.json"
TABLE = "sweep.parquet"
CSV = "runs.csv"


class Store:
    """Keeps each finished run under its key, so that no sweep repeats it."""

    def __init__(self, folder: Path | None) -> None:
        """Touch no file yet. Without a folder, the store keeps only the runs' tables, in memory."""
        self.folder = folder
        self._in_memory: dict[str, bytes] = {}

    def check(self) -> None:
        """Refuse a folder that holds something else, or a later format."""
        if self.folder is None or not self.folder.exists():
            return
        if self.folder.is_file():
            raise InputError(f"{self.folder} is a file; choose another folder")
        with file_errors(self.folder, "read", "choose another folder"):
            others = sorted(path.name for path in self.folder.iterdir() if not path.name.startswith("."))
            marker = self.folder / MARKER
            if not marker.is_file():
                if others:
                    raise InputError(f"{self.folder} holds {others[0]}, and is no sweep's folder; choose another")
                return
            content = marker.read_bytes()
        try:
            about = json.loads(content)
            is_ours, is_later = about == {"format": FORMAT}, about["format"] > FORMAT
        except (ValueError, KeyError, TypeError, RecursionError):
            is_ours = is_later = False
        if is_later:
            raise InputError(f"{self.folder}: saved in a newer format than this schedlab reads; upgrade it")
        if not is_ours:
            remedy = f'choose another folder, or if this is a sweep\'s, make it {{"format": {FORMAT}}}'
            raise InputError(f"{marker} is damaged or is not schedlab's; {remedy}")

    def check_tables(self) -> None:
        """Refuse to go on if a file of the user's has the name of one of the sweep's tables."""
        if self.folder:
            for name, is_ours in ((TABLE, _is_our_table), (CSV, _is_our_csv)):
                check_own_file(self.folder / name, is_ours, "move it away, and run the sweep again")

    def create(self) -> None:
        """Mark the folder as a sweep's, and make it if it does not exist."""
        if self.folder and not (self.folder / MARKER).exists():
            self.write(MARKER, json.dumps({"format": FORMAT}).encode())

    def write(self, name: str, content: bytes) -> None:
        """Write one file of the folder, if there is a folder."""
        if self.folder:
            write_whole(self.folder / name, content, remedy="make room, and run the same again to do what is missing")

    def get(self, key: str, tables: Iterable[str]) -> Outcome | None:
        """Return a stored run's outcome, or None unless it is there, readable, reusable and has these tables."""
        if self.folder is None or not all((self.folder / _name(key, f"{name}.parquet")).is_file() for name in tables):
            return None
        try:
            stored = json.loads((self.folder / _name(key, "json")).read_bytes())
            outcome = Outcome(dict(stored["summary"]), list(map(str, stored["warnings"])))
            return outcome if stored.get("reusable", True) and "completed" in outcome.summary else None
        except (OSError, ValueError, KeyError, TypeError, RecursionError):
            return None

    def put(self, key: str, outcome: Outcome) -> None:
        """Store a run. Its summary is written last, so that a run that is found has its tables."""
        for name, content in outcome.tables.items():
            if self.folder is None:
                self._in_memory[_name(key, f"{name}.parquet")] = content
            self.write(_name(key, f"{name}.parquet"), content)
        stored = {"summary": outcome.summary, "warnings": outcome.warnings, "reusable": outcome.is_reusable}
        self.write(_name(key, "json"), json.dumps(stored).encode())

    def table(self, key: str, name: str) -> pd.DataFrame:
        """Return one of the tables that were kept of a run."""
        file = _name(key, f"{name}.parquet")
        try:
            return pd.read_parquet(self.folder / file if self.folder else BytesIO(self._in_memory[file]))
        except (KeyError, FileNotFoundError):
            raise InputError(f"the sweep did not keep the table {name}; run it again with keep={name}") from None
        except (OSError, ValueError):
            raise InputError(f"{self.folder}/{file} is damaged; delete it, and run the sweep again") from None


def _is_our_table(file: Path) -> bool:
    try:
        return {"axes", "warnings", "against"} <= pd.read_parquet(file, columns=["key"]).attrs.keys()
    except (ValueError, KeyError):
        return False


def _is_our_csv(file: Path) -> bool:
    """Tell by the heading, and by the key that ends each row."""
    try:
        table = pd.read_csv(file, dtype=str, keep_default_na=False)
    except ValueError:
        return False
    has_heading = list(table.columns[-2:]) == ["error", "key"] and {"seed", "status"} <= set(table.columns)
    return has_heading and bool(table["key"].str.fullmatch("[0-9a-f]{32}", na=False).all())


def _name(key: str, ending: str) -> str:
    return f"runs/{key[:2]}/{key}.{ending}"
