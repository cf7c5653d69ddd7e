"""Finds a user's code by its name: `file.py:name`, `package.module:name`, or the name of an entry point."""

import inspect
import re
import sys
from collections.abc import Callable
from functools import partial, reduce
from importlib import import_module, invalidate_caches
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any

from sim.base.errors import InputError, suggest
from sim.base.text import read_text

MODULE_PREFIX = "_schedlab_policy_"
"""What the modules that are made of users' files are called."""
IN_FILE = re.compile(r"(?P<file>[^=]+?\.py):(?P<name>\w*)")
IN_MODULE = re.compile(r"(?P<module>[^\W\d]\w*(?:\.[^\W\d]\w*)*):(?P<name>[^\W\d]\w*)")

packages: set[str] = set()
"""Those that code has been loaded from, so that an error in one can be told as the user's."""


def load(value: Any, group: str) -> Any:
    """Return what a text names, and anything else as it is. Entry points are those of the group `schedlab.GROUP`."""
    found = find(value.strip(), group) if isinstance(value, str) else value
    if found is None:
        names = "".join(f", or {name}" for name in entry_points(group))
        raise InputError(f"{value!r:.80} names no code; give file.py:name or package.module:name{names}")
    return found


def find(text: str, group: str) -> Any:
    """Return what a text names, or None if it is in none of the three forms."""
    if in_file := IN_FILE.fullmatch(text):
        path = Path(in_file["file"])
        return defined_in(path, read_text(path), in_file["name"])
    if in_module := IN_MODULE.fullmatch(text):
        return _imported(in_module["module"], in_module["name"])
    point = entry_points(group).get(text)
    return point and _imported(point.module, point.attr or "")


def entry_points(group: str) -> dict[str, Any]:
    """Return the entry points that installed packages have in `schedlab.GROUP`, by name."""
    from importlib import metadata  # Late, since it is slow to import.

    return {point.name: point for point in metadata.entry_points(group=f"schedlab.{group}")}


def _imported(name: str, member: str) -> Any:
    top = name.partition(".")[0]
    invalidate_caches()
    if top not in sys.modules and find_spec(top) is None and (Path(top).is_dir() or Path(f"{top}.py").is_file()):
        # The command, unlike `python`, does not look in the current folder. At the end, that shadows nothing.
        sys.path.append(str(Path.cwd()))
    packages.add(top)
    try:
        module = import_module(name)
    except ModuleNotFoundError as error:
        if not f"{name}.".startswith(f"{error.name}."):
            raise InputError(f"{name}: it imports {error.name}, which is missing; install that") from None
        raise InputError(f"there is no module {error.name}; install its package, or run from its folder") from None
    except SyntaxError as error:
        raise InputError(f"{error.filename}, line {error.lineno}: {error.msg}; correct the Python") from None
    return _member(module, member, name)


def defined_in(path: Path, source: str, name: str) -> Any:
    """Run a user's file as a module, and return what it defines under this name."""
    # Run from the text just read, as a cached .pyc can outlive a quick edit.
    module = sys.modules[MODULE_PREFIX + path.stem] = ModuleType(MODULE_PREFIX + path.stem)
    module.__file__ = str(path)
    try:
        code = compile(source, path, "exec")
    except SyntaxError as error:
        raise InputError(f"{path}, line {error.lineno}: {error.msg}; correct the Python") from None
    try:
        exec(code, vars(module))
    except ImportError as error:
        if "relative import" not in str(error):
            raise
        dotted = ".".join(path.with_suffix("").parts[-2:])
        raise InputError(f"{path}: it is part of a package; name it as such, as in {dotted}:{name}") from None
    return _member(module, name, path)


def _member(module: ModuleType, name: str, where: str | Path) -> Any:
    try:
        return reduce(getattr, name.split("."), module)
    except AttributeError:
        own = [key for key, value in vars(module).items() if getattr(value, "__module__", "") == module.__name__]
        short = where.name if isinstance(where, Path) else where
        raise InputError(f"{where}: it defines no {name!r}; write {short}:NAME, and {suggest(name, own)}") from None


def name_of(code: Any) -> str:
    """Return what to call a function, a class or an object. It is the same in every process."""
    return name_of(code.func) if isinstance(code, partial) else getattr(code, "__name__", type(code).__name__)


def checked_function(function: Any, arguments: str) -> Callable[..., Any]:
    """Return a function that can be called with these arguments, and refuse anything else."""
    try:
        inspect.signature(function).bind(*arguments.split(", "))
    except TypeError:
        raise InputError(f"{name_of(function)} is no function of ({arguments}); correct it") from None
    except ValueError:
        pass
    checked: Callable[..., Any] = function
    return checked
