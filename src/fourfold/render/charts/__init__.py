"""Functions that draw plain numbers on a Matplotlib `Axes`."""
