"""The likeliest mistakes of a filter, found with no labels, and what to do about them."""
