cimport cython

@cython.final
cdef class ShapeIndex:
    cdef public list sizes
    cdef dict _shapes

    @cython.locals(at=Py_ssize_t, estimates=list, firsts=list, alike=list)
    cpdef add(self, job, tuple key)

    @cython.locals(at=Py_ssize_t, estimates=list, firsts=list, alike=list, entries=list)
    cpdef remove(self, job, tuple key)

    @cython.locals(estimates=list, firsts=list, found=list)
    cpdef first(self, cores, seconds, spare, bint shortest)
