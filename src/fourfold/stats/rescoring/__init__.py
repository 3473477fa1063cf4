"""Better scores for a few rules."""
