"""One module per command. Each takes `Settings` and returns immutable `Findings`."""
