cimport cython

from sim.execution.estimates cimport Estimates
from sim.execution.lifecycle cimport Lifecycle
from sim.state.agenda cimport Agenda
from sim.state.job_queue cimport Queue
from sim.state.run_state cimport RunState

@cython.final
cdef class Instants:
    cdef RunState _state
    cdef Agenda _agenda
    cdef Lifecycle _lifecycle
    cdef Estimates _estimates
    cdef object _ending
    cdef public bint order_changes
    cdef long long _look_at_pace
    cdef public long long decisions
    cdef public bint is_paused

    cpdef next_time(self)
    cpdef run(self, time, list wake_ups)
    cpdef open_decision(self)
    cpdef close_decision(self)
