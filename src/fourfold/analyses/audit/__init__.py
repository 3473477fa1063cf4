"""The `audit` command: work out what a vendor's published figures mean, and if they can be true."""
