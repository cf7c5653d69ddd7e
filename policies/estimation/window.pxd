cpdef list no_wider(list jobs, cores)
cpdef explain_by_width(view, list jobs, passed_over)
