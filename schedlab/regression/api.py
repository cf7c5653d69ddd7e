"""The regression check as a function, for use in tests."""

from os import PathLike

import pandas as pd

from schedlab.atomic_files import as_path
from schedlab.regression.check import Check, read_checked_study
from schedlab.regression.reports import notable_lines
from schedlab.sweeps.api import issue_warnings
from schedlab.sweeps.execute import execute_study


def check(
    study: str | PathLike[str],
    baseline: str | PathLike[str] | None = None,
    *,
    update: bool = False,
    out: str | PathLike[str] | None = None,
    workers: int | None = None,
) -> pd.DataFrame:
    """Run a study file, and raise an AssertionError if a relation fails or a figure is worse than in the baseline.

    It returns a row for each check. With `update`, it writes the baseline. `out` and `workers` are as for `sweep`.
    """
    __tracebackhide__ = True
    chosen = read_checked_study(as_path(study), {})
    regression = Check(chosen, as_path(study), None if baseline is None else as_path(baseline), update, None, None)
    done = issue_warnings(execute_study(chosen, out, workers, None, False))
    findings = regression.evaluate(done)
    verdict = regression.conclude(done, findings)
    if not all(finding.passed for finding in findings):
        raise AssertionError("\n".join([verdict, *notable_lines(findings)]))
    return pd.DataFrame(findings)
