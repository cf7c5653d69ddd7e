"""Finds the files of the user's code that a run can import, without importing any of them."""

import dis
import hashlib
import re
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from importlib import invalidate_caches
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import CodeType
from typing import NamedTuple

from schedlab.shadowing import PACKAGES
from schedlab.warning import ignoring

ROOT = Path(__file__).parents[2]

_LIBRARY_FOLDERS = (
    *(Path(sysconfig.get_path(name)) for name in ("stdlib", "platstdlib")),
    *(ROOT / name for name in PACKAGES),
)
_NEVER_THE_USERS = {
    *PACKAGES,
    "numpy",
    "pandas",
    "scipy",
    "pyarrow",
    "pydantic",
    "pydantic_core",
    "matplotlib",
    "simpy",
}
_IMPORTERS = {"import_module", "__import__", "run_module", "resolve_name", "iter_modules", "walk_packages"}
_MOST_FOLLOWED = 50
"""The files of an installed package whose imports are followed. Those of a large library would take minutes."""
_MODULE_NAME = re.compile(r"[^\W\d]\w*(\.\w+)*")


class Import(NamedTuple):
    """Names a module that some code may import."""

    name: str
    is_whole: bool = False
    """Whether any module inside it may be imported too."""


def is_installed(file: str) -> bool:
    """Tell whether a package manager put this file where it is."""
    return not {"site-packages", "dist-packages"}.isdisjoint(Path(file).parts)


def is_library(file: str) -> bool:
    """Tell whether this file is installed, or is part of Python or schedlab."""
    return is_installed(file) or any(map(Path(file).is_relative_to, _LIBRARY_FOLDERS))


def is_own_module(module: object) -> bool:
    """Tell whether a loaded module, or a package without `__init__.py`, comes from the user's files."""
    names = getattr(module, "__dict__", {})
    places = [names["__file__"]] if names.get("__file__") else names.get("__path__", ())
    try:
        return not all(map(is_library, places))
    except KeyError:
        # The folders of an inner package are looked up through its parent, which is no longer loaded.
        return True


def digest(file: Path) -> str:
    """Return a hash of a file's name and content, which is the same in any folder."""
    try:
        return f"{file.name!a} {hashlib.sha256(file.read_bytes()).hexdigest()}"
    except OSError:
        return f"{file.name!a} unreadable"


def nested(code: CodeType) -> Iterator[CodeType]:
    """Yield this code, and that of all that is defined in it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested(constant)


def imports_in(code: CodeType, package: str) -> Iterator[Import]:
    """Yield what this code imports. If it imports by computed names, any of its texts may be one."""
    codes = list(nested(code))
    is_computed = any(_IMPORTERS.intersection(each.co_names) for each in codes)
    if is_computed:
        yield Import(package, is_whole=True)
    for each in codes:
        yield from _import_statements(each, package, is_computed)
        if is_computed:
            yield from (Import(text.strip("."), True) for text in each.co_consts if isinstance(text, str))


def _import_statements(code: CodeType, package: str, is_computed: bool) -> Iterator[Import]:
    """Yield the modules that the code's own `import` statements name, and each member, which may be a module too."""
    steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    for level, members, step in zip(steps, steps[1:], steps[2:], strict=False):
        if step.opname != "IMPORT_NAME":
            continue
        base = package.rsplit(".", level.argval - 1)[0] if level.argval else ""
        name = f"{base}.{step.argval}".strip(".")
        yield Import(name, is_computed or members.argval == ("*",))
        for member in members.argval or ():
            yield Import(f"{name}.{member}")


class Sources:
    """Follows imports through the user's files. It reads each module once, and so serves a single sweep."""

    def __init__(self) -> None:
        """Start with no module read."""
        self._modules: dict[Import, tuple[list[str], list[Import]]] = {}

    def reached_from(self, imports: Iterable[Import]) -> list[tuple[str, str]]:
        """Return the name and digest of each file that these imports can lead to, in a fixed order."""
        seen = set(imports)
        unseen, files = list(seen), set[tuple[str, str]]()
        if unseen and not self._modules:
            invalidate_caches()
        while unseen:
            wanted = unseen.pop()
            if wanted not in self._modules:
                self._modules[wanted] = _read(wanted)
            digests, further = self._modules[wanted]
            files.update((wanted.name, each) for each in digests)
            unseen += set(further) - seen
            seen.update(further)
        return sorted(files)


def _read(wanted: Import) -> tuple[list[str], list[Import]]:
    """Return the digests of a module's files, and what importing it can import."""
    top, parent = wanted.name.partition(".")[0], wanted.name.rpartition(".")[0]
    if not _MODULE_NAME.fullmatch(wanted.name) or top in _NEVER_THE_USERS:
        return [], []
    further = [Import(parent)]
    found = _find(wanted.name)
    if found is None:
        return [], further
    file, folders = found
    if file is None:
        return [], further + _modules_inside(wanted, folders)
    if is_installed(file):
        digests, imported = _read_installed(wanted, Path(file), folders)
        return digests, further + imported
    if is_library(file):
        return [], []
    further += _modules_inside(wanted, folders)
    further += _imports_of(Path(file), wanted.name if folders else parent)
    return [digest(Path(file))], further


def _read_installed(wanted: Import, file: Path, folders: list[str]) -> tuple[list[str], list[Import]]:
    """Do as `_read` for an installed module. It may be the user's own package, so all its files count."""
    is_top_level = "." not in wanted.name
    files = {file}
    if is_top_level or wanted.is_whole:
        for folder in folders:
            files.update(Path(folder).rglob("*.py"))
    imported: list[Import] = []
    if is_top_level and len(files) <= _MOST_FOLLOWED:
        for each in files:
            imported += _imports_of(each, wanted.name)
    return list(map(digest, files)), imported


def _modules_inside(wanted: Import, folders: list[str]) -> list[Import]:
    """Return every module in a package's folders, if any of them may be imported."""
    if not wanted.is_whole:
        return []
    modules = []
    for folder in folders:
        for file in Path(folder).rglob("*.py"):
            parts = [part for part in file.relative_to(folder).with_suffix("").parts if part != "__init__"]
            modules.append(Import(".".join([wanted.name, *parts])))
    return modules


def _imports_of(file: Path, package: str) -> list[Import]:
    try:
        with ignoring():
            return list(imports_in(compile(file.read_bytes(), file, "exec", dont_inherit=True), package))
    except (OSError, SyntaxError, ValueError):
        # It is compiled already, or a run that imports it fails and is not stored.
        return []


def _find(name: str) -> tuple[str | None, list[str]] | None:
    """Return the file and the folders that a new process would take for a module, whatever this one has loaded."""
    parent, _, last = name.rpartition(".")
    spec: ModuleSpec | None = None
    if not parent:
        specs = (finder.find_spec(name, None) for finder in sys.meta_path if hasattr(finder, "find_spec"))
        spec = next(filter(None, specs), None)
    elif (outer := _find(parent)) and outer[1]:
        # Under its full name, a folder without __init__.py would look for its parent among the loaded modules.
        spec = PathFinder.find_spec(last, outer[1])
    if spec is None:
        return None
    return spec.origin if spec.has_location else None, list(spec.submodule_search_locations or ())
