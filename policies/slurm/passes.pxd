cimport cython

from policies.slurm.bookings cimport Bookings
from policies.slurm.machine cimport Machine
from policies.slurm.masks cimport NodeSet
from policies.slurm.priority cimport Priorities
from policies.slurm.resources cimport Allocation, Shape
from sim.kernel.ticks cimport snap

cdef _common(nodes, others)


@cython.final
cdef class Passes:
    cdef object _view, _options, _requests, _preemption, _starting, _within_limits
    cdef Priorities _priorities
    cdef Machine _machine
    cdef Bookings _bookings
    cdef NodeSet _allowed
    cdef dict _shapes, _allocations
    cdef bint _chooses_nodes, _has_limits, _has_reservations, _sees_all, _ends_move
    cdef readonly set preempted

    cpdef on_queue(self, job)
    cpdef on_leave(self, job)
    cpdef on_end(self, job)
    cdef _note_start(self, job, Allocation allocation, start)
    cpdef bint could_start_any(self) except -1
    cdef bint _any_within_limits(self) except -1
    cdef bint _try(self, job, Shape shape, allowed) except -1
    cdef bint _start(self, job, Shape shape, Allocation allocation, allowed) except -1
    cdef Allocation _preempt_for(self, job, Shape shape, allowed)
    cdef _open_nodes(self, job)
    cdef Allocation _select(self, Shape shape, allowed)
    cdef bint _fills_many_nodes(self, job, Shape shape, Allocation allocation) except -1
    cdef _start_of(self, job)
    cpdef bint in_order(self, depth) except -1
    cdef _main_candidates(self)
    cpdef backfill(self)
    cdef _update_ends(self)
    cdef _candidates(self)
    cdef bint _closes_partition(self, job, Shape shape, open_nodes, unclosed, limit) except -1
    cdef bint _could_have(self, job, Shape shape, NodeSet allowed) except -1
    cdef _book(self, job)
    @cython.locals(estimate=double)
    cdef double _length(self, job) except? -1
    cdef double _given_time(self, job) except? -1
