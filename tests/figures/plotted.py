"""A small book whose charts can be worked out by hand, and readers of what a panel shows."""

import numpy as np
import pandas as pd

from xaireport import Explainer

_rng = np.random.default_rng(0)
# Five tariff classes of equal weight, so that each is one band. The third is in truth better than the second.
BOOK = pd.DataFrame({"tariff": np.repeat([0.1, 0.2, 0.3, 0.5, 0.8], 400), "w": np.tile([0.5, 1.0], 1000)})
BOOK["zone"] = _rng.choice(["coast", "hills", "town"], len(BOOK), p=[0.2, 0.3, 0.5])
_truth = np.repeat([0.1, 0.35, 0.2, 0.5, 0.7], 400)
BOOK["poisson"] = _rng.poisson(_truth * BOOK.w) / BOOK.w
BOOK["binomial"] = _rng.binomial(1, _truth)
BOOK["gaussian"] = _rng.normal(_truth - 0.4)


def explainer(family="poisson", predict=lambda rows: rows.tariff, name="tariff"):
    return Explainer(predict, BOOK, ["tariff", "zone"], family, "w", family, name=name)


def means(values, by="tariff"):
    """The weighted mean of the values in each class."""
    return ((values * BOOK.w).groupby(BOOK[by]).sum() / BOOK.w.groupby(BOOK[by]).sum()).to_numpy()


def titled(figure):
    return {panel.get_title("left"): panel for panel in figure.axes}


def texts(labels):
    return [label.get_text() for label in labels]


def ends(vertical_lines):
    """The lower ends of the lines, and the upper ones."""
    return np.array(vertical_lines.get_segments())[:, :, 1].T
