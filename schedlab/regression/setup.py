"""What a baseline records of its study, so that a change of the study is not taken for one of the policy."""

import hashlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from schedlab.atomic_files import file_errors
from schedlab.inputs.settings import CODE, TABLES
from schedlab.sweeps.labels import label_for
from schedlab.sweeps.study import Study


def setup_of(study: Study) -> dict[str, str]:
    """Return the fixed settings as text, and a hash of each input file. The policy is left out, as it is on trial."""
    fixed = {name: value for name, value in study.fixed.items() if name.partition(".")[0] not in CODE}
    setup = {
        name: Path(value).name if _is_file(name, value) else _as_text(name, value) for name, value in fixed.items()
    }
    for name, value in _values(study):
        if _is_file(name, value):
            setup[f"the content of {Path(value).name}"] = _digest(Path(value))
    return dict(sorted(setup.items()))


def changes(before: Mapping[str, str], now: Mapping[str, str]) -> list[str]:
    """Return in words how a study differs from what the baseline was made with."""
    settings = [name for name in sorted({*before, *now}) if not name.startswith("the content of ")]
    found = [
        f"{name} {before.get(name, 'unset')} to {now.get(name, 'unset')}"
        for name in settings
        if before.get(name) != now.get(name)
    ]
    return found + [name for name in before if name in now and name not in settings and before[name] != now[name]]


def _as_text(name: str, value: Any) -> str:
    is_rows = isinstance(value, list) and (text := repr(value)) and label_for(name, value) == "table"
    return f"table {hashlib.sha256(text.encode()).hexdigest()[:12]}" if is_rows else str(label_for(name, value))


def _values(study: Study) -> Iterator[tuple[str, Any]]:
    yield from study.fixed.items()
    yield from ((name, each.value) for name, axis in study.grid.items() for each in axis)
    yield from ((name, each.value) for case in study.cases for name, each in case.items())


def _is_file(name: str, value: Any) -> bool:
    if name not in TABLES or not isinstance(value, str) or value == "demo":
        return False
    with file_errors(Path(value), "read"):
        return Path(value).exists()


def _digest(path: Path) -> str:
    """A checkout may have other line ends than the one that wrote the baseline."""
    digest = hashlib.sha256()
    with file_errors(path, "read"):
        for file in sorted(path.iterdir()) if path.is_dir() else [path]:
            if file.is_file() and not file.name.startswith("."):
                digest.update(file.read_bytes().replace(b"\r\n", b"\n"))
    return digest.hexdigest()
