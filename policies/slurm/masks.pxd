cimport cython
from libc.stdint cimport int64_t

ctypedef int64_t Count
ctypedef unsigned long long Word

cdef bint COMPILED
cdef Py_ssize_t SHIFT
cdef bytes _BIT_BY_REMAINDER

cpdef Py_ssize_t word_of(Py_ssize_t node) noexcept
@cython.locals(ones=Word)
cpdef Count count_bits(Word word) noexcept
@cython.locals(alone=Word)
cdef Py_ssize_t _lowest_bit(Word word) noexcept
@cython.locals(low=Py_ssize_t, high=Py_ssize_t, two=Word)
cpdef Word bits_between(Py_ssize_t at, Py_ssize_t first, Py_ssize_t last) noexcept


@cython.final
cdef class NodeSet:
    cdef Py_ssize_t count, size
    cdef Word[::1] words

    @cython.locals(at=Py_ssize_t, place=Py_ssize_t, word=Word, packed=bytes, octets=cython.p_const_uchar)
    cpdef load(self, mask)
    @cython.locals(at=Py_ssize_t, packed=bytearray, octets=cython.p_uchar)
    cpdef mask(self)
    @cython.locals(at=Py_ssize_t)
    cdef void become(self, NodeSet other) noexcept
    @cython.locals(at=Py_ssize_t)
    cdef void clear(self) noexcept
    @cython.locals(at=Py_ssize_t)
    cdef void add(self, Py_ssize_t first, Py_ssize_t last) noexcept
    cdef void discard(self, Py_ssize_t node) noexcept
    @cython.locals(at=Py_ssize_t, word=Word, left=Word)
    cdef bint keep(self, NodeSet other) noexcept
    @cython.locals(at=Py_ssize_t, word=Word, dropped=Word)
    cdef bint drop(self, NodeSet other) noexcept
    @cython.locals(at=Py_ssize_t)
    cdef bint exceeds(self, NodeSet other, NodeSet among) noexcept
    @cython.locals(at=Py_ssize_t, word=Word)
    cdef Py_ssize_t first_between(self, Py_ssize_t first, Py_ssize_t last) noexcept


@cython.final
cdef class Segments:
    cdef NodeSet nodes
    cdef Py_ssize_t count
    cdef Count[::1] first, last, beginning_at

    @cython.locals(at=Py_ssize_t, count=Py_ssize_t, bit=Py_ssize_t, node=Py_ssize_t, word=Word, bounds=Word, carry=Word, is_open=bint)
    cdef void cut(self, NodeSet edges) noexcept
