"""The SimPy model of a cluster. It knows no policy and no file format."""

from sim.compiled import install

WHY_UNCOMPILED = install()
"""Why the source runs as plain Python, or None if the compiled modules are in use."""
