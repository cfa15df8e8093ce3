"""Sums that merge, and the intervals and tests that allow for groups and heavy tails."""
