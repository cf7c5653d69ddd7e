cimport cython

from sim.execution.instants cimport Instants

@cython.final
cdef class Stepper:
    cdef Instants _instants
    cdef list _events, _on_instant
    cdef object _env, _instant, _move_to

    cpdef bint step(self, until) except -1
    cpdef bint processes_go_first(self, model) except -1
