"""Runs tasks in child processes, so that one which hangs or dies takes nothing else with it.

The children are started as plain programs. Those of multiprocessing would import the user's script again, could
not be stopped one by one, and are not allowed under a Dask worker.
"""

import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from queue import Empty, SimpleQueue
from threading import Lock, Thread
from typing import Any

from schedlab.sweeps.workers.tasks import Outcome, Task
from sim.base.units import format_duration

# Ctrl-C is the sweep's to handle, and what a policy prints must not reach the pipe of answers.
_PROGRAM = """
import os, signal, sys
signal.signal(signal.SIGINT, signal.SIG_IGN)
answers = os.fdopen(os.dup(1), "wb")
os.dup2(2, 1)
sys.stdout.reconfigure(line_buffering=True)
sys.path[:] = sys.argv[1:]
from schedlab.sweeps.workers.worker import main
main(answers)
"""
_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


class _Child:
    """Talks to one worker process through its pipes."""

    def __init__(self) -> None:
        command = [sys.executable, "-c", _PROGRAM, *map(str, sys.path)]
        self._process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=_ONE_THREAD | os.environ
        )
        self._answers: SimpleQueue[Any] = SimpleQueue()
        self._inputs_sent: set[str] = set()
        self._code_hash: str | None = None
        Thread(target=self._listen, daemon=True).start()

    def _listen(self) -> None:
        assert self._process.stdout
        with self._process.stdout as pipe, suppress(EOFError, pickle.UnpicklingError):
            while True:
                self._answers.put(pickle.load(pipe))
        self._answers.put(None)

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def run(self, task: Task, inputs: Mapping[str, bytes]) -> Outcome:
        assert self._process.stdin
        # A child's first answer is the hash of its code.
        self._code_hash = self._code_hash or self._answers.get()
        if not self._code_hash:
            return self._died()
        if self._code_hash != task.code_hash:
            return Outcome(
                error="the worker has other code of schedlab; install one version everywhere, and start afresh"
            )
        # Should the child be dead, its listener says so.
        with suppress(OSError, ValueError):
            pickle.dump(
                (task, {name: inputs[name] for name in task.inputs.values() if name not in self._inputs_sent}),
                self._process.stdin,
            )
            self._process.stdin.flush()
        self._inputs_sent.update(task.inputs.values())
        try:
            outcome: Outcome | None = self._answers.get(timeout=task.time_limit)
        except Empty:
            self.stop()
            return Outcome(error=f"stopped at its time limit of {format_duration(task.time_limit or 0)}")
        return self._died() if outcome is None else outcome

    def _died(self) -> Outcome:
        status = self._process.wait()
        cause = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        return Outcome(error=f"its process died ({cause})", has_died=True)

    def stop(self) -> None:
        assert self._process.stdin
        self._process.kill()
        self._process.wait()
        with suppress(OSError):
            self._process.stdin.close()


class Children:
    """Keeps one child process for each thread that calls `run` at the same time."""

    def __init__(self) -> None:
        """Start with no process."""
        self._lock = Lock()
        self._idle: list[_Child] = []
        self._all: set[_Child] = set()
        self._is_closed = False

    def run(self, task: Task, inputs: Mapping[str, bytes]) -> Outcome:
        """Run a task in an idle child, or in a new one, and wait for its outcome."""
        with self._lock:
            if self._is_closed:
                return Outcome(error="the sweep has ended")
            child = self._idle.pop() if self._idle else _Child()
            self._all.add(child)
        outcome = child.run(task, inputs)
        with self._lock:
            if child.is_alive:
                self._idle.append(child)
            else:
                child.stop()
                self._all.discard(child)
        return outcome

    def stop_idle(self) -> None:
        """Kill the children that have no task."""
        with self._lock:
            while self._idle:
                child = self._idle.pop()
                self._all.discard(child)
                child.stop()

    def close(self) -> None:
        """Kill all children, and refuse further tasks."""
        with self._lock:
            self._is_closed = True
            while self._all:
                self._all.pop().stop()
