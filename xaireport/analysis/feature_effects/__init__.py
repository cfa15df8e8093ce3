"""How predictions and outcomes move with one feature, or with two."""
