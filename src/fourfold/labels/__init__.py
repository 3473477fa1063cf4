"""What labels mean, and which class each row truly is and was given."""
