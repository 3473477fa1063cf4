"""The `tune` command: choose thresholds and rule scores that meet an error budget."""
