"""Tables that strain the search. Each must end in sound advice, which the figures can draw."""

import numpy as np
import pandas as pd
import pytest

from xaireport import improve_glm

ROWS = 3000
RNG = np.random.default_rng(0)
X, Z = RNG.normal(size=(2, ROWS)).round(3)
NOISE = RNG.normal(size=ROWS)
CASES = {
    "no noise": ("gaussian", {"x": X}, np.abs(X)),
    "perfect separation": ("binomial", {"x": X, "z": Z}, (np.abs(X) > 1) * 1),
    "collinear columns": ("gaussian", {"x": X, "twice": 2 * X, "z": Z}, 2 * np.abs(X) + NOISE),
    "huge and tiny units": ("gaussian", {"x": 1e15 + 1e13 * X, "z": 1e-9 * Z}, 2 * np.abs(X) + (Z > 1) + NOISE),
    "a level per row": ("gaussian", {"x": X, "code": [f"c{i // 2}" for i in range(ROWS)]}, 2 * np.abs(X) + NOISE),
    "one value or missing": ("gaussian", {"x": X, "z": np.where(Z > 0, 1, np.nan)}, 2 * X * (Z > 0) + NOISE),
    "only levels": (
        "poisson",
        {"a": (X > 0).astype(str), "b": (Z > 0).astype(str)},
        RNG.poisson(1 + 3 * (X * Z > 0)),
    ),
    "a level without events": (
        "poisson",
        {"x": X, "zone": np.where(Z > 2, "none", "some")},
        RNG.poisson(np.exp(np.abs(X)) * (Z <= 2)),
    ),
    "a far outlier": ("gamma", {"x": np.append(X[1:], 1e4)[::-1], "z": Z}, RNG.gamma(2, np.exp(np.abs(Z)))),
}


@pytest.mark.parametrize("case", CASES)
def test_the_planted_shape_is_gained(case):
    family, columns, y = CASES[case]
    frame = pd.DataFrame({**columns, "y": y, "split": np.where(np.arange(ROWS) % 4 == 1, "test", "train")})
    result = improve_glm(frame, target="y", family=family, features=list(columns), split={"column": "split"})
    assert result.advice.test_gain.side_of(0) == 1
    assert np.isfinite(result.table.validation_pseudo_r2).all()
    assert len(result.plot_steps().axes) == len(result.table)
