"""The process in which a sweep's runs happen, one at a time. It reads tasks from a pipe and answers on another."""

import os
import pickle
import sys
import traceback
import warnings
from io import BytesIO
from pathlib import Path
from queue import SimpleQueue
from threading import Thread
from typing import IO, Any

from schedlab.inputs.settings import CODE
from schedlab.results.storage import write_parquet
from schedlab.simulation import Simulation, run
from schedlab.sweeps.fingerprint import code_hash
from schedlab.sweeps.workers.tasks import Outcome, Task
from schedlab.sweeps.workers.watch import ImportWatcher
from schedlab.warning import ResultWarning
from sim.base.errors import InputError, PolicyError, suggest
from sim.model.job import JOB_COLUMNS


def main(answers: IO[bytes]) -> None:
    """Answer with the hash of our code, and then with the outcome of each task that comes on standard input."""
    warnings.simplefilter("ignore", ResultWarning)
    tasks: SimpleQueue[tuple[Task, dict[str, bytes]]] = SimpleQueue()
    Thread(target=_listen, args=(tasks,), daemon=True).start()
    pickles: dict[str, bytes] = {}
    parsed: dict[str, Any] = {}
    watcher = ImportWatcher()
    answer: object = code_hash()
    while True:
        pickle.dump(answer, answers)
        answers.flush()
        task, new = tasks.get()
        pickles |= new
        if task.covered is None:
            answer = _outcome(task, pickles, parsed)
        else:
            watcher.begin(task.covered)
            answer = _outcome(task, pickles, parsed)._replace(is_reusable=watcher.is_within(task.covered))


def _listen(tasks: "SimpleQueue[Any]") -> None:
    """Queue the tasks that arrive, and end the process when the pipe closes, which it does however the sweep ends."""
    try:
        while True:
            tasks.put(pickle.load(sys.stdin.buffer))
    finally:
        os._exit(0)


def _outcome(task: Task, pickles: dict[str, bytes], parsed: dict[str, Any]) -> Outcome:
    """Run or check one task, and turn any error into its outcome. `parsed` keeps the inputs between tasks."""
    try:
        settings: dict[str, Any] = task.settings | {"seed": task.seed}
        for setting, name in task.inputs.items():
            if setting in CODE:
                # Afresh, so that nothing which a run leaves in the code's globals reaches the next.
                settings[setting] = pickle.loads(pickles[name])
                continue
            if name not in parsed:
                parsed[name] = pickle.loads(pickles[name])
            settings[setting] = parsed[name]
        if task.only_check:
            _check(Simulation(**settings), task.keep)
            return Outcome()
        result = run(**settings)
        return Outcome(result.summary, result.warnings, {name: _parquet(result._table(name)) for name in task.keep})
    except (InputError, PolicyError) as error:
        return Outcome(error=str(error), is_bad_input=isinstance(error, InputError))
    except (Exception, SystemExit) as error:
        last = traceback.extract_tb(error.__traceback__)[-1]
        # Code that was sent here has lost its file's name.
        file = "" if last.filename.startswith("<") else f" of {Path(last.filename).name}"
        return Outcome(error=f"{type(error).__name__}: {error} (in {last.name}{file}, line {last.lineno})")


def _check(simulation: Simulation, keep: tuple[str, ...]) -> None:
    """Refuse a kept table `by_COLUMN` whose column the jobs of this run would not have."""
    known = ["size", *JOB_COLUMNS, *simulation._engine.state.jobs.workload.columns]
    simulation._engine.state.release_memory()
    for name in keep:
        if name.startswith("by_") and (column := name.removeprefix("by_")) not in known:
            raise InputError(f"keep: {name}: the jobs have no column {column!r}; {suggest(column, known)}")


def _parquet(table: Any) -> bytes:
    buffer = BytesIO()
    write_parquet(table, buffer)
    return buffer.getvalue()
