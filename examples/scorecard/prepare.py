"""Plays the model's developers: writes clients.csv and scorecard.xlsx, which audit.toml reads."""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from optbinning import BinningProcess, Scorecard
from sklearn.linear_model import LogisticRegression

VARIABLES = ["PAY_0", "PAY_3", "PAY_6", "LIMIT_BAL", "utilisation", "PAY_AMT1", "PAY_AMT2", "EDUCATION"]
OLD_VARIABLES = ["PAY_2", "LIMIT_BAL", "PAY_AMT1"]
SCALING = {"scorecard_points": 600, "odds": 50, "pdo": 20}
NO_CARD_USE = -2
MASTER_SCALE = pd.DataFrame(
    {
        "Grade": ["A", "B", "C", "D", "E", "F", "G", "H"],
        "PD": [0.06, 0.09, 0.12, 0.17, 0.24, 0.36, 0.53, 0.72],
        "Upper": [0.075, 0.105, 0.145, 0.2, 0.29, 0.44, 0.62, 1.0],
    }
)


def read_clients(path: Path) -> pd.DataFrame:
    readers = {".parquet": pd.read_parquet, ".csv": pd.read_csv}
    raw = readers[path.suffix](path) if path.suffix in readers else pd.read_excel(path, header=1, engine="calamine")
    raw = raw.rename(columns=lambda name: "default" if name.startswith("default") else name)
    schools = {1: "graduate school", 2: "university", 3: "high school"}
    return raw.assign(
        SEX=raw["SEX"].map({1: "male", 2: "female"}),
        EDUCATION=raw["EDUCATION"].map(schools).fillna("unknown"),
        utilisation=(100 * raw["BILL_AMT1"] / raw["LIMIT_BAL"]).round(),
    )


def sampled(clients: pd.DataFrame) -> pd.DataFrame:
    """The last fifth of the ids is held back. Of the rest, 70% are for development, less half of their goods."""
    draws = np.random.default_rng(0).random((2, len(clients)))
    late = clients["ID"] > clients["ID"].quantile(0.8)
    clients = clients.assign(sample=np.select([late, draws[0] < 0.7], ["late", "dev"], "test"))
    developed = clients["sample"] == "dev"
    kept = clients[~developed | (clients["default"] == 1) | (draws[1] < 0.5)]
    rates = clients["default"][developed].mean(), kept["default"][kept["sample"] == "dev"].mean()
    print("The development sample's default rate is {:.3f}, and {:.3f} after down-sampling.".format(*rates))
    return kept


def developed(clients: pd.DataFrame, variables: list[str]) -> Scorecard:
    rows = clients[clients["sample"] == "dev"]
    special = {name: {"special_codes": [NO_CARD_USE]} for name in variables if name in ("PAY_0", "PAY_3", "PAY_6")}
    bins = BinningProcess(
        variables,
        categorical_variables=[name for name in variables if name == "EDUCATION"],
        max_n_bins=5,
        binning_fit_params=special,
    )
    card = Scorecard(bins, LogisticRegression(), "pdo_odds", SCALING, rounding=True)
    return card.fit(rows[variables], rows["default"], metric_special="empirical")


def prepare(data: Path, folder: Path) -> Scorecard:
    clients = sampled(read_clients(data))
    card, old = developed(clients, VARIABLES), developed(clients, OLD_VARIABLES)
    clients.assign(score=card.score(clients), old_score=old.score(clients)).to_csv(
        folder / "clients.csv", index=False
    )
    with pd.ExcelWriter(folder / "scorecard.xlsx") as workbook:
        card.table("detailed").to_excel(workbook, sheet_name="Points", index=False)
        MASTER_SCALE.to_excel(workbook, sheet_name="Master scale", index=False)
    return card


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the UCI workbook, or its table as CSV or Parquet")
    parser.add_argument("--to", type=Path, default=Path(__file__).parent, help="the folder to write into")
    arguments = parser.parse_args()
    prepare(arguments.data, arguments.to)
