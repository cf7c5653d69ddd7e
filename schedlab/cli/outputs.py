"""Checks and writes the files that `--out` and `--report` name."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from schedlab.atomic_files import OwnFiles, check_file, check_target
from schedlab.cli.options import warn_unused

if TYPE_CHECKING:
    from schedlab.results.result import Result


def check_outputs(out: Path | None, report: Path | None, overwrite: bool) -> OwnFiles:
    """Check before the runs, which may take hours. Return what tells the files in `out` that may be replaced."""
    from schedlab.results.storage import own_files

    if report:
        check_file(report, overwrite)
    elif not out:
        warn_unused("here, as there is no result or report to replace", overwrite=overwrite)
    page = report.resolve() if report else None

    def replaceable(folder: Path) -> set[str]:
        return own_files(folder) | ({page.name} if page and page.parent == folder else set())

    if out:
        check_target(out, replaceable, overwrite)
    return replaceable


def save_each(results: "Mapping[str, Result]", folder: Path) -> None:
    """Save each result in a folder of its own inside `folder`, named after its label."""
    for number, (label, result) in enumerate(results.items(), 1):
        name = re.sub(r"[^\w+=-]+", "_", label)[:100]
        while (folder / name).exists():
            name = f"{name}_{number}"
        result.save(folder / name)


def write_report(
    subject: Any,
    file: Path | None,
    overwrite: bool,
    by: list[str] | None = None,
    against: str | None = None,
    interactive: bool = False,
) -> None:
    """Write a report on results or a sweep, if a file is named. Only then is matplotlib imported."""
    if file:
        from schedlab.reports.page import report

        report(subject, file, overwrite=overwrite, by=by or None, against=against, interactive=interactive)
    else:
        warn_unused("without --report", interactive=interactive)
