cimport cython

from sim.kernel.rooms cimport Claim, Claims, Finder, Outlook, Request
from sim.kernel.steps cimport end_of
from sim.state.pool cimport Pool

cdef double INF


@cython.final
cdef class NodePlan:
    cdef Pool _pool
    cdef object _layout, _max_jobs
    cdef long long _returns_seen
    cdef double _now
    cdef Claims _returns, _booked
    cdef list _left
    cdef object _power
    cdef dict _not_before, _too_long
    cdef Finder _finder
    cdef Outlook _outlook
    cdef bint _is_first_fit

    cpdef book(self, Claim claim)
    cpdef bint cancel(self, Claim claim) except -1
    cpdef bint fits(self, demand, double length) except -1
    cpdef bint is_ruled_out(self, demand, double length) except -1
    cpdef Claim now(self, demand, double end, list allowed)
    @cython.locals(claim=Claim)
    cpdef Claim earliest(self, demand, double length, among, Claim avoid, double since, double by)
    @cython.locals(request=Request)
    cdef Claim _sweep(self, demand, double length, among, Claim avoid, double since, double by)
    cdef Claim _found(self, double start, double end)
    cdef Claim _try_each_time(self, demand, double length, list allowed, double start, double by)
    cpdef Claim at(self, demand, double start, double end, list allowed)
    @cython.locals(claim=Claim)
    cdef tuple _left_at(self, double time)
    @cython.locals(claim=Claim)
    cdef Claim _place(self, demand, double start, double end, list cores, dict used, Py_ssize_t returned)
