"""Mailboxes, and the headers that filters leave in mail."""
