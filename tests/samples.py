"""Small simulated portfolios, and shortcuts from a table to a sample or an engine."""

import numpy as np
import pandas as pd

from xaireport.analysis.uncertainty.cells import CellSummer, cell_statistics
from xaireport.data.family import IDENTITY, Family
from xaireport.data.features import Schema
from xaireport.data.sample import Sample
from xaireport.engines.base import Engine
from xaireport.models.base import Model

FEATURES = ["age", "power", "density", "region", "fuel"]


def sample_of(frame, features, target=None, weight=None, family="gaussian", group=None, name="test", schema=None):
    schema = schema or Schema.of(frame, features)
    rows = len(frame)
    return Sample(
        name=name,
        schema=schema,
        family=Family.named(family, 1.5 if family == "tweedie" else None),
        X=schema.encode(frame),
        y=frame[target].to_numpy(float) if target else np.full(rows, np.nan),
        weight=frame[weight].to_numpy(float) if weight else np.ones(rows),
        group=pd.util.hash_array(frame[group].to_numpy() if group else np.arange(rows)),
    )


class Formula(Model):
    """A model given by its link-scale function."""

    description = "Test function"
    features = None

    def __init__(self, function, link=IDENTITY):
        self.function, self.link = function, link

    def predict_link(self, rows):
        return np.asarray(self.function(rows), dtype=float)


def engine_of(function, sample, link=IDENTITY, name="model"):
    return Engine(Formula(function, link), sample.schema, name)


def true_log_rate(rows):
    young = np.maximum(30 - rows["age"], 0)
    urban_power = (rows["region"] == "city") * (rows["power"] > 8)
    return -1.6 + 0.06 * young + 0.15 * rows["density"] + 0.2 * (rows["fuel"] == "diesel") + 0.6 * urban_power


def portfolio(rows=4000, seed=0):
    """Claim counts over exposure, two rows to a customer on average, with a grouped split in a column."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "customer": rng.integers(0, rows // 2, rows),
            "age": rng.integers(18, 80, rows),
            "power": rng.integers(4, 13, rows),
            "density": rng.normal(size=rows).round(3),
            "region": rng.choice(["city", "coast", "hills", "plain"], rows),
            "fuel": rng.choice(["diesel", "petrol"], rows),
            "exposure": rng.uniform(0.1, 1, rows).round(3),
        }
    )
    frame["claims"] = rng.poisson(frame["exposure"] * np.exp(true_log_rate(frame)))
    frame["frequency"] = frame["claims"] / frame["exposure"]
    frame["split"] = np.where(frame["customer"] % 4 == 0, "test", "train")
    return frame


def cells(scored, codes, count):
    """`cell_statistics` of the rows, given each row's cell. Row i is cell i, however small or empty."""
    return cell_statistics(CellSummer(scored)(codes, count))
