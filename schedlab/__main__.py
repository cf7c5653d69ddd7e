"""Runs the command line as `python -m schedlab`."""

from schedlab.cli import main

main()
