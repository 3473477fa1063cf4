"""Parsing of text tables: splitting rows, and finding the header and the data."""
