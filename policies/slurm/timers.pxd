cimport cython


@cython.final
cdef class Timer:
    cdef object _gap, _period, _last
    cdef readonly object due
