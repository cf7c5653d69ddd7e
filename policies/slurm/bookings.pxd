cimport cython

from policies.slurm.machine cimport Machine
from policies.slurm.resources cimport Allocation, Shape
from sim.kernel.ticks cimport nearest_tick

cdef double INF


@cython.final
cdef class Bookings:
    cdef Machine _machine
    cdef double _now, _horizon, _resolution
    cdef list _times, _masks
    cdef set _left_out
    cdef long long _changes

    cpdef note_change(self)
    @cython.locals(at=Py_ssize_t, time=double, until=double)
    cpdef unbooked(self, nodes, double since, double length)
    @cython.locals(since=double, until=double)
    cpdef book(self, Shape shape, double length, openings)
    @cython.locals(start=double, first=double, last=double, allocation=Allocation)
    cdef double _try(self, Shape shape, double length, allowed, double since, double later) except? -1
    @cython.locals(at=Py_ssize_t)
    cdef _add(self, mask, double first, double last)
    @cython.locals(at=Py_ssize_t, time=double, until=double)
    cdef double _next_freed(self, usable, double since, double length) except? -1
    @cython.locals(at=Py_ssize_t, time=double)
    cdef bint _overlaps(self, mask, double first, double last) except -1
    cdef double _rounded(self, double time) except? -1
    @cython.locals(low=Py_ssize_t, high=Py_ssize_t, begin=double)
    cdef Py_ssize_t _position(self, double time) except -2
    @cython.locals(at=Py_ssize_t)
    cdef Py_ssize_t _split(self, double time) except -1
