"""Makes the report's sections on groups of jobs: who gains and who loses, and where a run is off from its log."""

from collections.abc import Iterator, Mapping, Sequence

from schedlab import plots
from schedlab.plots.groups import MOST_GROUPS
from schedlab.reports.parts import NARROW, Grid, Picture, Section, picture
from schedlab.results import gains
from schedlab.results.formatting import format_figure
from schedlab.results.result import Result
from sim.results.groups import PERIODS
from workloads.tabular.export import one_line

_MOST_ROWS = 50
_MOST_PLOTS = 12
_FEWEST_WEEKS = 3
"""A shorter log is shown by day too."""


def gains_sections(runs: Mapping[str, Result], by: str | Sequence[str] | None, base: str) -> Iterator[Section]:
    """Yield each grouping that is asked for: of the only run, or of the others against the base.

    The cases of a what-if are shown by user, unless something else is asked for.
    """
    is_what_if = gains.are_cases(runs)
    if by is None and is_what_if and "user" in runs[base].jobs:
        by = "user"
    if len(runs) == 1:
        for names in gains.groupings(by):
            yield _section(f"By {' and '.join(names)}", gains.breakdown_table(runs[base], names, _MOST_ROWS))
        return
    if is_what_if or by is not None:
        yield _section("Like for like", gains.overall_table(runs, base))
    for names in gains.groupings(by):
        pictures = []
        for label, table in list(gains.differences(runs, base, names).items())[:_MOST_PLOTS]:
            size = (NARROW, 1.5 + 0.2 * max(min(len(table), MOST_GROUPS), 4))
            pictures.append(picture(f"Against {base}", plots.gains, {label: runs[label]}, runs[base], names, size=size))
        table_of_all = gains.gains_table(runs, base, names, _MOST_ROWS)
        yield _section(f"Who gains and who loses, by {' and '.join(names)}", table_of_all)._replace(pictures=pictures)


def _section(title: str, table: gains.TextTable) -> Section:
    rows = [list(map(one_line, row)) for row in table.rows]
    return Section(title, table.caption, [Grid(table.headings, rows, 1)])


def fidelity_section(label: str, run: Result) -> Section:
    """Return the section that sets a run's waits beside those of its log."""
    count, error = run.summary["recorded_jobs"], format_figure("mean_wait_error", run.summary["mean_wait_error"])
    text = (
        f"The waits under {label} beside the recorded ones, for the {count:,} jobs that started in both. "
        f"A job's start is off by {error} on average."
    )
    captions = {"size": "By cores", "length": "By run time", "queue": "By queue or partition", "user": "By user"}
    captions = {name: caption for name, caption in captions.items() if name in ("size", "length", *run.jobs)}
    captions["week"] = "By week of submission"
    if run.jobs["submit"].max() - run.jobs["submit"].min() < _FEWEST_WEEKS * PERIODS["week"]:
        captions["day"] = "By day of submission"
    return Section("Against the log", text, pictures=[_fidelity(label, run, *each) for each in captions.items()])


def _fidelity(label: str, run: Result, by: str, caption: str) -> Picture:
    groups = int((run.breakdown(by)["recorded_jobs"] > 0).sum())
    rows = 7 if groups > MOST_GROUPS and by in PERIODS else min(groups, MOST_GROUPS)
    return picture(caption, plots.fidelity, {label: run}, by, size=(NARROW, 1.1 + 0.3 * max(rows, 3)))
