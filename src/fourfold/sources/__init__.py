"""Readers that turn tables, arrays, mail and logs into rows of labels and scores."""
