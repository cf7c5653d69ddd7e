"""The built-in schedulers and estimators. They use only the public policy interface."""
