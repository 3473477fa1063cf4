"""A module for each question, with its result."""
