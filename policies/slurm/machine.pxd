cimport cython

from policies.slurm.masks cimport Count, NodeSet, Segments
from policies.slurm.resources cimport Allocation, Amounts, Part, Shape
from policies.slurm.selection cimport Selector


@cython.final
cdef class Machine:
    cdef readonly Amounts built, free
    cdef readonly Selector selector
    cdef readonly object all_nodes, up
    cdef readonly list running
    cdef readonly double epoch
    cdef Count changes, _returns, _changes_of_service
    cdef dict _in_service, _edge_causes
    cdef NodeSet with_cores, _allowed, edges
    cdef Segments _segments

    cdef NodeSet in_service(self, Shape shape)
    cpdef add(self, Allocation allocation, job, double end)
    @cython.locals(at=Py_ssize_t)
    cpdef remove(self, Allocation allocation)
    @cython.locals(part=Part, node=Py_ssize_t)
    cdef _count(self, Allocation allocation, Count sign)
    cdef _count_edge(self, Py_ssize_t node, Count change)
    @cython.locals(low=Py_ssize_t, high=Py_ssize_t, allocation=Allocation)
    cdef Py_ssize_t ending_by(self, double time) except -1
    cpdef Allocation select(self, Shape shape, allowed)
    cdef load_allowed(self, NodeSet nodes, Shape shape, allowed)
    @cython.locals(allocation=Allocation, segments=Segments)
    cdef Allocation select_in(self, Shape shape, NodeSet allowed)
    cpdef Segments segments_of(self, allowed)
    cpdef bint could_ever_fit(self, Shape shape, allowed) except -1
