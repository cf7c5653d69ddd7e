"""One regression check from start to end: its files, its findings and its verdict."""

from pathlib import Path
from typing import Any

from schedlab.atomic_files import as_path
from schedlab.inputs.scenario import is_toml
from schedlab.regression import reports
from schedlab.regression.baseline import Baseline, read_baseline, write_baseline
from schedlab.regression.gate import STUDY_CHANGED, Finding, Gate
from schedlab.regression.setup import changes, setup_of
from schedlab.sweeps.study import Study
from schedlab.sweeps.study_reader import read_study
from schedlab.sweeps.sweep import Sweep
from sim.base.errors import InputError


def read_checked_study(path: Path, given: dict[str, Any]) -> Study:
    """Return the study in a file, with the settings that are `given`."""
    if not is_toml(path):
        raise InputError(f"{path}: not a study; give a file that ends in .toml")
    return read_study(path, given)


class Check:
    """Holds a study's sweep to a baseline file or, with `update`, writes that file from the sweep."""

    def __init__(
        self,
        study: Study,
        study_file: Path,
        baseline: Path | None,
        update: bool,
        junit: Path | None,
        markdown: Path | None,
    ) -> None:
        """Check the rules and files before the runs, which may take hours. With no baseline, only relations count."""
        self._gate = Gate(study)
        if baseline is None and (update or not self._gate.has_relations):
            raise InputError("there is no baseline to check or update; name one, or give the study relations alone")
        self._setup = setup_of(study)
        self._stored = Baseline({})
        # Reading it first also keeps an update from replacing a file that is no baseline.
        if baseline is not None and (not update or as_path(baseline).exists()):
            self._stored = read_baseline(baseline)
        files = [as_path(path).resolve() for path in (study_file, baseline, junit, markdown) if path]
        if len(set(files)) < len(files):
            raise InputError("the study, the baseline and the reports must be different files; rename one")
        reports.check_files(junit, markdown)
        self._study_name = study_file.name
        self._baseline = baseline
        self._update = update
        self._junit = junit
        self._markdown = markdown

    def evaluate(self, sweep: Sweep) -> list[Finding]:
        """Return the findings, after writing them to the reports. In an update, the sweep is its own baseline."""
        changed = [] if self._update or self._stored.study is None else changes(self._stored.study, self._setup)
        if changed:
            # The figures of another study say nothing about the policy.
            findings = [Finding(STUDY_CHANGED, "", False, f"{'; '.join(changed)}; use --update")]
        elif self._baseline is None:
            findings = self._gate.failed_runs(sweep)
        else:
            findings = self._gate.findings(
                sweep, self._gate.baseline_of(sweep) if self._update else self._stored.points
            )
        findings += self._gate.relations(sweep)
        reports.write(findings, self._study_name, self._junit, self._markdown)
        return findings

    def conclude(self, sweep: Sweep, findings: list[Finding]) -> str:
        """Return the verdict in one line. In an update in which nothing failed, first write the baseline."""
        verdict = reports.verdict(findings)
        if not self._update or self._baseline is None:
            return verdict
        if not all(finding.passed for finding in findings):
            return f"{verdict}; {self._baseline} is left as it was"
        write_baseline(self._baseline, Baseline(self._gate.baseline_of(sweep), self._setup))
        return f"{verdict}; wrote {self._baseline}"
