"""The baseline file, which holds the figures that a study is checked against."""

import json
import re
from pathlib import Path
from typing import NamedTuple

from schedlab.atomic_files import as_path, write_whole
from sim.base.errors import InputError
from sim.base.options import Options
from sim.base.text import read_text

FORMAT = 2
"""It adds `study` to format 1."""


class BaselinePoint(Options):
    """One point of a baseline."""

    seeds: list[int]
    completed: list[int]
    means: dict[str, float]


class Baseline(NamedTuple):
    """Holds the points by their labels, and the study's settings and inputs, which format 1 lacks."""

    points: dict[str, BaselinePoint]
    study: dict[str, str] | None = None


def read_baseline(path: Path) -> Baseline:
    """Return what a baseline file holds."""
    if not as_path(path).exists():
        raise InputError(f"{path}: there is no baseline yet; write it with --update")
    text = read_text(path)
    try:
        content = json.loads(text)
        is_later = int(content["format"]) > FORMAT
        baseline = {} if is_later else {label: BaselinePoint(**point) for label, point in content["points"].items()}
        if any(len(point.seeds) != len(point.completed) for point in baseline.values()):
            raise ValueError("seeds and completed differ in length")
        study = (
            None if is_later or "study" not in content else {name: str(text) for name, text in content["study"].items()}
        )
    except (ValueError, KeyError, TypeError, AttributeError, OverflowError, RecursionError) as error:
        raise InputError(f"{path}: not a baseline ({error}); restore it, or delete it and use --update") from None
    if is_later:
        raise InputError(f"{path}: written in a newer format than this schedlab reads; upgrade it")
    return Baseline(baseline, study)


def write_baseline(path: Path, baseline: Baseline) -> None:
    """Write the points sorted, and with one figure to a line, so that a diff shows just what moved."""
    points = {label: baseline.points[label].model_dump() for label in sorted(baseline.points)}
    content = {"format": FORMAT, "study": baseline.study, "points": points}
    text = json.dumps(content, indent=2, ensure_ascii=False)
    compact = re.sub(r"\[\n[\d,\s]+\]", lambda numbers: json.dumps(json.loads(numbers[0])), text)
    write_whole(path, f"{compact}\n".encode(), remedy="choose another file")
