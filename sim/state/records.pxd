cimport cython

from sim.state.quota cimport Quota

@cython.final
cdef class JobRecord:
    cdef public object job, demand, runtime, runtimes, kill_after, stage, state, reason, ready, started, closed
    cdef public object waiting_since, queued, cohort, remaining, kept, spent, failures, missing, after_spawn, size
    cdef public tuple estimates, blocks
    cdef public Attempt attempt
    cdef public Quota quota
    cdef public bint fails_at_end

@cython.final
cdef class Attempt:
    cdef public JobRecord record
    cdef public long number
    cdef public object start, estimate, expected_end, cores, count, extras, runtime, length, hold, end, outcome, reason
    cdef public object saved, timeline, undisturbed, died, cause, lost_nodes, pending_stop
    cdef public bint is_watched
