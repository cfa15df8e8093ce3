"""What may be stored without giving one row away."""
