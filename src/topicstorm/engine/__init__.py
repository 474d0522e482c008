"""What both runners do to a batch and to a window, with no I/O."""
