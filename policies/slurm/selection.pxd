cimport cython

from policies.slurm.resources cimport Allocation, Amounts, Count, Part, Shape
from sim.kernel.chooser cimport Chooser
from sim.kernel.rooms cimport Request

cdef Count NO_LIMIT


@cython.final
cdef class Selector:
    cdef Amounts _built
    cdef bint _has_weights
    cdef Count _largest, _offered
    cdef Py_ssize_t _offers, _runs
    cdef Count[::1] _weights, _node, _room, _taken, _gpus, _run_first, _run_last, _run_room

    @cython.locals(at=Py_ssize_t, gpus=Count, count=Count)
    cpdef Allocation select(self, Shape shape, Amounts free, bytes flags)
    cdef bint _choose_within(self, Shape shape, Amounts free, Count count) except -1
    @cython.locals(at=Py_ssize_t, chooser=Chooser)
    cdef bint _choose_anyhow(self, Shape shape, Amounts free, Count count) except -1
    @cython.locals(bits=cython.p_const_uchar, offers=Py_ssize_t, offered=Count, byte=Py_ssize_t, node=Py_ssize_t, room=Count, nodes=Count, is_plain=bint)
    cdef _gather(self, Shape shape, Amounts free, bytes flags, Count gpus)
    cdef inline Count _offer(self, Shape shape, Amounts free, Py_ssize_t node) except -1
    cdef inline Count _memory_on(self, Shape shape, Py_ssize_t node, Count cores) except -1
    @cython.locals(least=Count)
    cdef bint _choose(self, Count units, Count count) noexcept
    @cython.locals(runs=Py_ssize_t, offers=Count, offered=Count, most=Count, at=Py_ssize_t, joins=bint)
    cdef bint _split_into_runs(self, Count least, Count units, Count count) noexcept
    @cython.locals(at=Py_ssize_t, smallest=Count)
    cdef Count _smallest_from(self, Count least) noexcept
    @cython.locals(at=Py_ssize_t, run=Py_ssize_t, tightest=Py_ssize_t, is_counted=bint)
    cdef bint _take_from_runs(self, Count units, Count count) noexcept
    @cython.locals(best=Py_ssize_t, run=Py_ssize_t, best_weight=Count, best_room=Count, best_covers=bint, covers=bint, is_better=bint)
    cdef Py_ssize_t _best_run(self, Count units, Count count) noexcept
    @cython.locals(at=Py_ssize_t, tightest=Py_ssize_t)
    cdef Py_ssize_t _tightest(self, Py_ssize_t first, Py_ssize_t last, Count units) noexcept
    @cython.locals(at=Py_ssize_t)
    cdef void _take_nothing(self) noexcept
    @cython.locals(at=Py_ssize_t, count=Count)
    cdef Count _nodes_taken(self) noexcept
    @cython.locals(at=Py_ssize_t)
    cdef Allocation _allocation(self, Shape shape)
    cpdef Allocation allocation_on(self, Shape shape, list shares)
    @cython.locals(part=Part)
    cdef _append(self, list parts, Shape shape, Py_ssize_t node, Count cores, Count gpus)
