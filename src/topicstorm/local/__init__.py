"""The runner that does the whole job in one process."""
