"""Seeded simulations of how often fourfold's intervals and guarantees hold.

`make simulate` prints them at full size. The tests run the same ones with fewer samples.
"""
