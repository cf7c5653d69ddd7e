"""A sweep's folder. Each file appears whole or not at all, so that any number of sweeps can share it."""

import json
from collections.abc import Iterable
from io import BytesIO
from pathlib import Path

import pandas as pd

from schedlab.folders import write_whole
from schedlab.sweeps.tasks import Outcome
from sim.errors import InputError

FORMAT = 1
MARKER = "sweep.json"
TABLE = "sweep.parquet"


class Store:
    """Without a folder, it keeps only the runs' tables, in memory."""

    def __init__(self, folder: Path | None) -> None:
        self.folder = folder
        self._in_memory: dict[str, bytes] = {}

    def check(self) -> None:
        """Refuse a folder that holds something else, or a later format."""
        if self.folder is None or not self.folder.exists():
            return
        if self.folder.is_file():
            raise InputError(f"{self.folder} is a file; choose another folder")
        others = sorted(path.name for path in self.folder.iterdir() if not path.name.startswith("."))
        if not (self.folder / MARKER).exists():
            if others:
                raise InputError(f"{self.folder} holds {others[0]}, and is no sweep's folder; choose another")
            return
        try:
            is_later = json.loads((self.folder / MARKER).read_text(encoding="utf-8"))["format"] > FORMAT
        except (OSError, ValueError, KeyError, TypeError):
            raise InputError(f'{self.folder / MARKER} is damaged; make it {{"format": {FORMAT}}}') from None
        if is_later:
            raise InputError(f"{self.folder}: saved in a newer format than this schedlab reads; upgrade it")

    def create(self) -> None:
        if self.folder and not (self.folder / MARKER).exists():
            self.write(MARKER, json.dumps({"format": FORMAT}).encode())

    def write(self, name: str, content: bytes) -> None:
        if self.folder:
            write_whole(self.folder / name, content, remedy="make room, and run the same again to do what is missing")

    def get(self, key: str, tables: Iterable[str]) -> Outcome | None:
        """None unless the run is there, readable and with these tables."""
        if self.folder is None or not all((self.folder / _name(key, f"{name}.parquet")).is_file() for name in tables):
            return None
        try:
            stored = json.loads((self.folder / _name(key, "json")).read_bytes())
            return Outcome(dict(stored["summary"]), list(stored["warnings"]))
        except (OSError, ValueError, KeyError, TypeError):
            return None

    def put(self, key: str, outcome: Outcome) -> None:
        for name, content in outcome.tables.items():
            if self.folder is None:
                self._in_memory[_name(key, f"{name}.parquet")] = content
            self.write(_name(key, f"{name}.parquet"), content)
        self.write(_name(key, "json"), json.dumps({"summary": outcome.summary, "warnings": outcome.warnings}).encode())

    def table(self, key: str, name: str) -> pd.DataFrame:
        file = _name(key, f"{name}.parquet")
        try:
            return pd.read_parquet(self.folder / file if self.folder else BytesIO(self._in_memory[file]))
        except (KeyError, FileNotFoundError):
            raise InputError(f"the sweep did not keep the table {name}; run it again with keep={name}") from None
        except (OSError, ValueError):
            raise InputError(f"{self.folder}/{file} is damaged; delete it, and run the sweep again") from None


def _name(key: str, ending: str) -> str:
    return f"runs/{key[:2]}/{key}.{ending}"
