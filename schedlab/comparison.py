"""Runs several policies, or several cases of a what-if, on the same input, and sets their figures side by side."""

import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from numbers import Real
from os import PathLike
from typing import TYPE_CHECKING, Any

import pandas as pd

from policies.choices import choices_of
from schedlab.inputs.policy_loader import labels_of, make_policy
from schedlab.inputs.prepare import PreparedRun
from schedlab.inputs.repeats import repeated_options, unused_label
from schedlab.inputs.scenario import as_policies, gather
from schedlab.inputs.settings import TABLES, Settings
from schedlab.results.counters import policy_identity, summaries_with_zeros
from schedlab.results.gains import advise_on_cases
from schedlab.results.result import Result
from schedlab.simulation import run
from schedlab.sweeps.dotted_names import check_name, merge_parts
from schedlab.sweeps.variations import Cases, comparison_cases
from schedlab.warning import ResultWarning, ignoring
from sim.base.errors import InputError

if TYPE_CHECKING:
    from schedlab.sweeps.sweep import Sweep

DEFAULT_POLICIES = ("pj", "pbs", "pbs:help_starving_jobs=false", "estimation", "fcfs", "easy")

_READING = {"workload", "workflows", "format", "columns", "strict", "node_counts", "seed"}
"""A case that changes one of these reads the workload for itself."""


def compare(
    workload: Any = None,
    policies: Sequence[Any] | Mapping[str, Any] | None = None,
    cluster: Any = None,
    *,
    vary: Mapping[str, Any] | None = None,
    seeds: int | Iterable[int] | None = None,
    workers: int | None = None,
    progress: bool = False,
    keep_going: bool = False,
    time_limit: float | str | None = None,
    **settings: Any,
) -> pd.DataFrame:
    """Return one row of summary figures per policy, all on the same input. A dict gives the rows its own labels.

    `vary` maps settings, or parts such as `"policy.window"`, to values, each of which gets a row beside the base case.
    `cases` lists whole cases, as in `sweep`. With `seeds`, a row has the means over them, and the 95% intervals of
    the headline figures. With `keep_going`, or a wall-clock `time_limit` for each run, a policy that fails gets a row
    with its `error`, and the others still run.
    """
    keeps_going = keep_going or time_limit is not None
    runs = Comparison(workload, policies, settings | {"cluster": cluster}, vary, keeps_going)
    if seeds is not None or keeps_going:
        from schedlab.sweeps.api import by_label, issue_warnings

        done = issue_warnings(runs.over_seeds(seeds, None, workers, progress, time_limit=time_limit))
        return runs.with_errors(done) if keeps_going else by_label(done)
    if workers is not None:
        runs.warnings.append("workers has no effect without seeds")
    for warning in runs.warnings:
        warnings.warn(warning, ResultWarning, stacklevel=2)
    labels, summaries, identities = [], [], []
    for label, result in runs.results(progress):
        labels.append(label)
        summaries.append(result.summary)
        identities.append(policy_identity(result.settings["policy"]))
        for warning in result.warnings if runs.cases else ():
            if warning not in runs.warnings:
                warnings.warn(f"{label}: {warning}", ResultWarning, stacklevel=2)
    index = pd.Index(labels, name="case" if runs.cases else "policy")
    return pd.DataFrame(summaries_with_zeros(summaries, identities), index=index)


class Comparison:
    """Runs several policies or cases on one input, either once each or over many seeds."""

    def __init__(
        self, workload: Any, policies: Any, settings: Mapping[str, Any], vary: Any = None, keeps_going: bool = False
    ) -> None:
        """Label the policies and check each, so that a slip in the last shows before the first runs."""
        given = gather(workload, {**settings, "policies": policies}, with_cases=True)
        self.warnings = given.warnings
        listed = given.pop("cases", None)
        self.cases: Cases = {}
        """Empty if only the policy varies."""
        if vary or listed is not None:
            self.cases = comparison_cases(vary, listed, given, self.warnings)
        single, several = given.pop("policy", None), as_policies(given.pop("policies", None))
        if several and settings.get("policy") is not None:
            self.warnings.append("policy has no effect beside policies; add it to them")
        usual = [Settings().policy] if self.cases else DEFAULT_POLICIES
        self.policies = _labelled(several or (usual if single is None else [single]))
        self._keeps_going, self._has_own_labels = keeps_going, isinstance(several, Mapping)
        self._labels = list(self.policies)
        self._unusable: dict[str, str] = {}
        """In a comparison that keeps going, why each policy that could not even be made was not."""
        for label, policy in list(self.policies.items()):
            try:
                choices_of(make_policy(policy)[0])
            except Exception as error:
                if not keeps_going or len(self.policies) == 1:
                    raise
                self._unusable[label] = (
                    str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
                )
                del self.policies[label]
            self.warnings += [each for each in repeated_options("policy", policy) if each not in self.warnings]
        for name in (name for case in self.cases.values() for name in case):
            check_name(name)
            if name == "policy" and len(self.policies) > 1:
                raise InputError("policy is both varied and given several times; keep one of the two")
        self._given = dict(given)

    def over_seeds(
        self,
        seeds: Any,
        out: "PathLike[str] | None",
        workers: Any,
        progress: bool,
        against: str | None = None,
        time_limit: Any = None,
    ) -> "Sweep":
        """Return a sweep over the cases, policies and seeds. Its baseline is `against`, or else the first."""
        from schedlab.sweeps.execute import execute_study
        from schedlab.sweeps.study_reader import read_study

        first = str(next(iter(self.cases or self.policies)))
        own = {"grid": {"policy": self.policies}, "seeds": 1 if seeds is None else seeds, "against": against or first}
        unused = [f"{name} has no effect in a comparison; use sweep" for name in own if name in self._given]
        if self.cases:
            own["cases"] = [{"label": label, **case} for label, case in self.cases.items()]
            if len(self.policies) == 1:
                own |= {"grid": {}, "policy": next(iter(self.policies.values()))}
        study = read_study(None, self._given | own | ({} if time_limit is None else {"time_limit": time_limit}))
        study.warnings[:0] = [*self.warnings, *unused]
        return execute_study(study, out, workers, progress=progress, checks_first=not self._keeps_going)

    def with_errors(self, done: "Sweep") -> pd.DataFrame:
        """Return the rows of `over_seeds`, and those of the policies that could not be made, each with its `error`."""
        from schedlab.sweeps.api import by_label, first_errors

        table = by_label(done).assign(error=first_errors(done))
        table = table.reindex(
            pd.Index([*table.index, *self._unusable] if self.cases else self._labels, name=table.index.name)
        )
        table["error"] = table["error"].astype("string").fillna(pd.Series(self._unusable, dtype="string"))
        return table.assign(runs=table["runs"].fillna(0).astype(int))

    def results(self, progress: bool) -> Iterator[tuple[str, Result]]:
        """Yield each run's label and result. The workload is read only once."""
        read = {"workload": Settings(**self._given).read_workload(), "workflows": None}
        if self.cases:
            results: Iterable[tuple[str, Result]] = self._results_of_cases(read, progress).items()
        else:
            settings = self._given | read
            results = ((label, run(policy=it, progress=progress, **settings)) for label, it in self.policies.items())
        for label, result in results:
            if self._has_own_labels and not self.cases:
                result.settings["label"] = label
            result.warnings.extend(each for each in self.warnings if each not in result.warnings)
            yield label, result

    def _results_of_cases(self, read: dict[str, Any], progress: bool) -> dict[str, Result]:
        cases = self._distinct_cases(read)
        results: dict[str, Result] = {}
        for policy_label, policy in self.policies.items():
            for case_label, case in cases.items():
                label = f"{policy_label}, {case_label}" if len(self.policies) > 1 else case_label
                # Which warnings stand is known only once all cases have run.
                with ignoring(category=ResultWarning):
                    result = run(progress=progress, **self._settings_of(case, policy, read))
                result.settings["case"] = {"label": label, "position": len(results)}
                results[label] = result
        advise_on_cases(results, len(cases))
        return results

    def _settings_of(self, case: dict[str, Any], policy: Any, read: dict[str, Any]) -> dict[str, Any]:
        reads_its_own = any(name.partition(".")[0] in _READING for name in case)
        return merge_parts(self._given | ({} if reads_its_own else read) | {"policy": policy} | case)

    def _distinct_cases(self, read: dict[str, Any]) -> Cases:
        """Set up every run, so that a slip shows at once, and leave out a value that the base case has anyway.

        If that is a value of the only setting that varies, the base takes its label.
        """
        (base_label, base), *others = self.cases.items()
        base_setups = self._setups(base_label, base, read)
        repeats = []
        for label, case in others:
            is_alike = self._setups(label, case, read) == base_setups
            changes = {name: value for name, value in case.items() if name not in base or value is not base[name]}
            if is_alike and len(changes) == 1 and all(self._is_recorded_whole(*each) for each in changes.items()):
                repeats.append(label)
        if repeats and not base and len({name for _, case in others for name in case}) == 1:
            base_label = repeats[0]
        elif repeats:
            self.warnings.append(f"{', '.join(repeats)} changes nothing in {base_label}, so it has no row of its own")
        return {base_label: base} | {label: case for label, case in others if label not in repeats}

    def _is_recorded_whole(self, name: str, value: Any) -> bool:
        """Tell whether a result's settings show all of this value, as they do not for a function or a table."""
        if name in TABLES:
            given = self._given.get(name)
            return value is given or (isinstance(value, str) and isinstance(given, str) and value == given)
        return isinstance(value, str | Real | None)

    def _setups(self, label: str, case: dict[str, Any], read: dict[str, Any]) -> list[dict[str, Any]]:
        """Return the settings that each policy's run of a case would record, without how they were typed."""
        setups = []
        for policy in self.policies.values():
            try:
                prepared = PreparedRun(None, self._settings_of(case, policy, read))
                setups.append(prepared.recorded_settings(prepared.make_engine()))
            except InputError as error:
                raise InputError(f"at {label}: {error}" if case else str(error)) from None
            for name in ("before_site", "typed"):
                setups[-1]["policy"].pop(name, None)
        return setups


def _labelled(policies: Iterable[Any] | Mapping[str, Any]) -> dict[str, Any]:
    if isinstance(policies, Mapping):
        return dict(policies)
    labelled: dict[str, Any] = {}
    listed = list(policies)
    for label, policy in zip(labels_of(listed), listed, strict=True):
        labelled[unused_label(label, labelled, len(labelled) + 1)] = policy
    return labelled
