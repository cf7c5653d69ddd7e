"""A run's result: how it is built, stored and put into words."""
