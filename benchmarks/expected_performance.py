"""How near the expected performance comes to the truth when the mix shifts, and how near NannyML's CBPE does.

    python benchmarks/expected_performance.py [nannyml/bin/python] [--runs 30]

monitoring_speed.py says how to give NannyML its environment. Each run has an audit of its own with about 2,000
events. The truth is the metric on the period's rows with their true means in the place of outcomes, so it holds no
noise.
"""

import argparse
import json
import os
import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from measure import print_table
from monitoring_verdicts import standard_of
from populations import FAMILIES, draw, mean_of, scored

from xaireport.analysis.accuracy.performance import performance
from xaireport.monitoring.expectation import expected, prediction_sums
from xaireport.randomness import generator

MODELS = {
    "Calibrated": (1, 1, 1),
    "Too sure": (1.5, 1.5, 1.5),
    "Too timid": (0.8, 0.8, 0.8),
    "Lacks an effect": (1, 1, 0),
}
MIXES = ({"shift": 0.5}, {"spread": 0.6}, {"shift": -0.3, "spread": 1.3})

NANNYML = """
import json, sys
import nannyml as nml
import pandas as pd

found = []
for index in range(int(sys.argv[2])):
    rows = pd.read_parquet(f"{sys.argv[1]}/{index}.parquet")
    rows["label"] = (rows["p"] > 0.15).astype(int)
    audit, later = rows[rows["period"] < 0], rows[rows["period"] >= 0].drop(columns="y").reset_index(drop=True)
    columns = {"y_pred_proba": "p", "y_pred": "label", "y_true": "y", "problem_type": "classification_binary"}
    estimator = nml.CBPE(metrics=["roc_auc"], chunk_size=len(audit), **columns).fit(audit)
    found += estimator.estimate(later).filter(period="analysis").to_df()["roc_auc", "value"].tolist()
print(json.dumps(found))
"""


def one_run(family, effects, rng):
    """For each mix: what is expected, the truth, and what is then found. And the rows, for the peer."""
    rows = FAMILIES[family].rows
    audit = scored(family, draw(family, rows, rng), effects)
    standard, results, tables = standard_of(audit), [], [(-1, audit)]
    for number, mix in enumerate(MIXES):
        frame = draw(family, rows, rng, **mix)
        period, baseline = scored(family, frame, effects), standard.baseline
        sums = prediction_sums(period, baseline.predictions)
        ideal = replace(period, sample=replace(period.sample, y=mean_of(family, frame)))
        foreseen = expected(sums, period.sample.family, baseline, standard.audited)
        results.append((foreseen, performance(ideal, baseline.constant), performance(period, baseline.constant)))
        tables.append((number, period))
    table = pd.concat(pd.DataFrame({"period": number, "p": x.predicted, "y": x.sample.y}) for number, x in tables)
    return results, table


def errors(results, metric):
    return np.array(
        [foreseen.estimate(metric).value - truth.estimate(metric).value for foreseen, truth, _ in results]
    )


def covered(results, metric):
    pairs = [(foreseen.estimate(metric), found.estimate(metric).value) for foreseen, _, found in results]
    return f"{np.mean([each.lower <= value <= each.upper for each, value in pairs]):.0%}"


def root_mean_square(values):
    return f"{np.sqrt(np.mean(np.square(values))):.4f}"


def peers_errors(python, results, tables):
    with tempfile.TemporaryDirectory() as folder:
        for index, table in enumerate(tables):
            table.astype({"y": int}).to_parquet(f"{folder}/{index}.parquet", index=False)
        command = [str(python.absolute()), "-W", "ignore", "-c", NANNYML, folder, str(len(tables))]
        ended = subprocess.run(
            command, stdout=subprocess.PIPE, check=True, env=os.environ | {"NML_DISABLE_USAGE_LOGGING": "1"}
        )
    return np.array(json.loads(ended.stdout.splitlines()[-1])) - [
        truth.estimate("auc").value for _, truth, _ in results
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("nannyml", type=Path, nargs="?", help="the Python of the environment that holds NannyML")
    parser.add_argument("--runs", type=int, default=30)
    arguments = parser.parse_args()

    def runs(family, names):
        found = [
            one_run(family, MODELS[name], generator(run, "expected", family, name))
            for run, name in zip(range(arguments.runs), np.resize(names, arguments.runs), strict=True)
        ]
        return [each for results, _ in found for each in results], [table for _, table in found]

    def against_the_peer(name):
        results, tables = runs("binomial", [name])
        theirs = root_mean_square(peers_errors(arguments.nannyml, results, tables)) if arguments.nannyml else ""
        noise = [found.estimate("auc").value - truth.estimate("auc").value for _, truth, found in results]
        return [
            name,
            root_mean_square(errors(results, "auc")),
            theirs,
            root_mean_square(noise),
            covered(results, "auc"),
        ]

    print(
        f"Each row is {arguments.runs} audits with {len(MIXES)} shifts of the mix. Errors are root mean squares.\n"
    )
    headings = ["Model", "Error in AUC", "NannyML's", "The period's own noise", "Range holds the period's AUC"]
    print_table(headings, map(against_the_peer, MODELS))
    metrics = {"gini": "Gini", "actual_to_expected": "A/E", "deviance": "Deviance", "pseudo_r2": "Pseudo R²"}

    def by_family(family):
        results, _ = runs(family, list(MODELS)[:3])
        return [
            family.capitalize(),
            root_mean_square(errors(results, "gini")),
            *(covered(results, x) for x in metrics),
        ]

    print()
    headings = ["Family", "Error in Gini", *(f"Range holds {name}" for name in metrics.values())]
    print_table(headings, map(by_family, ("poisson", "gamma", "tweedie")))


if __name__ == "__main__":
    main()
