"""A simulated loan book whose defaults follow a known points table exactly."""

import numpy as np
import pandas as pd

SCALING = {"base": 600, "odds": 50, "double": 20}
CARD = pd.DataFrame(
    [
        ("basepoints", "", 540),
        ("income", "(-inf, 20.00)", -25),
        ("income", "[20.00, 35.00)", 0),
        ("income", "[35.00, inf)", 20),
        ("income", "Missing", -10),
        ("arrears", "0", 15),
        ("arrears", "1-2", -15),
        ("arrears", "3+", -40),
        ("home", "['own', 'mortgage']", 12),
        ("home", "['rent']", -12),
    ],
    columns=["variable", "bin", "points"],
)


def points_by_variable(rows):
    income = np.select([rows.income.isna(), rows.income < 20, rows.income < 35], [-10, -25, 0], 20)
    arrears = np.select([rows.arrears == 0, rows.arrears < 3], [15, -15], -40)
    home = np.where(rows.home == "rent", -12, 12)
    return pd.DataFrame({"income": income, "arrears": arrears, "home": home}, rows.index)


def loan_book(size=6000, seed=0):
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame({"age": rng.integers(18, 80, size), "sex": rng.choice(["f", "m"], size)})
    rows["sample"] = rng.choice(["dev", "test", "oot"], size, p=[0.4, 0.4, 0.2])
    income = (
        rng.lognormal(3.3, 0.5, size) * np.where(rows.age >= 62, 0.6, 1) * np.where(rows["sample"] == "oot", 0.8, 1)
    )
    rows["income"] = np.where(rng.random(size) < 0.05, np.nan, income.round())
    rows["arrears"] = rng.poisson(0.9, size)
    rows["home"] = np.where(
        rng.random(size) < np.where(income < 25, 0.7, 0.3), "rent", rng.choice(["own", "mortgage"], size)
    )
    rows["score"] = 540 + points_by_variable(rows).sum(axis=1)
    rows["pd"] = 1 / (1 + 50 * 2 ** ((rows.score - 600) / 20))
    rows["bad"] = (rng.random(size) < rows.pd).astype(int)
    return rows.assign(weight=rng.uniform(0.5, 2, size), old=(rows.score + rng.normal(0, 25, size)).round())


KEYS = {
    "target": "bad",
    "features": ["income", "arrears", "home"],
    "split": {"column": "sample", "train": "dev", "test": "test", "further": ["oot"]},
}


def card_file(folder, table=CARD):
    table.to_csv(folder / "card.csv", index=False)
    return str(folder / "card.csv")
