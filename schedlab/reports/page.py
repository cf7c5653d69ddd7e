"""Writes the report."""

from os import PathLike
from pathlib import Path

from jinja2 import Environment, PackageLoader

import schedlab
from schedlab.folders import check_file, write_whole
from schedlab.plots.subjects import Results, labelled
from schedlab.reports import runs, studies
from schedlab.sweeps.sweep import Sweep


def report(results: Results | Sweep, file: "str | PathLike[str]", *, overwrite: bool = False) -> None:
    """Write one HTML file, which needs no network, on a result, on a list or dict of them, or on a sweep."""
    check_file(path := Path(file), overwrite)
    if isinstance(results, Sweep):
        title, sections = studies.title(results), studies.sections(results)
    else:
        named = labelled(results)
        title, sections = runs.title(named), runs.sections(named)
    templates = Environment(loader=PackageLoader(__name__.rpartition(".")[0], ""), autoescape=True, trim_blocks=True)
    page = templates.get_template("page.html").render(title=title, sections=sections, version=schedlab.__version__)
    write_whole(path, page.encode(errors="replace"), remedy="choose another file")
