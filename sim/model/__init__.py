"""The values and formulas that describe a run. Nothing here schedules an event."""
