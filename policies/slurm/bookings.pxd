cimport cython

from policies.slurm.machine cimport Machine
from policies.slurm.masks cimport NodeSet
from policies.slurm.resources cimport Allocation, Part, Shape
from sim.kernel.ticks cimport nearest_tick

cdef double INF


@cython.final
cdef class Bookings:
    cdef Machine _machine
    cdef double _now, _first, _window, _resolution
    cdef list _times, _unbooked, _spare
    cdef NodeSet _all_nodes, _allowed, _taken
    cdef set _left_out

    @cython.locals(always=NodeSet)
    cdef begin(self, double now)
    @cython.locals(at=Py_ssize_t, time=double, until=double)
    cdef bint keep_unbooked(self, NodeSet nodes, double since, double length) except -1
    cdef bint drop_last_booked(self, NodeSet nodes, double length) except -1
    cdef note_change(self)
    @cython.locals(since=double, until=double, later=double)
    cdef book(self, Shape shape, double length, openings)
    @cython.locals(start=double, first=double, last=double, allocation=Allocation)
    cdef double _try(self, Shape shape, double length, double since, double later) except? -1
    @cython.locals(at=Py_ssize_t, time=double, part=Part, unbooked=NodeSet)
    cdef bint _add(self, Allocation allocation, double first, double last) except -1
    @cython.locals(at=Py_ssize_t, time=double, until=double, left=NodeSet, unbooked=NodeSet)
    cdef double _next_freed(self, NodeSet usable, double since, double length) except? -1
    cdef double _rounded(self, double time) except? -1
    @cython.locals(low=Py_ssize_t, high=Py_ssize_t, begin=double)
    cdef Py_ssize_t _position(self, double time) except -2
    @cython.locals(at=Py_ssize_t, unbooked=NodeSet)
    cdef Py_ssize_t _split(self, double time) except -1
