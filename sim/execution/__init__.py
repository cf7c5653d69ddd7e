"""The code that moves jobs from one stage to the next."""
