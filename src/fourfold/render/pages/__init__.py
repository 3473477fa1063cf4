"""Findings in words, tables and charts."""
