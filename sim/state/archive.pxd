cimport cython

from sim.state.records cimport Attempt, JobRecord

@cython.final
cdef class Archive:
    cdef dict __dict__

    @cython.locals(attempt=Attempt)
    cpdef add_attempts(self, list ended)
    @cython.locals(record=JobRecord)
    cpdef add_jobs(self, list records)
