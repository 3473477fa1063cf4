"""One padded jackknife, for any measure or paired difference under any design."""
