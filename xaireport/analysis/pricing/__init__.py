"""A GLM as a tariff: its factors and relativities, its impact against another model, and its export."""
