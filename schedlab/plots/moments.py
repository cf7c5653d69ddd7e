"""Draws the running and the waiting jobs at one moment."""

from matplotlib.axes import Axes
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from schedlab.inputs.moments import Moment
from schedlab.plots import style
from schedlab.plots.accounts import reason_colours
from schedlab.plots.subjects import single_result
from schedlab.results.result import Result, moment_of
from sim.base.dates import format_moment
from sim.base.units import format_duration
from sim.results.status import jobs_at, origin_in

_MOST_OF_A_KIND = 15


def moment(result: Result, time: Moment, *, ax: Axes | None = None) -> Axes:
    """Plot the jobs that run at this time, and below them those that wait, each with its cores and its reason.

    A dashed line marks the cores that no job runs on, so a longer bar is a job that cannot fit.
    """
    label, run = single_result(result)
    now = moment_of(time, origin_in(run))
    jobs = jobs_at(run, now)
    jobs["what"] = jobs["reason"].astype(object).where(jobs["state"] == "waiting", jobs["state"])
    running, waiting = jobs[jobs["state"] == "running"], jobs[jobs["state"] != "running"]
    colours = {"running": style.INDIGO, **reason_colours(list(waiting["what"].value_counts().index))}
    names: list[str] = []
    rows = min(len(running), _MOST_OF_A_KIND + 1) + min(len(waiting), _MOST_OF_A_KIND + 1)
    ax = style.axes_for(ax, 7, 1.5 + 0.22 * max(rows, 2))
    for kind, word in ((running, "run"), (waiting, "wait")):
        for job_id, cores, since, what in kind[:_MOST_OF_A_KIND][["job_id", "cores", "since", "what"]].itertuples(
            index=False
        ):
            bar = ax.barh(len(names), cores, 0.75, color=colours[what])
            ax.bar_label(
                bar, [style.plain(f"{what}, {format_duration(now - since)} so far", 60)], padding=3, fontsize="small"
            )
            names.append(style.plain(job_id, 24))
        if len(kind) > _MOST_OF_A_KIND:
            names.append(f"{len(kind) - _MOST_OF_A_KIND:,} more {word}")
    attempts = run.attempts[(run.attempts["start"] <= now) & (now < run.attempts["end"])]
    free = run.cluster.cores - int(attempts["allocated"].sum())
    line = ax.axvline(free, color=style.DARK, linestyle="dashed", linewidth=1, zorder=0)
    ax.set_yticks(range(len(names)), names, fontsize="small")
    ax.set(
        xlabel="cores",
        ylabel="job",
        ylim=(max(len(names), 6) - 0.4, -0.6),
        xlim=(0, 1.7 * max(free, *jobs["cores"], 1)),
    )
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 4, 5, 10]))
    shown = [what for what in colours if (jobs["what"] == what).any()]
    handles = [*(Patch(color=colours[what]) for what in shown), line]
    title = f"{label} at {format_moment(origin_in(run), now)}"
    style.legend_above(ax, handles, [*shown, f"cores without a job ({free:,})"], title=title)
    return ax
