"""Filters' logs."""
