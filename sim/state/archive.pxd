cimport cython

from sim.state.records cimport Attempt, JobRecord

@cython.final
cdef class Archive:
    cdef object _layout, _wait_changes
    cdef list _wait_causes
    cdef public object attempts, attempt_texts, jobs, job_reasons, wait_history

    @cython.locals(attempt=Attempt)
    cpdef add_attempts(self, list ended)
    @cython.locals(record=JobRecord)
    cpdef add_jobs(self, list records)
