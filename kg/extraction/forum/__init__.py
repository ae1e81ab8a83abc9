"""Forum threads: two readers that yield posts, and one profile."""
