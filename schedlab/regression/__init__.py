"""The regression check, which holds a study to its baseline."""
