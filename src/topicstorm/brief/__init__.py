"""The brief: one page on a period, made from the window documents alone."""
