"""Dependencies and groups of tasks. They subscribe to signals, and cost nothing in a run without them."""
