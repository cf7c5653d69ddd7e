"""Forecasts the start of each job that waits at one moment of a log."""

import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import Field

from schedlab.forecasts.arrivals import WEEK
from schedlab.forecasts.futures import Futures, Question
from schedlab.garbage import rare_collections
from schedlab.inputs.beginning import UNKNOWN_RUN_TIMES, longest_run_times
from schedlab.inputs.prepare import PreparedRun
from schedlab.inputs.scenario import gather
from schedlab.inputs.settings import LAST, NOT_FOR_FORECASTS, Settings
from schedlab.inputs.submission import checked_job, misnamed_columns
from schedlab.warning import ResultWarning
from sim.base.dates import format_moment
from sim.base.errors import InputError
from sim.base.options import Options
from sim.base.pairs import parse_pairs
from sim.base.units import format_duration
from workloads.transforms.moment import known_at

QUANTILES = {"start_p10": 0.1, "start_p50": 0.5, "start_p90": 0.9}
ENOUGH_JOBS = 200
_SHOWN = ("job_id", "user", "submit", "cores", "nodes", "walltime")


class _Options(Options):
    samples: Annotated[int, Field(ge=1, le=100_000)]


class Log:
    """A log that has been read with its settings, for forecasts at any of its moments."""

    def __init__(self, workload: Any, settings: Mapping[str, Any], samples: Any) -> None:
        """Read the log, with the jobs that had not ended."""
        self.samples = _Options(samples=samples).samples
        self._given = dict(gather(workload, settings))
        if self._given.get("now") is None:
            self._given["now"] = LAST
        typed = Settings(**{name: value for name, value in self._given.items() if name != "policies"})
        for name in NOT_FOR_FORECASTS:
            if getattr(typed, name) != getattr(Settings(), name):
                raise InputError(f"{name}: a forecast takes the log as it is until now, and no further; leave it out")
        self.workload = typed.read_workload()
        now = typed.without_dates(self.workload).now
        assert now is not None
        self.now: float = now

    def futures(self, now: float) -> Futures:
        """Return the futures of a moment. They know nothing of what the log has after it."""
        read = {"workload": known_at(self.workload, now), "workflows": None, "node_counts": None, "now": now}
        return Futures(PreparedRun(None, self._given | read))

    def table(self, question: Question, on_future: Callable[[], object]) -> pd.DataFrame:
        """Return a row for each job that the question is about."""
        drawn = np.empty((self.samples, len(question.jobs)))
        for number in range(self.samples):
            drawn[number] = question.sample(number) if len(question.jobs) else []
            on_future()
        quantiles = np.quantile(drawn, list(QUANTILES.values()), axis=0, method="inverted_cdf")
        starts = dict(zip(QUANTILES, quantiles, strict=True)) | {"start_by_limits": question.by_limits}
        return question.jobs[[name for name in _SHOWN if name in question.jobs]].assign(
            **{name: np.where(np.isinf(times), np.nan, times) for name, times in starts.items()},
            reason=pd.array([reason and reason.name for reason in question.reasons], dtype="string"),
            message=pd.array([reason and reason.message for reason in question.reasons], dtype="string"),
        )


def forecast(
    workload: Any = None,
    policy: Any = None,
    cluster: Any = None,
    *,
    now: Any = None,
    samples: int = 100,
    submit: Iterable[Mapping[str, Any] | str] | Mapping[str, Any] | str = (),
    progress: bool = True,
    **settings: Any,
) -> pd.DataFrame:
    """Return the likely start of each job that waits at `now`, which by default is the last moment in the log.

    `start_p10`, `start_p50` and `start_p90` are quantiles over so many `samples` of the future, and `start_by_limits`
    is the start if every job uses its whole limit and none arrives. Each job in `submit`, such as
    `{"cores": 8, "walltime": "2h"}`, is tried alone as if it were submitted now. The rest is as for `run`.
    """
    from tqdm import tqdm

    log = Log(
        workload, settings | {"policy": policy, "cluster": cluster} | ({} if now is None else {"now": now}), samples
    )
    with rare_collections:
        futures = log.futures(log.now)
        added = _added_jobs([submit] if isinstance(submit, Mapping | str) else list(submit), futures)
        questions = [futures.ask(each) for each in (None, *added)]
        total, quiet = log.samples * len(questions), None if progress else True
        with tqdm(total=total, desc="forecast", unit=" futures", delay=1, leave=False, disable=quiet) as bar:
            tables = [log.table(question, bar.update) for question in questions]
    table = pd.concat([each for each in tables if len(each)] or tables, ignore_index=True)
    if added:
        table["job_id"] = table["job_id"].astype("string")
    findings = [*findings_of(futures), *misnamed_columns(added), *_about_answers(table, futures)]
    table.attrs |= {"now": log.now, "origin": futures._rules.origin, "warnings": findings}
    for finding in findings:
        warnings.warn(finding, ResultWarning, stacklevel=2)
    return table


def _added_jobs(jobs: list[Mapping[str, Any] | str], futures: Futures) -> list[dict[str, Any]]:
    """The cells of each job that is thought of. How long it would run has no bearing on its start."""
    added = []
    for number, job in enumerate(jobs, 1):
        if not isinstance(job, Mapping | str):
            raise InputError(f"submit: {job!r:.80} is no job; write such as cores=8,walltime=2h")
        cells = checked_job(
            {"job_id": f"new-{number}", "runtime": 0, **(parse_pairs(job) if isinstance(job, str) else job)}
        )
        if "after" in cells:
            raise InputError("submit: after cannot be given in a forecast; leave it out")
        cells = futures._prepared.with_defaults(cells) | {"submit": futures.now}
        longest = longest_run_times(pd.DataFrame([cells]), np.zeros(1), futures._prepared._applied)
        added.append(cells | {"runtime": float(longest[0])})
    return added


def findings_of(futures: Futures) -> list[str]:
    """Return the warnings about the inputs, and about a past that is too short to draw from."""
    findings = [each for each in dict.fromkeys(futures.warnings) if not each.endswith(UNKNOWN_RUN_TIMES)]
    ended, span = len(futures.ended), futures.now - futures._prepared.log.jobs["submit"].min()
    if not ended:
        findings.append("too little past: no job has ended, so every job is taken to use its whole limit")
    elif ended < ENOUGH_JOBS:
        findings.append(f"too little past: run times are drawn from only {ended:,} ended jobs; export more of the log")
    if span < WEEK:
        findings.append(
            f"too little past: arrivals are drawn from only {format_duration(span)} of the log; export a week or more"
        )
    return findings


def _about_answers(table: pd.DataFrame, futures: Futures) -> list[str]:
    if table.empty:
        return [f"no job waits at {format_moment(futures._rules.origin, futures.now)}; give another now, or submit"]
    never = int(table["start_p90"].isna().sum())
    return [f"{never:,} jobs do not start in a tenth of the futures or more; see their reasons"] if never else []
