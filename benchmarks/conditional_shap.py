"""Conditional SHAP against the shap package's correlation-dependent LinearExplainer, in processor time.

The model is linear and the features are Gaussian, the only case that the peer covers. Both sides estimate the
features' law from the same rows, with their defaults. The error is the root mean square distance from the closed
form, over the mean |SHAP|.
"""

import time
import warnings

import numpy as np
import pandas as pd
import shap

from xaireport import Explainer
from xaireport.analysis.attribution import shapley

ROWS, EXPLAINED = 10_000, 20


def closed_form(X, slopes, covariance):
    subsets = shapley.all_subsets(len(slopes))
    means = (
        covariance[:, kept] @ np.linalg.solve(covariance[np.ix_(kept, kept)], X[:, kept].T) for kept in subsets
    )
    return shapley.exact_values(np.column_stack([slopes @ each for each in means]))


def compared(features):
    rng = np.random.default_rng(features)
    covariance, slopes = 0.8 ** np.abs(np.subtract.outer(*[np.arange(features)] * 2)), rng.normal(size=features)
    X = rng.multivariate_normal(np.zeros(features), covariance, ROWS)
    table, exact = pd.DataFrame(X).add_prefix("x"), closed_form(X[:EXPLAINED], slopes, covariance)
    explainer = Explainer(lambda rows: rows.to_numpy() @ slopes, table)

    def peer():
        masker = shap.maskers.Impute({"mean": X.mean(axis=0), "cov": np.cov(X.T)}, method="linear")
        with warnings.catch_warnings(action="ignore"):
            return shap.LinearExplainer((slopes, 0.0), masker).shap_values(X[:EXPLAINED])

    cells = []
    for work in (peer, lambda: explainer.shap(table[:EXPLAINED], "conditional").values.to_numpy()):
        start = time.process_time()
        error = np.sqrt(np.mean((work() - exact) ** 2)) / np.abs(exact).mean()
        cells += [f"{time.process_time() - start:.2f} s", f"{error:.1%}"]
    return cells


if __name__ == "__main__":
    print("| Features | Peer | Peer's error | xaireport | Our error |\n|---|---|---|---|---|")
    for count in (4, 8, 12):
        print("| " + " | ".join(map(str, [count, *compared(count)])) + " |")
