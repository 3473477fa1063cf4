"""Whatever the user brings, turned into rows to tally."""
