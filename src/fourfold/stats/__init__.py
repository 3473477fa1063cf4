"""Measures, intervals, tests and guarantees. No input or output."""
