"""The audit's steps, by subject. `plan.py` puts them in order."""
