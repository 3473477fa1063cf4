"""Readers for each mail storage format. None of them modifies the mail."""
