"""The platforms' own records. Each reader turns one into posts, deletions and notices."""
