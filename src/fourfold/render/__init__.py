"""Documents and their renderers: the only place that rounds."""
