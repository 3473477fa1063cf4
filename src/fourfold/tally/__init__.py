"""Mergeable counts of distinct labels and scores, from which all statistics are computed."""
