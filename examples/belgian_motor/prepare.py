"""Writes policies.parquet: beMTPL97 with a split, the bonus-malus classes and the province of each postcode."""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

# The first postcode of each run that lies in one province.
PROVINCES = {
    1000: "Brussels",
    1300: "Walloon Brabant",
    1500: "Flemish Brabant",
    2000: "Antwerp",
    3000: "Flemish Brabant",
    3500: "Limburg",
    4000: "Liège",
    5000: "Namur",
    6000: "Hainaut",
    6600: "Luxembourg",
    7000: "Hainaut",
    8000: "West Flanders",
    9000: "East Flanders",
}
CLASSES = {0: "0", 1: "1-2", 3: "3-6", 7: "7-10", 11: "11+"}


def named(values: pd.Series, starts: dict[int, str]) -> np.ndarray:
    """The name of the run in which each value lies."""
    return np.array(list(starts.values()))[np.searchsorted(list(starts), values, side="right") - 1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("policies", type=Path, help="beMTPL97 as CSV or Parquet")
    path = parser.parse_args().policies
    table = pd.read_parquet(path) if path.suffix == ".parquet" else pd.read_csv(path)
    table.assign(
        bm_class=named(table["bm"], CLASSES),
        province=named(table["postcode"], PROVINCES),
        split=np.where(np.random.default_rng(0).random(len(table)) < 0.25, "test", "train"),
    ).drop(columns=["claim", "average"]).to_parquet(Path(__file__).parent / "policies.parquet", index=False)


if __name__ == "__main__":
    main()
