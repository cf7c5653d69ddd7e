"""Writes a study that was given as flags to a TOML file."""

import json
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from schedlab.inputs.settings import TABLES

_CODE_FILE = re.compile(r"[^:=,+]+\.py(?=:|$)")


def study_text(settings: Mapping[str, Any], grid: Mapping[str, Any], folder: Path) -> str:
    """Return the study as TOML. Its paths count from `folder`, where the file will be."""
    lines = [f"{name} = {_value(name, value, folder)}" for name, value in settings.items()]
    if grid:
        lines += [
            "",
            "[grid]",
            *(f"{json.dumps(name)} = {_value(name, values, folder)}" for name, values in grid.items()),
        ]
    return "\n".join(lines) + "\n"


def _value(name: str, value: Any, folder: Path) -> str:
    if isinstance(value, list):
        return f"[{', '.join(_value(name, each, folder) for each in value)}]"
    if isinstance(value, Mapping):
        pairs = (f"{_value(name, key, Path())} = {_value(name, each, folder)}" for key, each in value.items())
        return f"{{ {', '.join(pairs)} }}"
    if isinstance(value, str) and name in TABLES and value != "demo" and os.path.exists(value):  # noqa: PTH110
        value = Path(os.path.relpath(value, folder)).as_posix()
    elif isinstance(value, str) and folder != Path():
        value = _CODE_FILE.sub(lambda file: Path(os.path.relpath(file[0], folder)).as_posix(), value)
    # JSON writes text, numbers and switches as TOML does.
    return json.dumps(value, ensure_ascii=False)
