cimport cython

from policies.slurm.machine cimport Machine
from policies.slurm.masks cimport Count, NodeSet, Segments, Word, bits_between, count_bits, word_of
from policies.slurm.resources cimport Allocation, Amounts, Part, Shape

cdef double INF, FIRST_BATCH
cdef Py_ssize_t _FREE


@cython.final
cdef class Outlook:
    cdef Machine _machine
    cdef double start, _batch_step
    cdef Segments _segments
    cdef Amounts _future
    cdef Count _listed_at
    cdef Py_ssize_t _listed, _entries, _tries, _added
    cdef Count[::1] _word, _cores, _owner, _first_entry, _met
    cdef Word[::1] _bits

    cdef Count free_cores_on(self, NodeSet allowed) except -1
    @cython.locals(at=Py_ssize_t, met=Py_ssize_t, allocation=Allocation, missing=Count, last_end=double, grid=double, width=double)
    cdef Allocation will_run(self, Shape shape, NodeSet allowed, double now, double by)
    @cython.locals(running=Allocation)
    cdef inline double _end_at(self, Py_ssize_t at, double now) except? -1
    cdef double _widened(self, double width, double least) except? -1
    @cython.locals(at=Py_ssize_t)
    cdef Allocation _select_after(self, Shape shape, NodeSet allowed, Py_ssize_t met, double last_end)
    @cython.locals(at=Py_ssize_t, entry=Py_ssize_t)
    cdef void _add_nodes_of(self, Py_ssize_t met, NodeSet nodes) noexcept
    @cython.locals(entry=Py_ssize_t, cores=Count, common=Word)
    cdef inline Count _cores_on(self, NodeSet allowed, Py_ssize_t first, Py_ssize_t last) noexcept
    @cython.locals(entry=Py_ssize_t, listed=Py_ssize_t, owner=Py_ssize_t)
    cdef inline Py_ssize_t _next_on(self, NodeSet allowed, Py_ssize_t at, Py_ssize_t stop) except -1
    @cython.locals(at=Py_ssize_t)
    cdef _list_free(self)
    @cython.locals(running=Allocation, part=Part)
    cdef _list_next(self)
    @cython.locals(word=Py_ssize_t, at=Py_ssize_t)
    cdef _list(self, Py_ssize_t owner, Py_ssize_t first, Py_ssize_t last, Count cores)
