"""Writes the report."""

import re
from collections.abc import Sequence
from itertools import islice
from os import PathLike
from pathlib import Path
from threading import Lock

from jinja2 import Environment, PackageLoader

from schedlab.atomic_files import as_path, check_file, write_file
from schedlab.plots.subjects import Results, labelled
from schedlab.reports import runs, studies
from schedlab.reports.explorer import explorer_of
from schedlab.results.gains import base_label
from schedlab.sweeps.sweep import Sweep
from schedlab.version import VERSION
from sim.base.errors import InputError

_DRAWING = Lock()
"""Pictures are drawn under a style of their own, and matplotlib has one style for all threads."""
_FOOTER = re.compile(rb"<footer>Report by schedlab [^<]*</footer>\s*</body>\s*</html>\s*\Z")


def report(
    results: Results | Sweep,
    file: "str | PathLike[str]",
    *,
    overwrite: bool = False,
    by: str | Sequence[str] | None = None,
    against: str | None = None,
    interactive: bool = False,
) -> None:
    """Write one HTML file, which needs no network, on a result, on a list or dict of them, or on a sweep.

    Each grouping in `by`, such as `"user"` or `"queue+size"`, gets a section on who gains and who loses. The base is
    the result with the label `against`, or else the first. With `interactive`, the schedules can be zoomed and
    pointed at, and the tables sorted.
    """
    path = as_path(file)
    check_file(path, overwrite)
    named = {}
    if isinstance(results, Sweep):
        if by is not None:
            raise InputError("by: a sweep has no jobs to group; keep such as by_user, and export that table")
        title, sections = studies.title(results), studies.sections(results, against or results._against)
    else:
        named = labelled(results)
        title, sections = runs.title(named), runs.sections(named, by, base_label(named, against))
    explorer = explorer_of(dict(islice(named.items(), runs.MOST_SCHEDULES))) if interactive else None
    templates = Environment(loader=PackageLoader(__name__.rpartition(".")[0], ""), autoescape=True, trim_blocks=True)
    with _DRAWING:
        page = templates.get_template("page.html").render(
            title=title, sections=sections, explorer=explorer, version=VERSION
        )
    write_file(path, page.encode(errors="replace"), overwrite)


def is_report(file: Path) -> bool:
    """Tell whether schedlab wrote this page."""
    return _FOOTER.search(file.read_bytes()) is not None
