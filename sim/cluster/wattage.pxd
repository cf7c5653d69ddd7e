cimport cython

from sim.kernel cimport ranges


@cython.final
cdef class Rate:
    cdef list _watts, _sizes, _edges, _before
    cdef readonly bint is_uniform

    @cython.locals(watts=double, at=Py_ssize_t)
    cpdef double of(self, list cores) except? -1
    @cython.locals(watts=double, size=double)
    cdef double _of_count(self, double count) except? -1
    @cython.locals(at=Py_ssize_t, watts=double)
    cdef double _up_to(self, core) except? -1
