"""Writes the embedded visits data, and draws the validator's own exhibit from it."""

from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from xaireport.demo import demo_data


def visits_by_plan(visits: pd.DataFrame) -> Figure:
    """Visits per year of cover in each year of the study, with free care and with a share to pay."""
    plan = visits["coinsurance"].gt(0).map({False: "Free care", True: "Pays a share"})
    totals = visits.groupby([plan, "year"])[["visits", "exposure"]].sum()
    figure = Figure(figsize=(5.5, 2.3), layout="constrained")
    axes = figure.subplots()
    for (name, rates), marker in zip((totals["visits"] / totals["exposure"]).groupby(level=0), "os", strict=True):
        axes.plot(rates.droplevel(0), marker=marker, label=name)
    axes.set(xlabel="Year of the study", ylabel="Visits per year", xticks=range(1, 6), ylim=(0, 4.5))
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, ncols=2, loc="lower right")
    return figure


if __name__ == "__main__":
    here, visits = Path(__file__).parent, demo_data()
    visits.to_parquet(here / "visits.parquet")
    visits_by_plan(visits).savefig(here / "text" / "plans.png", dpi=220)
