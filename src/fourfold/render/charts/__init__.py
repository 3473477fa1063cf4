"""Charts, each a function that draws plain figures on a Matplotlib `Axes`."""
