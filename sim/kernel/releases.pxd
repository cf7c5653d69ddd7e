cimport cython


@cython.final
cdef class Releases:
    cdef readonly list times, cores
    cdef public list journal
    cdef readonly long long total
    cdef double _mark
    cdef long long _before

    @cython.locals(at=Py_ssize_t, times=list)
    cpdef change(self, time, long long cores)
    @cython.locals(at=Py_ssize_t, back=cython.longlong, times=list, cores=list)
    cpdef tuple when(self, long long wanted, double not_before=*)
