"""Notices, in a worker, when a run loads code of the user's that its key does not cover."""

import os
import sys
from importlib.machinery import SourceFileLoader
from pathlib import Path
from typing import Any

from schedlab.sweeps.sources import digest, is_library, is_own_module


class ImportWatcher:
    """Records the user's code that runs load. It changes the interpreter for good, so only a worker has one."""

    def __init__(self) -> None:
        """Start with nothing recorded. The watching starts at the first `begin`."""
        self._opened: set[str] = set()
        self._digests: dict[str, str] = {}
        self._modules_at_start: set[str] | None = None

    def begin(self, covered: frozenset[str]) -> None:
        """Start a run. If earlier runs loaded other code than this one's, it has to load its own afresh."""
        if self._modules_at_start is None:
            self._modules_at_start = set(sys.modules)
            sys.addaudithook(self._note)
            _bypass_bytecode_cache()
        if not self.is_within(covered):
            for name in sys.modules.keys() - self._modules_at_start:
                if is_own_module(sys.modules[name]):
                    del sys.modules[name]
            self._opened.clear()
            self._digests.clear()

    def is_within(self, covered: frozenset[str]) -> bool:
        """Tell whether all of the user's code that is loaded from files has one of these digests."""
        for file in self._opened - self._digests.keys():
            self._digests[file] = digest(Path(file))
        return covered.issuperset(self._digests.values())

    def _note(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and isinstance(arguments[0], str | os.PathLike):
            file = os.fsdecode(arguments[0])
            is_code = file.endswith(".py") or (file.endswith(".zip") and file in sys.path)
            # To show a line in a warning or a traceback, Python opens its file through tokenize.
            if is_code and not is_library(file) and sys._getframe(1).f_globals.get("__name__") != "tokenize":
                self._opened.add(file)


def _bypass_bytecode_cache() -> None:
    """Make Python compile the user's files afresh, as a .pyc survives an edit that keeps their size and second."""
    usual = SourceFileLoader.path_stats

    def path_stats(self: SourceFileLoader, path: str) -> Any:
        if is_library(path):
            return usual(self, path)
        raise OSError("not to be cached")

    SourceFileLoader.path_stats = path_stats  # type: ignore[method-assign]
