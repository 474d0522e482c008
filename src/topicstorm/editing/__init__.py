"""Steering applied to a window that is already mined: its stories, its words and its class counts."""
