"""The baseline file, which holds the figures that a study is checked against."""

import json
import re
from pathlib import Path

from schedlab.atomic_files import as_path, write_whole
from sim.base.errors import InputError
from sim.base.options import Options
from sim.base.text import read_text

FORMAT = 1


class BaselinePoint(Options):
    """One point of a baseline."""

    seeds: list[int]
    completed: list[int]
    means: dict[str, float]


def read_baseline(path: Path) -> dict[str, BaselinePoint]:
    """Return the points of a baseline file by their labels."""
    if not as_path(path).exists():
        raise InputError(f"{path}: there is no baseline yet; write it with --update")
    text = read_text(path)
    try:
        content = json.loads(text)
        is_later = int(content["format"]) > FORMAT
        baseline = {} if is_later else {label: BaselinePoint(**point) for label, point in content["points"].items()}
        if any(len(point.seeds) != len(point.completed) for point in baseline.values()):
            raise ValueError("seeds and completed differ in length")
    except (ValueError, KeyError, TypeError, AttributeError, OverflowError, RecursionError) as error:
        raise InputError(f"{path}: not a baseline ({error}); restore it, or delete it and use --update") from None
    if is_later:
        raise InputError(f"{path}: written in a newer format than this schedlab reads; upgrade it")
    return baseline


def write_baseline(path: Path, baseline: dict[str, BaselinePoint]) -> None:
    """Write the points sorted, and with one figure to a line, so that a diff shows just what moved."""
    content = {"format": FORMAT, "points": {label: baseline[label].model_dump() for label in sorted(baseline)}}
    text = json.dumps(content, indent=2, ensure_ascii=False)
    compact = re.sub(r"\[\n[\d,\s]+\]", lambda numbers: json.dumps(json.loads(numbers[0])), text)
    write_whole(path, f"{compact}\n".encode(), remedy="choose another file")
