"""A hash of what an object would do in a run: its data, and the code that its author wrote.

A pickle will not serve. It names imported code without its content, and differs from one process to the next.
"""

import copyreg
import dis
import hashlib
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from functools import cache
from importlib.machinery import PathFinder
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
import pandas as pd

_PACKAGES = ("schedlab", "policies", "workloads", "sim")
_ROOT = Path(__file__).parents[2]
_LIBRARY_FOLDERS = (
    *(Path(sysconfig.get_path(name)) for name in ("stdlib", "platstdlib")),
    *(_ROOT / name for name in _PACKAGES),
)
_INCIDENTAL = ("__module__", "__dict__", "__weakref__", "__doc__", "__firstlineno__", "__slotnames__", "_abc_impl")


@cache
def product() -> str:
    """All our code, as the version number does not change with every fix."""
    files = sorted(path for name in _PACKAGES for path in (_ROOT / name).rglob("*.py"))
    return hashlib.sha256("\0".join(path.read_text(encoding="utf-8") for path in files).encode()).hexdigest()


def _is_library(file: str | None) -> bool:
    if file is None:
        return True
    path = Path(file)
    return not {"site-packages", "dist-packages"}.isdisjoint(path.parts) or any(
        map(path.is_relative_to, _LIBRARY_FOLDERS)
    )


class Fingerprint:
    def __init__(self, *things: object) -> None:
        self.own_modules: dict[str, ModuleType] = {}
        """The user's modules that were met, which a worker may not be able to import."""
        self._hash = hashlib.sha256()
        self._seen: dict[int, tuple[int, object]] = {}
        self._add(things)
        self.text = self._hash.hexdigest()

    def _write(self, text: str | bytes) -> None:
        data = text.encode(errors="backslashreplace") if isinstance(text, str) else text
        self._hash.update(b"%d:%b" % (len(data), data))

    def _add(self, thing: Any) -> None:
        if thing is None or type(thing) in (bool, int, float, complex, str, bytes):
            self._write(repr(thing))
        elif type(thing) is tuple:
            self._write(f"({len(thing)}")
            for each in thing:
                self._add(each)
        elif id(thing) in self._seen:
            self._write(f"again {self._seen[id(thing)][0]}")
        else:
            # The object is kept, so that its id is not given to another.
            self._seen[id(thing)] = (len(self._seen), thing)
            self._add((type(thing).__name__, *self._parts(thing)))

    def _parts(self, thing: Any) -> tuple[Any, ...]:
        if type(thing) in (list, dict):
            return tuple(thing.items() if isinstance(thing, dict) else thing)
        if isinstance(thing, set | frozenset):
            return tuple(sorted(Fingerprint(each).text for each in thing))
        if isinstance(thing, pd.DataFrame):
            cells = thing.astype(dict.fromkeys(thing.select_dtypes(object, "string"), str))
            return (*map(str, thing.dtypes.items()), pd.util.hash_pandas_object(cells).to_numpy())
        if isinstance(thing, np.ndarray) and thing.dtype != object:
            return (str(thing.dtype), thing.shape, hashlib.sha256(thing.tobytes()).digest())
        if isinstance(thing, ModuleType):
            return self._module(thing)
        if isinstance(thing, CodeType):
            return (thing.co_code, thing.co_consts, thing.co_names, thing.co_varnames, thing.co_exceptiontable)
        if isinstance(thing, FunctionType | type):
            return self._definition(thing)
        if isinstance(thing, staticmethod | classmethod | property):
            return (thing.fget, thing.fset) if isinstance(thing, property) else (thing.__func__,)
        if isinstance(thing, Mapping) and not hasattr(thing, "__dict__"):
            return tuple(thing.items())
        return self._state(thing)

    def _state(self, thing: Any) -> tuple[Any, ...]:
        try:
            reduce = copyreg.dispatch_table.get(type(thing))
            recipe = reduce(thing) if reduce else thing.__reduce_ex__(4)
        except Exception:
            # This may hold an address, and so never match again: a run too many, but never a stale one.
            return (type(thing), repr(thing))
        if isinstance(recipe, str):
            return (recipe, getattr(thing, "__wrapped__", None))
        return tuple(tuple(part) if isinstance(part, Iterator) else part for part in recipe)

    def _is_own(self, module: ModuleType | None) -> bool:
        if module is None or module.__name__ == "__main__":
            return True
        if _is_library(getattr(module, "__file__", None)):
            return False
        self.own_modules[module.__name__] = module
        return True

    def _module(self, module: ModuleType) -> tuple[Any, ...]:
        """Of the user's own, the code that is loaded counts, which is not the file's if that was edited since."""
        if not self._is_own(module):
            return (module.__name__, str(getattr(module, "__version__", "")))
        return tuple((name, value) for name, value in vars(module).items() if not name.startswith("__"))

    def _definition(self, thing: FunctionType | type) -> tuple[Any, ...]:
        module = sys.modules.get(thing.__module__)
        is_inner = "<" in thing.__qualname__
        if not self._is_own(module) and not is_inner:
            is_ours = thing.__module__.partition(".")[0] in _PACKAGES
            return (
                thing.__module__,
                thing.__qualname__,
                "" if is_ours else _content(getattr(module, "__file__", None)),
            )
        if isinstance(thing, type):
            return (
                thing.__name__,
                thing.__bases__,
                *(each for each in vars(thing).items() if each[0] not in _INCIDENTAL),
            )
        codes = list(_nested(thing.__code__))
        names = dict.fromkeys(name for code in codes for name in code.co_names)
        imported = [
            each.argval for code in codes for each in dis.get_instructions(code) if each.opname == "IMPORT_NAME"
        ]
        return (
            *(thing.__name__, thing.__code__, thing.__defaults__, thing.__kwdefaults__, vars(thing)),
            *(_contents(cell) for cell in thing.__closure__ or ()),
            *((name, thing.__globals__[name]) for name in names if name in thing.__globals__),
            *map(_own_source, imported),
        )


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def _contents(cell: Any) -> Any:
    try:
        return cell.cell_contents
    except ValueError:
        return None


def _own_source(name: str) -> tuple[bytes, ...]:
    """Of a module or package that a function imports only when it is called."""
    spec = PathFinder.find_spec(name.partition(".")[0]) if name else None
    if spec is None or spec.origin is None or _is_library(spec.origin):
        return ()
    files = sorted(Path(spec.origin).parent.rglob("*.py")) if spec.submodule_search_locations else [Path(spec.origin)]
    return tuple(_content(str(file)) for file in files)


def _content(file: str | None) -> bytes:
    return hashlib.sha256(Path(file).read_bytes()).digest() if file and Path(file).is_file() else b""
