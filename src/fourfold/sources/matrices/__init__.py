"""Confusion matrices as input: typed, printed by other tools, or held in memory."""
