"""What the pricing sections cost: their share of the French motor audit, and their growth with a factor's levels.

python benchmarks/pricing.py [share levels places]

Times are CPU seconds of one process, in which the figures are drawn too.
"""

import shutil
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from measure import print_table, reference_folder

from xaireport import export_glm
from xaireport.api.keywords import request_from
from xaireport.api.report import Report, composer_for, study_for
from xaireport.archive.versions import draft_version_info
from xaireport.pipeline import plan
from xaireport.pipeline.run import run_steps
from xaireport.render.documents import documents

EXAMPLE = Path(__file__).parents[1] / "examples" / "french_motor"
PRICING = ("relativities", "impact", "export", "large_losses", "level_groups", "maps", "loss_ratios")
OWN_STEPS = [step for step in plan.STEPS if step.key in PRICING]


def cpu(work, *arguments):
    start = time.process_time()
    work(*arguments)
    return time.process_time() - start


def write(study, composer):
    documents(study.evidence, draft_version_info(study.evidence), ["html", "pdf"], composer)


def added_by(steps, study, composer):
    """The seconds of these steps, and those that their results add to a document that has been written once.

    Its figures are drawn by then, so writing it again costs only its layout.
    """
    before, analyses = cpu(write, study, composer), cpu(run_steps, study, steps)
    assert not [each for each in study.evidence.skipped if each.broke]
    return analyses, cpu(write, study, composer) - before


def share(folder):
    """The example as it is, and then with the GLM as the incumbent."""
    shutil.copy(reference_folder() / "french_motor.parquet", folder / "policies.parquet")
    shutil.copy(reference_folder() / "french_motor_lgb.txt", folder / "model.txt")
    request = request_from(shutil.copy(EXAMPLE / "audit.toml", folder), None, None, {})
    composer, study = composer_for(request), study_for(request, lambda title: None)
    write(run_steps(study, [step for step in plan.STEPS if step not in OWN_STEPS]), composer)
    rest = time.process_time()

    def line(title, steps):
        analyses, pages = added_by(steps, study, composer)
        return (
            title,
            *(f"{each:.1f}" for each in (analyses + pages, analyses, pages)),
            f"{(analyses + pages) / rest:.1%}",
        )

    yield "The audit without them", f"{rest:.1f}", "", "", ""
    yield line("The example's pricing sections", OWN_STEPS)
    report = study.spec.report.model_copy(update={"incumbent": "glm"})
    study.spec = study.spec.model_copy(update={"report": report})
    yield line("Impact, if an incumbent is named", [step for step in OWN_STEPS if step.key == "impact"])


def levelled(folder, count):
    """A rating table with `count` vehicle models replaces another, on twelve policies to a model."""
    rng, rows = np.random.default_rng(count), 12 * count
    names, effects = np.char.add("model ", np.arange(count).astype(str)), rng.lognormal(0, 0.2, count)
    vehicle, age = rng.permutation(rows) % count, rng.integers(18, 80, rows)
    claims = rng.poisson(0.1 * effects[vehicle] * np.where(age < 25, 2, 1))
    for name, relativities in (("old", effects * rng.lognormal(0, 0.1, count)), ("new", effects)):
        own = pd.DataFrame({"factor": "vehicle", "level": names, "relativity": relativities})
        others = pd.DataFrame([("base", "", 0.1), ("age", "<25", 2), ("age", "25+", 1)], columns=own.columns)
        pd.concat([others, own]).to_csv(folder / f"{name}.csv", index=False)
    frame = pd.DataFrame({"vehicle": names[vehicle], "age": age, "claims": claims})
    keywords = {"target": "claims", "family": "poisson", "split": {"holdout": "all"}, "incumbent": "old"}
    request = request_from(None, frame, {name: folder / f"{name}.csv" for name in ("new", "old")}, keywords)
    composer, study = composer_for(request), study_for(request, lambda title: None)
    write(study, composer)
    steps, pages = added_by(OWN_STEPS, study, composer)
    version = Report(study.evidence, {}, composer, folder).save(folder, ["html"])
    exports = [cpu(export_glm, version, folder / f"tariff.{kind}") for kind in ("csv", "sql")]
    return f"{count:,}", f"{rows:,}", *(f"{each:.2f}" for each in (steps, pages, *exports))


def placed(count):
    """The cost of claims in `count` communes of twelve policies: large losses, groups, maps and loss ratios."""
    rng, rows = np.random.default_rng(count), 12 * count
    commune, places = rng.permutation(rows) % count, rng.uniform([0, 43], [7, 50], (count, 2))
    frame = pd.DataFrame(places[commune], columns=["long", "lat"])
    cost = rng.poisson(0.1 * np.exp(np.sin(frame.long) / 3)) * rng.lognormal(7, 1.5, rows)
    frame = frame.assign(commune=np.char.add("commune ", commune.astype(str)), cost=cost, premium=400.0)
    keywords = {"target": "cost", "family": "tweedie", "power": 1.5, "premium": "premium", "large_loss": 50_000}
    keywords["columns"] = {"long": {"from": "commune"}, "lat": {"from": "commune"}}
    keywords |= {"coordinates": {"longitude": "long", "latitude": "lat"}, "analysis": {"add_challengers": False}}
    request = request_from(
        None, frame, {"boosted": {"fit": "lightgbm", "params": {"num_iterations": 50}}}, keywords
    )
    composer, study = composer_for(request), study_for(request, lambda title: None)
    write(study, composer)
    return f"{count:,}", f"{rows:,}", *(f"{each:.2f}" for each in added_by(OWN_STEPS, study, composer))


def main(parts):
    with tempfile.TemporaryDirectory() as name:
        if "share" in parts:
            print_table(["French motor", "Seconds", "Analyses", "Drawing and layout", "Added"], share(Path(name)))
        if "levels" in parts:
            headings = ["Levels", "Rows", "Analyses", "Drawing and layout", "Export as CSV", "Export as SQL"]
            print_table(headings, (levelled(Path(name), count) for count in (500, 5_000, 50_000)))
        if "places" in parts:
            print_table(["Communes", "Rows", "Analyses", "Drawing and layout"], map(placed, (500, 5_000, 50_000)))


if __name__ == "__main__":
    main(sys.argv[1:] or ["share", "levels", "places"])
