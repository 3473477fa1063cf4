"""The `sample` and `review` commands: draw a review sheet from unlabelled mail, and label it."""
