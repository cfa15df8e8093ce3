"""A small table for the files from other systems."""

import numpy as np
import pandas as pd

_rng = np.random.default_rng(0)
ROWS = pd.DataFrame(
    {
        "age": _rng.integers(18, 80, 600).astype(float),
        "power": _rng.uniform(30, 200, 600),
        "region": _rng.choice(["city", "côte", "rural"], 600),
        "exposure": _rng.uniform(0.1, 1, 600),
    }
)
RATE = np.exp(
    -2.5
    + 0.6 * (ROWS.age <= 25)
    + 0.3 * np.log(ROWS.power)
    + ROWS.region.map({"city": 0, "côte": -0.1, "rural": -0.4})
    + 2e-5 * ROWS.age**2
    + 0.004 * ROWS.age * (ROWS.region == "rural")
)
"""What files/glm.pmml predicts per unit of exposure."""
BAD = 1 / (1 + np.exp(-(0.5 - 0.04 * ROWS.age + 0.7 * (ROWS.region == "city"))))
"""What files/logistic.pmml predicts."""
ROWS["claims"] = _rng.poisson(RATE * ROWS.exposure)
ROWS["status"] = np.where(_rng.random(600) < BAD, "bad", "good")
COUNTS = {"target": "claims", "exposure": "exposure", "family": "poisson"}
