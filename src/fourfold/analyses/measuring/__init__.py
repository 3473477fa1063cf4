"""Evaluate one classifier against the ground truth. Most commands build on this."""
