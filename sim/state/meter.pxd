cimport cython

from sim.state.pool cimport Pool
from sim.state.running cimport RunningAttempts

@cython.final
cdef class Meter:
    cdef Pool _pool
    cdef RunningAttempts _running
    cdef object _health, _since
    cdef double _held, _stale, _down, _idle
    cdef tuple _at_last_end

    @cython.locals(seconds=double)
    cpdef advance(self, now)

    cdef _advance_with_failures(self, double seconds)
