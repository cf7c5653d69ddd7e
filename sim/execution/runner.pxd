cimport cython

from sim.execution.durations cimport Durations
from sim.execution.estimates cimport Estimates
from sim.execution.lifecycle cimport Lifecycle
from sim.kernel.ticks cimport snap
from sim.state.agenda cimport Agenda
from sim.state.hooks cimport Hooks
from sim.state.records cimport Attempt, JobRecord
from sim.state.run_state cimport RunState

@cython.final
cdef class Runner:
    cdef RunState _state
    cdef Agenda _agenda
    cdef Hooks _hooks
    cdef Lifecycle _lifecycle
    cdef Estimates _estimates
    cdef Durations _durations
    cdef object _rules, _policy_number

    @cython.locals(attempt=Attempt, previous=Attempt)
    cpdef launch(self, JobRecord record, cores, count, extras=*, hold=*)

    cdef _announce(self, Attempt attempt)
    cdef _claim(self, Attempt attempt, Attempt previous)
    @cython.locals(record=JobRecord)
    cdef _end_claim(self, Attempt attempt)
    cdef _book_end(self, Attempt attempt)
    cdef _follow_timeline(self, Attempt attempt)
    cdef _watch_start(self, Attempt attempt)
    cpdef _complete(self, Attempt attempt)
    cdef _finish_work(self, Attempt attempt)
    cdef _spawn(self, Attempt attempt)
    cdef _limit_falls(self, Attempt attempt, reason)
    cdef _recover(self, JobRecord record, reason)
    cdef _after_stop(self, Attempt attempt, then, bint kept_progress, bint new_place)
    cdef bint _requeue(self, JobRecord record, meanwhile, delay, bint new_place) except -1
    cdef _save_progress(self, Attempt attempt, bint keep_all)
    cpdef end(self, Attempt attempt, outcome, reason)
