"""Resolution of raw labels to classes, and of each row to its true and predicted class."""
