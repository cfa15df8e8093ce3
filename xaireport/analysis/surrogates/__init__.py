"""A small tree that imitates a model, and its rules in words."""
