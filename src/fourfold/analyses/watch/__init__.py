"""The `watch` command: detect drift in a filter's daily rates."""
