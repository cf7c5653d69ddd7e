cimport cython

from sim.base.sorted_list cimport SortedItems
from sim.state.shape_index cimport ShapeIndex

@cython.final
cdef class Queue:
    cdef public SortedItems _jobs
    cdef public set _gone
    cdef public object _on_visit
    cdef public ShapeIndex _index
    cdef public bint _is_steady
    cdef dict _by_demand

    cpdef first_within(self, cores, seconds=*, spare=*, shortest=*)
    cdef _scan(self, cores, seconds, spare, bint shortest)
    cpdef _add(self, job, tuple key)
    cpdef _remove(self, job)
    cpdef _settle(self)
