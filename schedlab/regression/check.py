"""One regression check from start to end: its files, its findings and its verdict."""

from pathlib import Path

from schedlab.atomic_files import as_path
from schedlab.regression import reports
from schedlab.regression.baseline import BaselinePoint, read_baseline, write_baseline
from schedlab.regression.gate import Finding, Gate
from schedlab.sweeps.study import Study
from schedlab.sweeps.sweep import Sweep
from sim.base.errors import InputError


class Check:
    """Holds a study's sweep to a baseline file or, with `update`, writes that file from the sweep."""

    def __init__(
        self, study: Study, study_file: Path, baseline: Path, update: bool, junit: Path | None, markdown: Path | None
    ) -> None:
        """Check the rules and the files before the runs, which may take hours."""
        self._gate = Gate(study)
        self._stored: dict[str, BaselinePoint] = {}
        # Reading it first also keeps an update from replacing a file that is no baseline.
        if not update or as_path(baseline).exists():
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
        expected = self._gate.baseline_of(sweep) if self._update else self._stored
        findings = self._gate.findings(sweep, expected)
        reports.write(findings, self._study_name, self._junit, self._markdown)
        return findings

    def conclude(self, sweep: Sweep, findings: list[Finding]) -> str:
        """Return the verdict in one line. In an update in which nothing failed, first write the baseline."""
        verdict = reports.verdict(findings)
        if not self._update:
            return verdict
        if not all(finding.passed for finding in findings):
            return f"{verdict}; {self._baseline} is left as it was"
        write_baseline(self._baseline, self._gate.baseline_of(sweep))
        return f"{verdict}; wrote {self._baseline}"
