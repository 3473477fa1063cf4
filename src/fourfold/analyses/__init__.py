"""A module for each question: settings in, and frozen findings out."""
