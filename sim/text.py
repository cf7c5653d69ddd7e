"""A file's text, unpacked according to its ending."""

import bz2
import gzip
import lzma
import zlib
from collections.abc import Callable
from io import BytesIO, TextIOWrapper
from pathlib import Path
from typing import Any

from sim.errors import InputError

MAX_BYTES = 2**30
"""After unpacking."""

OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


def read_text(path: Path, errors: str = "strict") -> str:
    try:
        with OPENERS.get(path.suffix.lower(), open)(path, "rb") as file:
            data = file.read(MAX_BYTES + 1)
    except FileNotFoundError:
        raise InputError(f"{path}: no such file; check the name and the folder") from None
    except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"{path}: cannot be read ({cause}); give a complete, readable file") from None
    if len(data) > MAX_BYTES:
        raise InputError(f"{path}: over the limit of {MAX_BYTES // 2**20:,} MiB of text; split the file")
    try:
        return TextIOWrapper(BytesIO(data), "utf-8-sig", errors).read()
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line}: not UTF-8 text; save the file as UTF-8") from None
