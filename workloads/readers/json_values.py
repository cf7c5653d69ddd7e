"""Parses JSON and takes values from it, with errors that name the place."""

import json
import reprlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sim.base.errors import InputError
from workloads.readers.json_escapes import check_escapes


@contextmanager
def reading_json(source: str) -> Iterator[None]:
    """Turn the errors of Python's parser into an `InputError`."""
    try:
        yield
    except ValueError as error:
        raise InputError(f"{source}: not JSON ({error}); correct it, or export it again") from None
    except RecursionError:
        raise InputError(
            f"{source}: not JSON that can be read, as it is nested too deeply; keep to 100 levels"
        ) from None


def parse_json(text: str, source: str) -> tuple[Any, list[str]]:
    """Return the content, and a warning for each of the first ten keys that an object has twice."""
    check_escapes(text, source)
    repeated: dict[str, None] = {}

    def as_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        entries = dict(pairs)
        if len(entries) < len(pairs):
            repeated.update({key: None for key, count in Counter(key for key, _ in pairs).items() if count > 1})
        return entries

    with reading_json(source):
        content = json.loads(text, object_pairs_hook=as_object)
    return content, [f"the key {key[:80]!r} is given twice, and its last value is used" for key in list(repeated)[:10]]


def entry(parent: Any, key: str, kind: Any, where: str, default: Any = ...) -> Any:
    """Return the value of `key` in a JSON object. Refuse one of another `kind`, or a missing one with no `default`."""
    value = parent.get(key) if isinstance(parent, dict) else None
    if value is None and default is not ...:
        return default
    if not isinstance(value, kind) or isinstance(value, bool) or (isinstance(value, int) and abs(value) > 2**62):
        what = "is missing" if value is None else f"is {reprlib.repr(value)}, which is not of the right kind"
        raise InputError(f"{where}: {key} {what}; correct the file")
    return value
