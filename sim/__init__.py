"""The SimPy model of a cluster. It knows no policy and no file format."""
