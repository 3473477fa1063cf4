"""Sampling designs: how the rows were drawn, which determines the interval method."""
