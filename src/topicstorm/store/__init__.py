"""Where a task's results are kept: a folder or Redis, behind one interface."""
