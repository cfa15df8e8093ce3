"""Simulated portfolios with a known mean, and audits of them that run only what the checks need.

A customer has one to four rows, keeps most features across them, and has a hidden risk level of their own. So rows
are dependent and overdispersed, while `true_mean` stays exactly right.
"""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy.special import expit, ndtr

from xaireport.api.keywords import request_from
from xaireport.checks.register import CHECKS
from xaireport.evidence.findings import Findings
from xaireport.pipeline import plan
from xaireport.pipeline.prepare import prepare
from xaireport.pipeline.run import run_steps

FEATURES = ["age", "power", "density", "region", "fuel"]
REGIONS = {"city": 0.35, "coast": 0.0, "hills": -0.35, "plain": -0.1}
TEST_SHARE = 1 / 2


def steps_under(codes) -> set[str]:
    """The keys of the audit's steps that these checks rest on."""
    return {step for code in codes for step in CHECKS[code].bases["audit"].steps}


def true_mean(family, rows, spread=1.0):
    """The mean outcome per unit of weight. `spread` scales every effect."""
    age, power, density = (rows[name].to_numpy(float) for name in FEATURES[:3])
    region, diesel = rows["region"].map(REGIONS).to_numpy(float), (rows["fuel"] == "diesel").to_numpy(float)
    score = spread * (0.04 * np.maximum(35 - age, 0) + 0.08 * (power - 8) + 0.3 * density + region + 0.2 * diesel)
    if family == "binomial":
        return expit(-2.8 + 1.4 * score)
    return (
        10 * score
        if family == "gaussian"
        else np.exp(score + {"poisson": -2.0, "gamma": 7.0, "tweedie": 5.0}[family])
    )


def portfolio(family, rows, rng, excess=None):
    """Features, an independent protected attribute, weights, outcomes and a split by customer.

    `excess(frame)` multiplies the mean: a risk that `true_mean` does not know.
    """
    customer = np.repeat(np.arange(rows), rng.integers(1, 5, rows))[:rows]
    count = customer[-1] + 1
    frame = pd.DataFrame(
        {
            "customer": customer,
            "age": rng.integers(18, 80, count)[customer] + rng.integers(0, 2, rows),
            "power": rng.integers(4, 13, count)[customer],
            "density": rng.normal(size=count).round(1)[customer],
            "region": pd.Categorical.from_codes(rng.integers(0, 4, count)[customer], list(REGIONS)),
            "fuel": pd.Categorical.from_codes(rng.integers(0, 2, count)[customer], ["diesel", "petrol"]),
            "sex": pd.Categorical.from_codes((rng.random(count) < 0.6)[customer].astype(int), ["f", "m"]),
            "split": pd.Categorical.from_codes(
                (rng.random(count) < TEST_SHARE)[customer].astype(int), ["train", "test"]
            ),
        }
    )
    exposure = np.minimum(rng.uniform(0.05, 1.3, rows), 1).round(2)
    frame["weight"] = {"poisson": exposure, "tweedie": exposure, "gamma": rng.geometric(0.85, rows)}.get(family, 1)
    mean = true_mean(family, frame) * (1 if excess is None else excess(frame))
    frame["y"] = _outcomes(family, np.asarray(mean), frame["weight"].to_numpy(), customer, rng)
    return frame


def _outcomes(family, mean, weight, customer, rng):
    rows, count = len(mean), customer[-1] + 1
    if family in ("binomial", "gaussian"):
        latent = np.sqrt(0.4) * rng.normal(size=count)[customer] + np.sqrt(0.6) * rng.normal(size=rows)
        return 1 * (ndtr(latent) < mean) if family == "binomial" else mean + 6 * latent
    if family == "gamma":
        return rng.gamma(1.5 * weight, mean * rng.gamma(8, 1 / 8, count)[customer] / (1.5 * weight))
    risk = rng.gamma(2, 1 / 2, count)[customer]
    if family == "poisson":
        return rng.poisson(mean * weight * risk) / weight
    size = 80 * np.sqrt(mean)
    return rng.gamma(rng.poisson(mean / size * weight * risk), size) / weight


@dataclass(frozen=True)
class Simulated:
    """A family's simulated portfolios, under the same names as a real `books.Book`."""

    family: str
    features = FEATURES
    strongest, factor = "density", "region"

    def true_mean(self, rows, spread=1.0):
        return true_mean(self.family, rows, spread)

    def setup(self, rows, rng, excess=None):
        return Setup(self.family, portfolio(self.family, rows, rng, excess), lambda rows: self.true_mean(rows))


@dataclass
class Setup:
    """One simulated audit. `keywords` are those of `audit`, on top of the portfolio's own."""

    family: str
    frame: pd.DataFrame
    model: object = None
    challengers: dict = field(default_factory=dict)
    keywords: dict = field(default_factory=dict)

    def scored(self):
        """The same audit with each function as a column of scores, which spares the work of probing it."""
        models = {"subject": self.model, **self.challengers}
        scores = {name: model(self.frame) for name, model in models.items() if callable(model)}
        models |= {name: {"predictions": name} for name in scores}
        return Setup(self.family, self.frame.assign(**scores), models.pop("subject"), models, self.keywords)

    def study(self):
        keywords = {
            "target": "y",
            "weight": None if self.family in ("binomial", "gaussian") else "weight",
            "family": self.family,
            "power": 1.5 if self.family == "tweedie" else None,
            "features": FEATURES,
            "protected": "sex",
            "split": {"column": "split", "group": "customer"},
            "analysis": {"add_challengers": False},
        }
        model = self.model or (lambda rows: true_mean(self.family, rows))
        request = request_from(None, self.frame, {"subject": model, **self.challengers}, keywords | self.keywords)
        return prepare(request)

    def findings(self, codes):
        """The findings when only the steps under these checks run. The error budget is the whole report's."""
        keys = {"checks", *steps_under(codes)}
        return run_steps(self.study(), [step for step in plan.STEPS if step.key in keys]).evidence.find(Findings)
