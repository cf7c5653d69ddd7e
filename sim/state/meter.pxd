cimport cython

@cython.final
cdef class Meter:
    cdef object _pool, _running, _health, _since
    cdef double _held, _stale, _down, _idle
    cdef tuple _at_last_end

    @cython.locals(seconds=double)
    cpdef advance(self, now)

    cdef _advance_with_failures(self, double seconds)
