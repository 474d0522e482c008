"""Event-time windows: which window a post belongs to, when a window closes, and its report."""
