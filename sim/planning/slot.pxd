from sim.kernel.promises cimport Booking
from sim.kernel.rooms cimport Claim


cdef class Slot(Booking):
    cdef public object job, _demand, _layout, _pin
    cdef public Claim _claim
    cdef public bint _is_movable

    cpdef bint _is_only_a_time(self, job, double now) except -1
