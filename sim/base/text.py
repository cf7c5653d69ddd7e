"""A file's text, unpacked according to its ending."""

import bz2
import gzip
import lzma
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sim.base.errors import InputError

MAX_BYTES = 2**30
"""After unpacking."""

OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}

_BYTES_AT_ONCE = 2**20


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn whatever the file system or a packed file's content can raise into an `InputError`."""
    try:
        yield
    except InputError:
        raise
    except FileNotFoundError:
        raise InputError(f"{path}: no such file; check the name and the folder") from None
    except (OSError, ValueError, EOFError, lzma.LZMAError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        name = "".join(letter if letter.isprintable() else "?" for letter in str(path))
        raise InputError(f"{name}: cannot be read ({cause}); give a complete, readable file") from None


def read_text(path: Path, errors: str = "strict") -> str:
    """Return a file's text as UTF-8, unpacked according to its ending."""
    data = bytearray()
    with reading(path), OPENERS.get(path.suffix.lower(), open)(path, "rb") as file:
        # One read up to the limit would set that much memory aside, however small the file.
        while len(data) <= MAX_BYTES and (piece := file.read(_BYTES_AT_ONCE)):
            data += piece
    if len(data) > MAX_BYTES:
        raise InputError(f"{path}: over the limit of {MAX_BYTES // 2**20:,} MiB of text; split the file")
    try:
        text = data.decode("utf-8-sig", errors)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line}: not UTF-8 text; save the file as UTF-8") from None
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
