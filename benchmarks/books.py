"""Real books with a known mean, for the benchmarks of error rates.

The features, groups, exposures and claim sizes are those of the public French, Belgian and Taiwanese data. Only the
outcomes are drawn, from a model whose mean is `Book.true_mean`. Each customer has a hidden risk level of mean 1, so
counts are overdispersed and a customer's rows are dependent.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
import pandas as pd
from audits import TEST_SHARE, Setup
from measure import reference_folder
from scipy.special import expit

FAMILY_OF = {"frequency": "poisson", "severity": "gamma", "pure premium": "tweedie", "default": "binomial"}
_SEVERITY_EFFECTS = 0.4
"""Claim sizes follow the same score as frequencies, with effects of this relative size."""


@dataclass(frozen=True, eq=False)
class Source:
    """A public table: features, `customer`, `exposure`, `claims` and perhaps `sex`, sorted by customer.

    `score(rows)` is the true model's linear predictor, which `intercept` brings near the real level.
    """

    table: pd.DataFrame
    score: Callable
    intercept: float
    claim_sizes: np.ndarray | None = None


def _read(name):
    return pd.read_parquet(reference_folder() / f"{name}.parquet")


def _effect(column, effects):
    """Each row's effect by level. A level that is not listed has none."""
    codes, levels = pd.factorize(column)
    return np.array([*(effects.get(level, 0.0) for level in levels), 0.0])[codes]


def _numbers(rows, *names):
    return (rows[name].to_numpy(float) for name in names)


def _french_score(rows):
    age, power, density, bonus, car_age = _numbers(rows, "age", "power", "density", "bonus", "car_age")
    return (
        0.03 * np.maximum(28 - age, 0)
        + 0.04 * (power - 6)
        + 0.1 * (density - 6)
        + 0.018 * (np.minimum(bonus, 120) - 60)
        - 0.025 * (car_age - 7)
        + _effect(rows["region"], {"R24": -0.2, "R11": 0.15, "R82": 0.25, "R53": -0.1})
        + _effect(rows["fuel"], {"Diesel": 0.15})
    )


def _belgian_score(rows):
    age, power, bonus = _numbers(rows, "age", "power", "bonus")
    return (
        -0.008 * (age - 47)
        + 0.005 * (power - 56)
        + 0.065 * (bonus - 3)
        + _effect(rows["region"], {"1xxx": 0.25, "4xxx": 0.1, "6xxx": -0.1, "8xxx": -0.25})
        + _effect(rows["cover"], {"TPL": 0.1})
        + _effect(rows["fuel"], {"diesel": 0.18})
    )


def _taiwanese_score(rows):
    age, limit, arrears, payment = _numbers(rows, "age", "limit", "arrears", "payment")
    return (
        0.006 * (age - 35)
        - 0.3 * np.log(limit / 140_000)
        + 0.9 * np.clip(arrears, 0, 3)
        - 0.05 * (np.log1p(payment) - 7)
        + _effect(rows["education"], {"graduate": -0.15, "school": 0.15, "other": -0.6})
    )


@cache
def _french():
    raw = _read("french_motor").sort_values("group_id", kind="stable")
    names = {
        "DrivAge": "age",
        "VehPower": "power",
        "logDensity": "density",
        "BonusMalus": "bonus",
        "VehAge": "car_age",
        "PolicyRegion": "region",
        "VehGas": "fuel",
        "group_id": "customer",
        "Exposure": "exposure",
        "ClaimNb": "claims",
    }
    table = raw[list(names)].rename(columns=names).astype({"region": "category", "fuel": "category"})
    return Source(table, _french_score, -2.4, _read("french_motor_claims")["ClaimAmount"].to_numpy())


@cache
def _belgian():
    raw = _read("belgian_motor")
    names = {
        "ageph": "age",
        "power": "power",
        "bm": "bonus",
        "agec": "car_age",
        "coverage": "cover",
        "fuel": "fuel",
    }
    table = raw[list(names)].rename(columns=names)
    table["region"] = ((raw["postcode"] // 1000).astype(str) + "xxx").astype("category")
    table = table.assign(customer=raw["id"], exposure=raw["expo"], claims=raw["nclaims"], sex=raw["sex"] == "male")
    return Source(table, _belgian_score, -2.15, raw["amount"][raw["nclaims"] == 1].to_numpy())


@cache
def _taiwanese():
    raw = _read("taiwan_cards")
    names = {"AGE": "age", "LIMIT_BAL": "limit", "PAY_0": "arrears", "BILL_AMT1": "bill", "PAY_AMT1": "payment"}
    table = raw[list(names)].rename(columns=names)
    education = raw["EDUCATION"].map({1: "graduate", 2: "university", 3: "school"}).fillna("other")
    table = table.assign(education=education.astype("category"), customer=raw["ID"], exposure=1.0)
    return Source(table.assign(claims=raw["default"], sex=raw["SEX"] == 1), _taiwanese_score, -1.8)


@dataclass(frozen=True)
class Book:
    """One outcome on one public table, which is read at the first use.

    Every book has the feature `age`. `strongest` names its strongest numeric feature, and `factor` a categorical
    one with an effect.
    """

    source: Callable[[], Source]
    outcome: str
    strongest: str
    factor: str

    @property
    def family(self):
        return FAMILY_OF[self.outcome]

    @property
    def features(self):
        return [name for name in self.source().table if name not in ("customer", "exposure", "claims", "sex")]

    def true_mean(self, rows, spread=1.0):
        """The mean outcome per unit of weight. `spread` scales every effect."""
        source = self.source()
        score = spread * source.score(rows)
        if self.outcome == "default":
            return expit(source.intercept + score)
        frequency = 1.0 if self.outcome == "severity" else np.exp(source.intercept + score)
        return frequency * (1.0 if self.outcome == "frequency" else self._mean_size(score))

    def rows_for(self, events):
        """How many rows hold about this many claims or defaults."""
        if self.outcome == "severity":
            return events
        source, rows = self.source(), self._table.iloc[::10]
        link = expit if self.outcome == "default" else np.exp
        return round(events / np.mean(link(source.intercept + source.score(rows)) * rows["exposure"]))

    def draw(self, rows, rng, excess=None):
        """Whole customers' rows: the features, `customer`, `sex`, `split`, `weight`, and `y` per unit of weight.

        `excess(frame)` multiplies the mean: a risk that `true_mean` does not know. In a pure premium it multiplies
        the number of claims. The French data hold no sex, so there it is drawn.
        """
        positions, customer = self._customers(rows, rng)
        real, count = self._table.take(positions).reset_index(drop=True), customer[-1] + 1
        male = real["sex"].to_numpy() if "sex" in real else (rng.random(count) < 0.6)[customer]
        tested = (rng.random(count) < TEST_SHARE)[customer]
        frame = real[self.features].assign(
            customer=customer,
            sex=pd.Categorical.from_codes(male.astype(int), ["f", "m"]),
            split=pd.Categorical.from_codes(tested.astype(int), ["train", "test"]),
            weight=real["claims" if self.outcome == "severity" else "exposure"],
        )
        mean = self.true_mean(frame) * np.asarray(1.0 if excess is None else excess(frame))
        return frame.assign(y=self._outcomes(frame, mean, rng))

    def setup(self, rows, rng, excess=None):
        """An audit of the true mean on drawn rows, half of which are test rows."""
        frame = self.draw(rows, rng, excess)
        return Setup(self.family, frame, lambda rows: self.true_mean(rows), keywords={"features": self.features})

    @cached_property
    def _table(self):
        table = self.source().table
        return table[table["claims"] > 0] if self.outcome == "severity" else table

    @cached_property
    def _starts(self):
        """Where each customer's rows begin, and where the last one's end."""
        return np.flatnonzero(np.diff(self._table["customer"].to_numpy(), prepend=-1, append=-1))

    def _customers(self, rows, rng):
        """The positions of random customers' rows, and each row's customer. Only a draw beyond the book repeats."""
        count = len(self._starts) - 1
        available = count * math.ceil(rows / len(self._table))
        chosen = rng.choice(available, min(rows, available), replace=False) % count
        sizes = np.diff(self._starts)[chosen]
        customer = np.repeat(np.arange(len(chosen)), sizes)[:rows]
        return (self._starts[chosen] - np.cumsum(sizes) + sizes)[customer] + np.arange(rows), customer

    def _mean_size(self, score):
        return self.source().claim_sizes.mean() * np.exp(_SEVERITY_EFFECTS * score)

    def _outcomes(self, frame, mean, rng):
        if self.outcome == "default":
            return 1 * (rng.random(len(frame)) < mean)
        customer, weight = frame["customer"].to_numpy(), frame["weight"].to_numpy()
        if self.outcome == "severity":
            claims, size = weight, mean * rng.gamma(8, 1 / 8, customer[-1] + 1)[customer]
        else:
            size = 1.0 if self.outcome == "frequency" else self._mean_size(self.source().score(frame))
            claims = rng.poisson(mean / size * weight * rng.gamma(2, 1 / 2, customer[-1] + 1)[customer])
        if self.outcome == "frequency":
            return claims / weight
        sizes = self.source().claim_sizes
        drawn = np.bincount(np.repeat(np.arange(len(frame)), claims), rng.choice(sizes, claims.sum()), len(frame))
        return size * drawn / sizes.mean() / weight


BOOKS = {
    f"{country} {outcome}": Book(source, outcome, "bonus", "region")
    for country, source in (("French", _french), ("Belgian", _belgian))
    for outcome in ("frequency", "severity", "pure premium")
} | {"Taiwanese default": Book(_taiwanese, "default", "arrears", "education")}
