"""The `diff` command: which verdicts changed between two runs on the same mail."""
