"""Readers of lists, arrays and Series, which do not load Polars."""
