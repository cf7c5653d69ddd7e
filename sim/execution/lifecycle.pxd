cimport cython

from sim.execution.estimates cimport Estimates
from sim.state.agenda cimport Agenda
from sim.state.hooks cimport Hooks
from sim.state.job_queue cimport Queue
from sim.state.quota cimport Quota
from sim.state.records cimport Attempt, JobRecord
from sim.state.run_state cimport RunState
from sim.state.wait_log cimport WaitLog

@cython.final
cdef class Lifecycle:
    cdef RunState _state
    cdef Agenda _agenda
    cdef Queue _queue
    cdef WaitLog _waits
    cdef Hooks _hooks
    cdef Estimates _estimates
    cdef object _order, _start, _max_wait, _everyone
    cdef readonly set unsubmitted

    cpdef admit(self, JobRecord record)
    cdef _enqueue(self, JobRecord record)
    cdef _count_queued(self, Quota quota, int sign)
    cdef _cohort_of(self, job)
    cpdef stop_waiting(self, JobRecord record, stage)
    cdef _set_aside(self, JobRecord record)
    cpdef tuple _key(self, job)
    cpdef close(self, JobRecord record, final_state, reason)
