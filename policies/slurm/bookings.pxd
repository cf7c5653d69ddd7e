cimport cython

from policies.slurm.machine cimport Machine
from policies.slurm.masks cimport NodeSet
from policies.slurm.outlook cimport Outlook
from policies.slurm.resources cimport Allocation, Part, Shape
from policies.slurm.timetable cimport Timetable
from sim.kernel.ticks cimport nearest_tick

cdef double INF


@cython.final
cdef class Bookings:
    cdef Machine _machine
    cdef Timetable _timetable
    cdef Outlook _outlook
    cdef double _now, _first, _window, _resolution
    cdef NodeSet _allowed, _taken
    cdef set _left_out

    cdef begin(self, double now)
    cdef bint keep_unbooked(self, NodeSet nodes, double since, double length) except -1
    cdef bint drop_last_booked(self, NodeSet nodes, double length) except -1
    cdef note_change(self)
    @cython.locals(since=double, until=double, later=double)
    cdef book(self, Shape shape, double length, openings)
    @cython.locals(start=double, first=double, last=double, allocation=Allocation, part=Part)
    cdef double _try(self, Shape shape, double length, double since, double later) except? -1
    cdef double _rounded(self, double time) except? -1
