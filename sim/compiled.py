"""Loads the compiled modules in the place of their source, if they were built from exactly that source.

`hatch_build.py` makes them. Every import of `sim` runs this check, so it imports little.
"""

import os
import sys
from importlib.machinery import EXTENSION_SUFFIXES, ExtensionFileLoader, ModuleSpec
from importlib.util import source_hash, spec_from_file_location
from pathlib import Path

ROOT = Path(__file__).parent.parent
FOLDER = ROOT / "sim" / "_binaries" / EXTENSION_SUFFIXES[0].split(".")[1]
"""Where this version of Python has its binaries. Each is named `<module>-<key><suffix>`."""
STAMP = FOLDER / "stamp"
"""Holds the hash of the source, and then the names of the binaries that were built from it, one on each line."""


def declarations() -> list[str]:
    """Return the paths of all `.pxd` files. A module is compiled if it has one beside it."""
    found = []
    folders = [str(ROOT / "policies"), str(ROOT / "sim")]
    for folder in folders:
        for entry in os.scandir(folder):
            if entry.name.startswith("."):
                continue
            if entry.name.endswith(".pxd"):
                found.append(entry.path)
            elif entry.is_dir() and not entry.name.startswith("_"):
                folders.append(entry.path)
    return sorted(found)


def hash_of_source() -> str:
    """Return one hash of all `.pxd` files and of the modules beside them."""
    parts = []
    for declaration in declarations():
        module = declaration.removesuffix("pxd") + "py"
        parts += [os.fsencode(module.removeprefix(str(ROOT))), _content(declaration), _content(module)]
    return source_hash(b"\0".join(parts)).hex()


def _content(path: str) -> bytes:
    try:
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123 - making a Path takes as long as the reading
            return file.read()
    except FileNotFoundError:
        return b""


class _Finder:
    """Tells `import` where the compiled modules are."""

    def __init__(self, binaries: list[str]) -> None:
        self._binaries = {name.partition("-")[0]: name for name in binaries}

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name not in self._binaries:
            return None
        file = str(FOLDER / self._binaries[name])
        return spec_from_file_location(name, file, loader=ExtensionFileLoader(name, file))


def install() -> str | None:
    """Have all the compiled modules used, or else none of them, and then return why not."""
    if os.environ.get("SCHEDLAB_COMPILED") == "0":
        return "SCHEDLAB_COMPILED is 0"
    if not STAMP.exists():
        return "nothing was built for this Python; install again with a C compiler and Python's headers"
    built_from, *binaries = STAMP.read_text(encoding="utf-8").split("\n")
    if built_from != hash_of_source() or not set(binaries).issubset(file.name for file in FOLDER.iterdir()):
        reason = "the build does not match the source; install again, or run python hatch_build.py"
        print(f"schedlab runs uncompiled: {reason}", file=sys.stderr)
        return reason
    sys.meta_path.insert(0, _Finder(binaries))
    return None
