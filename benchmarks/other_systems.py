"""A million rows through the PMML evaluator and through the fast engine, in processor time."""

import time
from pathlib import Path

import numpy as np
import pandas as pd

from xaireport import Explainer, load_model

FILES, ROWS = Path(__file__).parents[1] / "tests/models/foreign/files", 1_000_000

if __name__ == "__main__":
    rng = np.random.default_rng(0)
    numbers = {"age": rng.integers(18, 80, ROWS), "power": rng.integers(30, 200, ROWS)}
    table = pd.DataFrame(
        numbers | {"region": pd.Categorical.from_codes(rng.integers(2, size=ROWS), ["city", "rural"])}
    )
    print("| File | Evaluator | Engine |\n|---|---|---|")
    for name, offset in (("glm.pmml", True), ("trees.pmml", None)):
        explainer, cells = Explainer(model := load_model(FILES / name, offset=offset), table), []
        explainer.predict(table[:10])
        for predict in (model.predict, explainer.predict):
            start = time.process_time()
            predict(table)
            cells.append(f"{time.process_time() - start:.2f} s")
        print("| " + " | ".join(map(str, [name, *cells])) + " |")
