cimport cython

from policies.preemptive.walk cimport Entry, walk
from sim.kernel.ticks cimport snap


@cython.final
cdef class Sharing:
    cdef object _view, _order, _cost, _cores, _gpus
    cdef dict _entries, _gpus_by_node
    cdef bint _has_gpus

    @cython.locals(entry=Entry)
    cpdef decide(self)
    @cython.locals(entry=Entry)
    cpdef on_queue(self, job)
    @cython.locals(entry=Entry)
    cpdef on_leave(self, job)
    @cython.locals(entry=Entry)
    cpdef on_end(self, job, outcome)
    @cython.locals(entry=Entry)
    cpdef overheads(self, job)
    cdef Entry _entry_of(self, job)
    cdef _note_start(self, Entry entry, running)
    cdef _cost_for(self, job)
