"""One reader for each format of trace or log."""
