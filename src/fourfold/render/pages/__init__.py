"""One page for each command, which turns its findings into a document."""
