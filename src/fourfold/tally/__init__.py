"""Counts of distinct values: all that the statistics ever see."""
