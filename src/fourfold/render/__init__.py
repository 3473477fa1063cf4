"""Documents and their renderers. Numbers are rounded only in this package."""
