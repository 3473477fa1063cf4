"""Hosted filtering services."""
