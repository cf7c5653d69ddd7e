"""Says what to do about the mistakes that a first policy usually has."""

import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path

from schedlab.shadowing import PACKAGES
from sim.api.queries import Running
from sim.api.view import View
from sim.base.units import format_time
from sim.model.job import Job
from sim.state.job_queue import Queue

_ROOT = Path(__file__).parents[2]
_OURS = tuple(str(_ROOT / name) for name in PACKAGES)

_HIDDEN = "use job.estimate; the true run time is hidden, except from the estimator oracle"
_GUESSES: dict[type, dict[str, str]] = {
    Job: {
        "runtime run_time duration length exec_time": _HIDDEN,
        "wait waited wait_time waiting_time age": "use view.now - job.submit",
        "start run launch schedule": "call view.start(job)",
        "fits": "call view.fits(job)",
        "id name": "use job.job_id",
        "arrival arrival_time submit_time": "use job.submit",
        "size cpus procs num_cores": "use job.cores",
    },
    View: {
        "time current_time clock": "use view.now",
        "jobs waiting pending": "use view.queue",
        "run launch schedule allocate": "call view.start(job)",
        "cores available_cores": "use view.free_cores, or view.cluster.cores for all",
        "nodes": "use view.cluster.nodes, or view.idle_nodes",
    },
    Queue: {
        "sort reverse": "the queue cannot be changed, so loop over sorted(view.queue, key=...)",
        "pop popleft remove": "view.start(job) takes a job out of the queue, and view.queue[0] is the first",
        "append insert": "the queue cannot be changed; keep a list of your own",
        "copy": "use list(view.queue)",
        "empty is_empty": "write if not view.queue",
    },
    Running: {"end": "use expected_end; the true end is hidden"},
}


def _remedy(owner: object, name: str) -> str | None:
    guesses = next((guesses for kind, guesses in _GUESSES.items() if isinstance(owner, kind)), None)
    if guesses is None:
        return None
    if remedy := next((remedy for names, remedy in guesses.items() if name in names.split()), None):
        return remedy
    if isinstance(owner, Job) and name in owner.extra:
        return f"use job.extra[{name!r}]"
    members = [member for member in dir(owner) if not member.startswith("_")]
    close = get_close_matches(name, members, n=1, cutoff=0.75)
    return f"did you mean {close[0]}?" if close else f"it has {', '.join(members)}"


@contextmanager
def explained(now: Callable[[], float | None]) -> Iterator[None]:
    """Add the remedy to the error of a guessed attribute, and to an interruption where the user's code was."""
    try:
        yield
    except AttributeError as error:
        if error.name and (remedy := _remedy(error.obj, error.name)) and remedy not in str(error):
            error.args = (f"{error}; {remedy}",)
        raise
    except KeyboardInterrupt as error:
        frames = traceback.extract_tb(error.__traceback__)
        inside = [at for at, frame in enumerate(frames) if frame.filename.startswith(_OURS)]
        own = [frame for frame in frames[inside[1] if len(inside) > 1 else 0 :] if _is_the_users(frame.filename)]
        where = f" in {own[-1].name} ({own[-1].filename}, line {own[-1].lineno})" if own else ""
        time = now()
        error.add_note(f"interrupted{where}" + ("" if time is None else f" at the simulated time {format_time(time)}"))
        raise


def _is_the_users(file: str) -> bool:
    """Compiled modules give their files without the root."""
    is_library = "site-packages" in file or file.startswith((*_OURS, str(Path(traceback.__file__).parent), "<frozen"))
    return not is_library and Path(file).parts[0] not in ("sim", "policies")
