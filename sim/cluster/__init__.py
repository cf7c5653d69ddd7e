"""The machine, and placement on it as pure functions. Nothing here knows a job."""
