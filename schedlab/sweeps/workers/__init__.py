"""The processes and Dask workers in which a sweep's runs happen."""
