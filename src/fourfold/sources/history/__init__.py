"""The history: an SQLite file that keeps the stream and its labels after they would expire."""
