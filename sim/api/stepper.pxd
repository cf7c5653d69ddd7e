cimport cython

from sim.execution.instants cimport Instants
from sim.state.run_state cimport RunState

@cython.final
cdef class Stepper:
    cdef Instants _instants
    cdef list _events, _on_instant
    cdef object _env, _instant, _move_to

    @cython.locals(state=RunState, instants=Instants)
    cpdef bint advance(self, until, decisions) except -1
    cpdef bint step(self, until) except -1
    cpdef bint processes_go_first(self, model) except -1
