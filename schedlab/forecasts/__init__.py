"""When the waiting jobs are likely to start, from futures that are drawn from a log's own past."""
