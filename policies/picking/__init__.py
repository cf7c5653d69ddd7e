"""The policy in which an agent picks each job, in an environment or as a function."""
