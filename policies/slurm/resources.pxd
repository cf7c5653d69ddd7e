cimport cython
from libc.stdint cimport int64_t

from sim.kernel.rooms cimport Request

ctypedef int64_t Count


@cython.final
cdef class Shape:
    cdef readonly Request request
    cdef readonly object usable
    cdef readonly Count node_memory, most_nodes
    cdef Count unfit_at


@cython.final
@cython.no_gc
@cython.freelist(64)
cdef class Part:
    cdef Py_ssize_t first, last
    cdef Count cores, memory, gpus


@cython.final
cdef class Allocation:
    cdef list parts
    cdef public object job
    cdef public double end

    @cython.locals(part=Part, mask=object)
    cpdef mask(self)
    @cython.locals(part=Part, node=Py_ssize_t)
    cpdef list shares(self)


cdef _ones(count)


@cython.final
cdef class Amounts:
    cdef readonly Py_ssize_t count
    cdef readonly Count largest
    cdef Count[::1] cores, memory, gpus

    cpdef Amounts copy(self)
    cpdef become(self, Amounts other)
    @cython.locals(part=Part, node=Py_ssize_t)
    cpdef add(self, Allocation allocation, Count sign)
    @cython.locals(part=Part, node=Py_ssize_t, added=Count, bits=cython.p_const_uchar)
    cpdef Count add_on(self, Allocation allocation, bytes flags) except -1
    cpdef bytes flags(self, mask)
