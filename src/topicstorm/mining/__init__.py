"""The mining stage: from a window's posts to its topics."""
