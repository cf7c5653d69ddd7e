from sim.api.queries cimport Queries
from sim.kernel cimport ranges
from sim.kernel.ticks cimport snap

cdef class PowerControls(Queries):
    cdef object _switching
