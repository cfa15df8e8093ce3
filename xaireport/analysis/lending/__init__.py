"""Scorecards on their own bins, and the decisions that rest on a score."""
