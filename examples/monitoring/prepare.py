"""Simulates three books: the rows that each model was audited on, and extracts of the later ones."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

HERE = Path(__file__).parent
EXTRACTED_ON = pd.to_datetime(["2025-12-31", "2026-09-30", "2026-12-31"])
SINCE_THE_AUDITS = pd.Timestamp("2024-01-01")


def days(rng, rows, first, last):
    return pd.Timestamp(first) + pd.to_timedelta(
        np.sort(rng.integers(0, len(pd.date_range(first, last)), rows)), "D"
    )


def loans(rng, rows=120_000):
    """About 190 defaults a quarter. Borrowers get younger from 2026, and the odds rise by 30% from October 2024."""
    granted = days(rng, rows, "2022-01-01", "2026-12-31")
    age = np.clip(rng.normal(43 - 5 * (granted >= "2026"), 11), 19, 80).round()
    income = rng.lognormal(10.5 + 0.008 * (age - 43), 0.4).round(-2)
    debt, arrears = rng.beta(2.5, 5, rows).round(2), rng.poisson(0.25, rows).clip(max=3)
    channel = rng.choice(["branch", "online", "broker"], rows, p=[0.4, 0.4, 0.2])
    risk = -4.85 - 0.02 * (age - 43) - 0.5 * np.log(income / 36_000) + 2.6 * debt + 0.7 * arrears
    risk += 0.3 * (channel == "broker") + np.log(1.3) * (granted >= "2024-10-01")
    defaults = granted + pd.to_timedelta(rng.integers(90, 365, rows), "D")
    columns = {"age": age, "income": income, "debt_to_income": debt, "arrears": arrears, "channel": channel}
    book = pd.DataFrame({"granted": granted, **columns, "sex": rng.choice(["female", "male"], rows)})
    return book.assign(defaulted_on=defaults.where(rng.random(rows) < expit(risk)))


def loans_as_of(book, day):
    """A loan that has not defaulted yet has a 0, like one that never will."""
    known = book[book["granted"] <= day]
    return known.assign(default=(known["defaulted_on"] <= day).astype(int)).drop(columns="defaulted_on")


def policies(rng, day, rows=70_000):
    """About 300 claims a quarter, which are reported over twelve months. Nothing changes."""
    start = days(rng, rows, "2022-01-01", "2026-12-31")
    age, power = rng.integers(18, 85, rows), rng.lognormal(4.4, 0.3, rows).round()
    area, exposure = rng.choice(["city", "town", "country"], rows), rng.uniform(0.3, 1, rows).round(2)
    rate = 0.12 * np.exp(
        -0.018 * (age - 50) + 0.008 * (power - 85) + 0.4 * (area == "city") - 0.4 * (area == "country")
    )
    reported = np.interp((day - start).days / 30.44, [0, 3, 6, 12], [0, 1 / 2.5, 1 / 1.4, 1])
    claims = rng.poisson(rate * exposure * reported)
    columns = {"driver_age": age, "power": power, "area": area, "exposure": exposure, "claims": claims}
    return pd.DataFrame({"start": start, **columns})


def claims(rng, rows=16_000):
    """800 claims a quarter. From April 2026 water damage costs 45% more, and flats are as large as houses."""
    settled = days(rng, rows, "2022-01-01", "2026-12-31")
    later, kind = settled >= "2026-04-01", rng.choice(["house", "flat"], rows, p=[0.6, 0.4])
    sized_as = np.where(later, rng.permutation(kind), kind)
    area = rng.lognormal(np.where(sized_as == "flat", 4.2, 4.8), 0.3).round()
    cause, built = rng.choice(["water", "storm", "theft"], rows), rng.integers(1930, 2021, rows)
    mean = (
        2400
        * (area / 100) ** 0.5
        * np.exp(-0.004 * (built - 1975) + 0.4 * (cause == "water") - 0.2 * (kind == "flat"))
    )
    amount = rng.gamma(3, mean * np.where(later & (cause == "water"), 1.45, 1) / 3).round(2)
    columns = {"home": kind, "floor_area": area, "built": built, "cause": cause, "amount": amount}
    return pd.DataFrame({"settled": settled, **columns})


def write(table, name):
    (HERE / "data").mkdir(exist_ok=True)
    table.to_parquet(HERE / "data" / f"{name}.parquet", index=False)


if __name__ == "__main__":
    rng, last = np.random.default_rng(0), EXTRACTED_ON[-1]
    book, motor, home = loans(rng), policies(rng, last), claims(rng)
    write(loans_as_of(book[book["granted"] < SINCE_THE_AUDITS], last), "loans_audited")
    for day in EXTRACTED_ON:
        write(loans_as_of(book[book["granted"] >= SINCE_THE_AUDITS], day), f"loans_{day.date()}")
    write(motor[motor["start"] < SINCE_THE_AUDITS], "policies_audited")
    write(motor[motor["start"] >= SINCE_THE_AUDITS], "policies")
    write(home[home["settled"] < "2025"], "claims_audited")
    write(home[home["settled"] >= "2025"], "claims")
