"""Adapters for real filters, and the runner that sends mail through them."""
