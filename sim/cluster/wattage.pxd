cimport cython

from sim.kernel cimport ranges


@cython.final
cdef class Rate:
    cdef list _by_node, _offsets, _before
    cdef object _size
    cdef readonly bint is_uniform

    @cython.locals(watts=double, at=Py_ssize_t)
    cpdef double of(self, list cores) except? -1
    @cython.locals(node=Py_ssize_t)
    cdef double _up_to(self, core) except? -1
