"""A hash of what an object would do in a run: its data, and the code that its author wrote.

A pickle will not serve. It names imported code without its content, and differs from one process to the next.
"""

import copyreg
import hashlib
import sys
from collections.abc import Iterator, Mapping
from functools import cache
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
import pandas as pd

from schedlab.shadowing import PACKAGES
from schedlab.sweeps.sources import ROOT, Import, Sources, imports_in, is_own_module, nested

_INCIDENTAL = ("__module__", "__dict__", "__weakref__", "__doc__", "__firstlineno__", "__slotnames__", "_abc_impl")


@cache
def code_hash() -> str:
    """Return a hash of all our code, as the version number does not change with every fix."""
    files = sorted(path for name in PACKAGES for kind in ("*.py", "*.pxd") for path in (ROOT / name).rglob(kind))
    return hashlib.sha256("\0".join(path.read_text(encoding="utf-8") for path in files).encode()).hexdigest()


class Fingerprint:
    """Hashes the code that is loaded, which is sent to the workers, and the files that they would import."""

    def __init__(self, *things: object, sources: Sources | None = None) -> None:
        """Hash the things into `text`. Fingerprints that share `sources` read each file only once."""
        self.own_modules: dict[str, ModuleType] = {}
        """The user's modules that were met, which a worker may not be able to import."""
        self.has_own_code = False
        self._sources = sources or Sources()
        self._imports: set[Import] = set()
        self._hash = hashlib.sha256()
        self._seen: dict[int, tuple[int, object]] = {}
        self._add(things)
        files = self._sources.reached_from(self._imports)
        self._write(repr(files))
        self.files = frozenset(digest for _, digest in files)
        """The digests of the files that it covers."""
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
            if _is_our_function(thing):
                # Its type depends on whether it is compiled, and `code_hash` covers its content.
                self._add(("our function", thing.__module__, thing.__qualname__))
            else:
                self._add((type(thing).__name__, *self._parts(thing)))

    def _parts(self, thing: Any) -> tuple[Any, ...]:
        """Return the things that are hashed in the place of this one."""
        if type(thing) is list:
            return tuple(thing)
        if type(thing) is dict:
            return tuple(thing.items())
        if isinstance(thing, set | frozenset):
            return tuple(sorted(thing, key=lambda each: Fingerprint(each, sources=self._sources).text))
        if isinstance(thing, pd.DataFrame):
            cells = thing.astype(dict.fromkeys(thing.select_dtypes(object, "string"), str))
            return (*map(str, thing.dtypes.items()), pd.util.hash_pandas_object(cells).to_numpy())
        if isinstance(thing, np.ndarray) and thing.dtype != object:
            return (str(thing.dtype), thing.shape, hashlib.sha256(thing.tobytes()).digest())
        if isinstance(thing, ModuleType | CodeType | FunctionType | type | staticmethod | classmethod | property):
            return self._code(thing)
        if isinstance(thing, Mapping) and not hasattr(thing, "__dict__"):
            return tuple(thing.items())
        return self._state(thing)

    def _code(self, thing: Any) -> tuple[Any, ...]:
        """Return the parts of a module, a function or a class, or of what wraps a method."""
        if isinstance(thing, ModuleType):
            return self._module(thing)
        if isinstance(thing, CodeType):
            return (thing.co_code, thing.co_consts, thing.co_names, thing.co_varnames, thing.co_exceptiontable)
        if isinstance(thing, FunctionType | type):
            return self._definition(thing)
        if isinstance(thing, property):
            return (thing.fget, thing.fset)
        return (thing.__func__,)

    def _state(self, thing: Any) -> tuple[Any, ...]:
        """Return what pickle would store of an object."""
        try:
            reduce = copyreg.dispatch_table.get(type(thing))
            recipe = reduce(thing) if reduce else thing.__reduce_ex__(4)
        except Exception:
            # This may hold an address, and so never match again: a run too many, but never a stale one.
            return (type(thing), repr(thing))
        if isinstance(recipe, str):
            # It is sent by name, and so a worker imports its module.
            self._imports.add(Import(str(getattr(thing, "__module__", ""))))
            return (recipe, getattr(thing, "__wrapped__", None))
        return tuple(tuple(part) if isinstance(part, Iterator) else part for part in recipe)

    def _is_own(self, module: ModuleType | None) -> bool:
        """Tell whether a module is the user's, and note it either as that or as an import."""
        if module is not None and module.__name__ != "__main__":
            is_made_by_hand = not hasattr(module, "__file__") and module.__name__ not in sys.modules
            if not is_own_module(module) and not is_made_by_hand:
                self._imports.add(Import(module.__name__))
                return False
            self.own_modules[module.__name__] = module
        self.has_own_code = True
        return True

    def _module(self, module: ModuleType) -> tuple[Any, ...]:
        """Return a library's name and version, or the members of a user's module, whose file may have changed."""
        if not self._is_own(module):
            return (module.__name__, str(getattr(module, "__version__", "")))
        members = vars(module).items()
        if is_namespace(module):
            # A worker may have to import these itself.
            self._imports.update(Import(f"{module.__name__}.{name}") for name, _ in members)
        return tuple((name, value) for name, value in members if not name.startswith("__") or name == "__getattr__")

    def _definition(self, thing: FunctionType | type) -> tuple[Any, ...]:
        """Return the name of a library's function or class, or the content of the user's own."""
        # A wrapper takes the module's name from the function that it wraps, and either may be the user's.
        homes = (thing.__module__, getattr(thing, "__globals__", {}).get("__name__", thing.__module__))
        are_own = [self._is_own(sys.modules.get(name)) for name in homes]
        if not any(are_own) and "<" not in thing.__qualname__:
            return (thing.__module__, thing.__qualname__)
        if isinstance(thing, type):
            members = [(name, member) for name, member in vars(thing).items() if name not in _INCIDENTAL]
            return (thing.__name__, thing.__bases__, *members)
        return self._function(thing)

    def _function(self, function: FunctionType) -> tuple[Any, ...]:
        """Return a function's code and the values that it can reach, and note what it imports."""
        code, namespace = function.__code__, function.__globals__
        self._imports.update(imports_in(code, namespace.get("__package__") or ""))
        names = dict.fromkeys(name for each in nested(code) for name in each.co_names)
        enclosed = [_contents(cell) for cell in function.__closure__ or ()]
        used_globals = [(name, namespace[name]) for name in names if name in namespace]
        defaults = (function.__defaults__, function.__kwdefaults__)
        return (function.__name__, code, *defaults, vars(function), *enclosed, *used_globals)


def _is_our_function(thing: Any) -> bool:
    """Tell whether this is a function or method of schedlab's that wraps nothing of the user's, compiled or not."""
    if type(thing).__name__ not in ("function", "cython_function_or_method"):
        return False
    homes = (thing.__module__, thing.__globals__.get("__name__"))
    return "<" not in thing.__qualname__ and all(str(home).partition(".")[0] in PACKAGES for home in homes)


def is_namespace(module: ModuleType) -> bool:
    """Tell whether one of the user's modules is a folder without `__init__.py`."""
    return not getattr(module, "__file__", None)


def _contents(cell: Any) -> Any:
    try:
        return cell.cell_contents
    except ValueError:
        return None
