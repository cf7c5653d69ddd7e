cimport cython

from sim.planning.slot cimport Slot

@cython.final
cdef class _Ranking:
    cdef list positions, _ends

    @cython.locals(low=Py_ssize_t, high=Py_ssize_t, middle=Py_ssize_t, other=double)
    cdef add(self, double end, position)
    cdef pop(self)


@cython.final
cdef class Planner:
    cdef object _view, _profile
    cdef list _jobs, _follows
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
    @cython.locals(now=double, tick=double, cores=double, length=double, cores_before=double, length_before=double, at=Py_ssize_t, ranking=_Ranking)
    cdef _Ranking _by_lower_bound(self)
    @cython.locals(slot=Slot, found=dict)
    cdef Slot _first_to_end(self, _Ranking ranking)
