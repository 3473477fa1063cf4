"""The logs of tools that evaluate language models."""
