cimport cython

@cython.final
cdef class Hooks:
    cdef public object decide, on_submit, on_queue, on_leave, on_end, on_action, on_nodes_change, on_hold_lost
    cdef public object describe, queue_key, cohort, overheads

@cython.final
cdef class Signals:
    cdef public list clock_moved, job_added, attempt_started, attempt_ended, job_closed, job_reopened, job_submitted
    cdef public list spawn_reached, reseeded, attempt_placed, attempt_released, nodes_changed, instant_over
