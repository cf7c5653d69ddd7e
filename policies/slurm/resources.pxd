cimport cython
from libc.stdint cimport int64_t

from sim.kernel.rooms cimport Request

ctypedef int64_t Count

cdef bint COMPILED


@cython.final
cdef class Shape:
    cdef readonly Request request
    cdef readonly object usable
    cdef readonly Count node_memory, most_nodes
    cdef Count least_cores, unfit_at
    cdef bint has_extras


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


@cython.locals(at=Py_ssize_t)
cdef _copy(Count[::1] source, Count[::1] target, Py_ssize_t count)
cdef _ones(count)


@cython.final
cdef class Amounts:
    cdef readonly Py_ssize_t count
    cdef readonly Count largest
    cdef Count[::1] cores, memory, gpus, has_cores

    cpdef Amounts copy(self)
    cpdef become(self, Amounts other, bint with_extras)
    @cython.locals(part=Part, node=Py_ssize_t)
    cpdef add(self, Allocation allocation, Count sign)
    @cython.locals(part=Part, node=Py_ssize_t, byte=Py_ssize_t, added=Count, bits=cython.p_const_uchar)
    cpdef Count add_on(self, Allocation allocation, bytes flags, bint with_extras) except -1
    @cython.locals(byte=Py_ssize_t, bit=int, nodes=Count, cores=Count, bits=cython.p_const_uchar)
    cdef Count cores_on(self, bytes flags) except -1
    cpdef bytes flags(self, mask)
