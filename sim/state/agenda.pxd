from sim.kernel.ticks cimport snap

cdef class Agenda:
    cdef public object now, alarm
    cdef public list due, _times
    cdef public dict _ahead
    cdef public long long _entries
