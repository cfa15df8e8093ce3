"""Monitoring the French motor test rows as HTML, against Evidently's and NannyML's reports on the same rows.

Both peers need older libraries, so each has an environment of its own:

    python -m venv evidently && evidently/bin/pip install evidently==0.7.23 'pandas<3' pyarrow
    python -m venv nannyml
    nannyml/bin/pip install nannyml==0.13.1 statsmodels 'pandas<3' 'scikit-learn<1.8' 'numpy<2.3'
    python benchmarks/monitoring_speed.py evidently/bin/python nannyml/bin/python [--binary]

Each side is a whole process, from its imports to its HTML file. The peers are handed the predictions. With
--binary, the target is whether a policy had a claim, and all three are handed the predictions.
"""

import argparse
import json
import os
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from measure import command_cost, motor_reference, print_table, reference_folder

from xaireport import audit, load_model
from xaireport.pipeline import plan

XAIREPORT = [sys.executable, "-m", "xaireport"]

OTHER_STEPS = [step.key for step in plan.STEPS if step.key not in ("metrics", "baseline")]
NO_TELEMETRY = {"DO_NOT_TRACK": "1", "NML_DISABLE_USAGE_LOGGING": "1"}

EVIDENTLY = """
import json, sys
import pandas as pd
from evidently import BinaryClassification, DataDefinition, Dataset, Regression, Report
from evidently.presets import ClassificationPreset, DataDriftPreset, RegressionPreset

numbers, levels, binary = json.loads(sys.argv[1])
if binary:
    task = {"classification": [BinaryClassification(target="y", prediction_probas="prediction")]}
else:
    task = {"regression": [Regression(target="y", prediction="prediction")]}
definition = DataDefinition(
    numerical_columns=[*numbers, "prediction", *["y"] * (not binary)],
    categorical_columns=[*levels, *["y"] * binary],
    **task,
)
current = Dataset.from_pandas(pd.read_parquet("test.parquet"), definition)
reference = Dataset.from_pandas(pd.read_parquet("train.parquet"), definition)
presets = [DataDriftPreset(), ClassificationPreset() if binary else RegressionPreset()]
Report(presets).run(current, reference).save_html("evidently.html")
"""

NANNYML = """
import json, sys
import nannyml as nml
import pandas as pd

numbers, levels, binary = json.loads(sys.argv[1])
reference, current = (pd.read_parquet(f"{name}.parquet") for name in ("train", "test"))
features, chunks = numbers + levels, {"chunk_size": len(current)}
if binary:
    for rows in (reference, current):
        rows["label"] = (rows["prediction"] > 0.1).astype(int)
    task = {"y_pred_proba": "prediction", "y_pred": "label", "y_true": "y", "metrics": ["roc_auc"]}
    task["problem_type"] = "classification_binary"
    expected, found = nml.CBPE(**task, **chunks), nml.PerformanceCalculator(**task, **chunks)
else:
    task = {"y_pred": "prediction", "y_true": "y", "metrics": ["rmse"]}
    expected = nml.DLE(feature_column_names=features, **task, **chunks)
    found = nml.PerformanceCalculator(problem_type="regression", **task, **chunks)
drifts = [
    nml.UnivariateDriftCalculator(column_names=[*features, "prediction"], treat_as_categorical=levels, **chunks),
    nml.DataReconstructionDriftCalculator(column_names=features, **chunks),
]
results = [expected.fit(reference).estimate(current)]
results += [each.fit(reference).calculate(current) for each in (found, *drifts)]
with open("nannyml.html", "w") as file:
    file.writelines(each.plot().to_html(include_plotlyjs=index == 0) for index, each in enumerate(results))
"""


def audited_motor(folder):
    """Writes audit.toml for the published model, and an audit with the steps that monitoring needs."""
    reference, source = motor_reference(), reference_folder()
    codes = "\n".join(
        f"codes.{name}.{level} = {code}"
        for name, each in reference["codes"].items()
        for level, code in each.items()
    )
    (folder / "audit.toml").write_text(f"""
        report.id = "motor"
        split = {{ group = "group_id", column = "split" }}
        analysis.add_challengers = false
        analysis.skip = {OTHER_STEPS}
        [data]
        path = '{source / "french_motor.parquet"}'
        target = "Freq"
        weight = "Exposure"
        family = "poisson"
        features = {reference["features"]}
        [models.lgb]
        path = '{source / "french_motor_lgb.txt"}'
        {codes}
    """)
    audit(folder / "audit.toml").save(formats=["html"])


def monitoring(data):
    return [*XAIREPORT, "monitor", "audit.toml", data, "--period", "current", "--format", "html"]


def audited_claims(folder, rows, features):
    """The same for a column of probabilities that a policy has a claim."""
    rows.to_parquet(folder / "audited.parquet")
    (folder / "audit.toml").write_text(f"""
        report.id = "motor"
        split = {{ group = "group_id", column = "split" }}
        analysis.add_challengers = false
        analysis.skip = {OTHER_STEPS}
        data = {{ path = "audited.parquet", target = "y", family = "binomial", features = {features} }}
        models.scores.predictions = "prediction"
    """)
    audit(folder / "audit.toml").save(formats=["html"])


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("evidently", type=Path, help="the Python of the environment that holds Evidently")
    parser.add_argument("nannyml", type=Path, help="the Python of the environment that holds NannyML")
    parser.add_argument("--binary", action="store_true", help="monitor whether a policy has a claim")
    arguments, reference = parser.parse_args(), motor_reference()
    features, levels = reference["features"], list(reference["codes"])
    with tempfile.TemporaryDirectory() as name:
        folder, motor = Path(name), pd.read_parquet(reference_folder() / "french_motor.parquet")
        rate = load_model(reference_folder() / "french_motor_lgb.txt", codes=reference["codes"]).predict(motor)
        rows = motor[[*features, "Freq", "Exposure", "group_id", "split"]].assign(y=motor["Freq"], prediction=rate)
        if arguments.binary:
            rows = rows.assign(y=(rows["y"] > 0).astype(int), prediction=-np.expm1(-rate * rows["Exposure"]))
            audited_claims(folder, rows, features)
        else:
            audited_motor(folder)
        for sample in ("train", "test"):
            rows[rows["split"] == sample].to_parquet(folder / f"{sample}.parquet", index=False)
        columns = json.dumps([[each for each in features if each not in levels], levels, arguments.binary])
        os.environ |= NO_TELEMETRY
        ours = command_cost(monitoring("test.parquet"), folder)
        peers = [
            command_cost([str(python.absolute()), "-c", script, columns], folder)
            for python, script in ((arguments.evidently, EVIDENTLY), (arguments.nannyml, NANNYML))
        ]

    def line(title, field):
        own, theirs = getattr(ours, field), [getattr(each, field) for each in peers]
        return [title, f"{own:.1f} s", *(f"{each:.1f} s ({own / each:.2f})" for each in theirs)]

    headings = ["", "xaireport", "Evidently (ratio)", "NannyML (ratio)"]
    print_table(headings, [line("Time", "seconds"), line("CPU time", "cpu_seconds")])


if __name__ == "__main__":
    main()
