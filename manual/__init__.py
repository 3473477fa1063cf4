"""Writes what the manual derives from the code: its reference pages, and its examples' output."""
