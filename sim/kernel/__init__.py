"""Numbers in, numbers out. Nothing here imports the rest of schedlab or calls a policy."""
