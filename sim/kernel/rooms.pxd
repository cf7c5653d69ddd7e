cimport cython
from libc.stdint cimport int64_t, uint64_t

from sim.kernel.chooser cimport Chooser
from sim.kernel.ranges cimport count_up_to
from sim.kernel.steps cimport end_of

ctypedef uint64_t Word
ctypedef int64_t Count

cdef bint COMPILED
cdef double INF
cdef Word ALL

cdef Count _ones(Word mask) noexcept


@cython.final
@cython.no_gc
@cython.freelist(64)
cdef class Part:
    cdef Py_ssize_t node, word
    cdef Word mask
    cdef Count memory, gpus
    cdef double start, end


@cython.final
cdef class Machine:
    cdef tuple _built
    cdef readonly tuple empty
    cdef list offsets
    cdef Py_ssize_t nodes
    cdef Count largest
    cdef Count[::1] sizes, first_word, has_limit

    @cython.locals(part=Part, at=Py_ssize_t, node=Py_ssize_t, low=Count, high=Count, offset=Count, word=Count, bit=Count, count=Count, memory=Count, gpus=Count)
    cpdef list parts(self, list cores, tuple extras)


@cython.final
cdef class Claim:
    cdef readonly double start, end
    cdef readonly list cores
    cdef readonly tuple extras
    cdef list _parts

    @cython.locals(part=Part)
    cdef list parts(self, Machine machine)


@cython.final
cdef class Claims:
    cdef readonly list in_order

    @cython.locals(claim=Claim, low=Py_ssize_t, high=Py_ssize_t)
    cpdef Py_ssize_t ending_by(self, double time) except -1
    cpdef double next_end(self, double time) except? -1
    cpdef add(self, Claim claim)
    cpdef bint remove(self, Claim claim) except -1


@cython.final
cdef class Rooms:
    cdef readonly Machine machine
    cdef Word[::1] words
    cdef Count[::1] memory, gpus

    @cython.locals(other=Rooms)
    cpdef Rooms copy(self)
    cpdef become(self, Rooms other)
    @cython.locals(part=Part)
    cpdef toggle(self, list cores)
    @cython.locals(node=Py_ssize_t, memory=Count, gpus=Count)
    cpdef charge(self, tuple extras, Count sign)


@cython.final
cdef class Request:
    cdef Count units, memory, gpus, node_count
    cdef bint is_whole, is_plain, is_vast

    cdef Count share(self, Count amount, Count of, Count to) except -1


@cython.final
cdef class Outlook:
    cdef double now
    cdef Rooms rooms
    cdef Claims returns, booked
    cdef list by_node

    @cython.locals(part=Part, parts=list)
    cpdef add(self, Claim claim)
    @cython.locals(part=Part, parts=list)
    cpdef remove(self, Claim claim)


@cython.final
cdef class Finder:
    cdef readonly Rooms present
    cdef Machine _machine
    cdef Rooms _future, _seen, _cores_from, _extras_from
    cdef list _by_node, _shares
    cdef Request _request
    cdef double _start, _end
    cdef Count _room, _gpus

    @cython.locals(part=Part, parts=list, room=Count, memory=Count, gpus=Count, word=Py_ssize_t)
    cdef Count _look(self, Py_ssize_t node) except -1
    cdef bint _is_full(self, Py_ssize_t node) noexcept
    @cython.locals(at=Py_ssize_t, node=Py_ssize_t)
    cpdef bint fits_now(self, Request request, list allowed, Outlook outlook, double end) except -1
    @cython.locals(at=Py_ssize_t, node=Py_ssize_t, units=Count, gpus=Count)
    cdef bint _has_enough(self, list allowed) except -1
    cdef bint _offer(self, Chooser chooser, Py_ssize_t node) except -1
    @cython.locals(start=double, at=Py_ssize_t)
    cpdef double earliest(self, Request request, list allowed, Outlook outlook, double length, double since, double by) except? -1
    @cython.locals(at=Py_ssize_t, node=Py_ssize_t)
    cdef _look_at_all(self, list allowed)
    @cython.locals(part=Part)
    cdef _give_back(self, Claim claim, bint looks)
    @cython.locals(part=Part)
    cdef _look_again(self, Claim claim)
    cdef bint _may_suffice(self) noexcept
    @cython.locals(wants_busy=int, at=Py_ssize_t, node=Py_ssize_t)
    cdef bint _choose(self, list allowed) except -1
    @cython.locals(word=Py_ssize_t)
    cdef bint _has_busy_cores(self, Py_ssize_t node) noexcept
    @cython.locals(node=Py_ssize_t, cores=Count)
    cpdef tuple placement(self)
    @cython.locals(of_free=int, node=Py_ssize_t)
    cdef _take_busy_cores_first(self, list spans)
    @cython.locals(word=Py_ssize_t, mask=Word, rest=Word, free=Word, bit=Count, count=Count, low=Count, taken=Count)
    cdef Count _take(self, Py_ssize_t node, Count most, Word of_free, Word of_busy, list spans) except -1


@cython.locals(claim=Claim)
cdef double _end_at(list claims, Py_ssize_t at) noexcept
