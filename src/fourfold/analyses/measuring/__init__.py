"""One filter held against the truth, which most questions start from."""
