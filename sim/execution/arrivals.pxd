cimport cython

from sim.execution.lifecycle cimport Lifecycle
from sim.state.agenda cimport Agenda
from sim.state.records cimport JobRecord
from sim.state.run_state cimport RunState

@cython.final
cdef class Arrivals:
    cdef RunState _state
    cdef Agenda _agenda
    cdef Lifecycle _lifecycle
    cdef readonly list coming

    cdef _defer(self, JobRecord record, until)

    @cython.locals(record=JobRecord)
    cdef bint _take_next_batch(self) except -1

    @cython.locals(record=JobRecord)
    cpdef _arrive(self, _)
