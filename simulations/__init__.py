"""Seeded simulations of how often fourfold's intervals and guarantees hold.

`make simulate` prints them at full size. The tests run the same ones with fewer samples. The manual
quotes the results, so a change to a seed or to the order of the draws makes it out of date.

Most draw samples from a population whose true figures are known: `populations.py` makes those,
`designs.py` draws from them, and `truths.py` computes the true figures. `server.py` and
`traffic.py` make mail day by day instead.

Coverage is the share of samples whose interval holds the truth. Power is the share in which a real
difference is found.
"""
