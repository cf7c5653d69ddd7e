cimport cython

from sim.planning.slot cimport Slot

@cython.final
cdef class Planner:
    cdef object _view, _profile
    cdef list _jobs
    cdef dict _options
    cdef bint _by_node, _counts
    cdef double _too_wide, _too_long

    @cython.locals(slot=Slot, now=double, runs=list, hopeful=list, booked=set, postpones=bint)
    cpdef tuple plan(self, heuristic, list startable)
    @cython.locals(cores=double, length=double)
    cdef bint _could_start(self, job) except -1
    cdef _shortest(self, job)
    @cython.locals(slot=Slot, best=Slot)
    cpdef Slot _best(self, job, Slot avoiding=*)
    @cython.locals(firsts=list, followers=dict, lasts=dict, shape=tuple, at=Py_ssize_t, cores=long, before=long, length=double, length_before=double)
    cdef tuple _alike(self)
