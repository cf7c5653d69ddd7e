"""The words under a report's tables and pictures, which say what the figures are."""

from collections.abc import Mapping

from schedlab.results.result import Result

_MOST_REASONS = 8

FIGURES = {
    "utilization": "Utilization is the share of all core time in which jobs ran.",
    "mean_wait": "A job's wait lasts from its submission to its first start.",
    "p95_wait": "Of 100 jobs, 95 waited no longer than the p95 wait.",
    "mean_bounded_slowdown": "A job's slowdown is its time from submission to end over its run time, which counts as "
    "at least 10 s unless the run sets another bound.",
    "makespan": "The makespan lasts from the first submission to the last end.",
    "energy": "The energy is that of all nodes, busy or not, and of the facility.",
    "carbon": "Carbon is the energy times the grid's intensity when it was drawn.",
    "cost": "The cost is the energy times its price when it was drawn.",
}

PICTURES = {
    "How long jobs waited": f"{FIGURES['mean_wait']} The further up and to the left a line is, the shorter the waits.",
    "How much they were slowed": f"{FIGURES['mean_bounded_slowdown']} It is 1 for a job that did not wait.",
    "The queue over time": "The jobs that have been submitted and are waiting, for whatever reason.",
    "Utilization over time": FIGURES["utilization"],
    "Where the capacity went": "Every core-second is in one class. Useful work is that of jobs which completed; lost "
    "work ended with a failure or a preemption; held cores were kept idle for a job; padding was allocated unasked.",
    "Where the energy went": "Every joule is in one class. Idle is what nodes that are on draw beside their jobs.",
    "Power over time": "The watts that the whole cluster draws, by what draws them.",
    "What ran where": "Each box is a job on some cores for some time, and white is idle. All runs have one time axis.",
    "Which jobs waited": "The mean wait of the jobs of each size and run time. All runs have one scale of colours.",
}


def of_reasons(runs: Mapping[str, Result]) -> str:
    """Return what the main reasons for waiting mean, in the words of the policies that gave them."""
    meanings: dict[str, str] = {}
    for run in runs.values():
        seconds = run.waits.groupby(["reason", "message"])["seconds"].sum().sort_values(ascending=False)
        for reason, message in seconds.index[:_MOST_REASONS]:
            meanings.setdefault(reason, message.removeprefix("Not Running: ").rstrip("."))
    told = [f"{reason}: {meaning}." for reason, meaning in meanings.items() if meaning]
    return " ".join(["Every second that a job waits has one reason.", *told])
