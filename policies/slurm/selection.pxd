cimport cython

from policies.slurm.masks cimport Count, Segments
from policies.slurm.resources cimport Allocation, Amounts, Part, Shape
from sim.kernel.chooser cimport Chooser
from sim.kernel.rooms cimport Request

cdef Count NO_LIMIT


@cython.final
cdef class Selector:
    cdef Amounts _built
    cdef bint _has_weights
    cdef Count _largest, _offered
    cdef Py_ssize_t _offers, _runs
    cdef Count[::1] _weights, _first, _nodes, _room, _filled, _some, _single, _run_first, _run_last, _run_nodes, _run_room

    @cython.locals(gpus=Count, count=Count)
    cpdef Allocation select(self, Shape shape, Amounts free, Segments segments)
    @cython.locals(gpus=Count, chooser=Chooser)
    cdef Allocation _choose_anyhow(self, Shape shape, Amounts free, Count count)
    @cython.locals(at=Py_ssize_t, first=Py_ssize_t, node=Py_ssize_t)
    cdef _offer_by_weight(self, Chooser chooser, Amounts free)
    @cython.locals(offers=Py_ssize_t, offered=Count, at=Py_ssize_t, node=Py_ssize_t, room=Count, is_plain=bint)
    cdef _gather(self, Shape shape, Amounts free, Segments segments, Count gpus)
    cdef inline Count _offer(self, Shape shape, Amounts free, Py_ssize_t node) except -1
    cdef inline Count _memory_on(self, Shape shape, Py_ssize_t node, Count cores) except -1
    @cython.locals(least=Count)
    cdef bint _choose(self, Count units, Count count) noexcept
    @cython.locals(runs=Py_ssize_t, nodes=Count, offered=Count, most=Count, at=Py_ssize_t, joins=bint)
    cdef bint _split_into_runs(self, Count least, Count units, Count count) noexcept
    @cython.locals(at=Py_ssize_t, smallest=Count)
    cdef Count _smallest_from(self, Count least) noexcept
    @cython.locals(at=Py_ssize_t, run=Py_ssize_t, tightest=Py_ssize_t)
    cdef bint _take_from_runs(self, Count units, Count count) noexcept
    @cython.locals(room=Count, nodes=Count, spare=Count, filled=Count)
    cdef Count _take_counted(self, Py_ssize_t at, Count units, Count count) noexcept
    @cython.locals(best=Py_ssize_t, run=Py_ssize_t, best_weight=Count, best_room=Count, best_covers=bint, covers=bint, is_better=bint)
    cdef Py_ssize_t _best_run(self, Count units, Count count) noexcept
    @cython.locals(at=Py_ssize_t, tightest=Py_ssize_t)
    cdef Py_ssize_t _tightest(self, Py_ssize_t first, Py_ssize_t last, Count units) noexcept
    @cython.locals(at=Py_ssize_t, node=Py_ssize_t, filled=Count)
    cdef Allocation _allocation(self, Shape shape, Count gpus)
    cdef inline Count _cores_of(self, Shape shape, Py_ssize_t node, Count units) noexcept
    cpdef Allocation allocation_on(self, Shape shape, list shares)
    @cython.locals(part=Part)
    cdef _append(self, list parts, Shape shape, Py_ssize_t first, Count nodes, Count cores, Count gpus)
