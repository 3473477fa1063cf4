"""The `compare` command: paired comparison of filters on the same messages."""
