"""All that changes in a run, as data that can be copied. It reaches upward only through hooks and signals."""
