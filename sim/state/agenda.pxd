cimport cython

from sim.kernel.ticks cimport snap

@cython.final
cdef class Agenda:
    cdef public object now, alarm
    cdef public list due
    cdef dict _ahead
    cdef list _times
    cdef long long _entries

    cpdef at(self, time, phase, action, subject=*)
    cpdef set_alarm(self, time)
    cpdef next_time(self)
    cpdef move_to(self, time)
