cimport cython

from policies.slurm.masks cimport Count, NodeSet, Segments
from sim.kernel.rooms cimport Request


@cython.final
cdef class Shape:
    cdef readonly Request request
    cdef readonly object usable
    cdef readonly Count node_memory, most_nodes
    cdef Count least_cores, unfit_at, in_service_at
    cdef NodeSet in_service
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

    @cython.locals(part=Part)
    cpdef list spans(self)
    cpdef mask(self)
    @cython.locals(part=Part, count=Count)
    cpdef Count node_count(self) except -1
    @cython.locals(part=Part, node=Py_ssize_t)
    cpdef list shares(self)


@cython.final
cdef class Amounts:
    cdef readonly Py_ssize_t count
    cdef readonly Count largest
    cdef Count[::1] cores, memory, gpus

    cpdef Amounts copy(self)
    @cython.locals(part=Part, node=Py_ssize_t)
    cdef add(self, Allocation allocation, Count sign)
    cdef inline void _add_at(self, Py_ssize_t node, Part part, Count sign) noexcept
    @cython.locals(at=Py_ssize_t, node=Py_ssize_t, cores=Count)
    cpdef Count become_on(self, Amounts other, Segments segments) except -1
    @cython.locals(part=Part, at=Py_ssize_t, node=Py_ssize_t, cores=Count)
    cpdef Count add_on(self, Allocation allocation, Segments segments) except -1
