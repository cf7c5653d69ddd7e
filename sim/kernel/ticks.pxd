cpdef snap(time)
