"""Errors, units and option types. Nothing here knows about scheduling."""
