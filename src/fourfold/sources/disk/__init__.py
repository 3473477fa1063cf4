"""Locating, decompressing and safely writing files."""
