"""How a policy comes to be in charge: at the start, in a state that a log records, or in a fork."""
