"""`init` on a lender's tables: what it proposes must pass `check` as it stands."""

import tomllib

import numpy as np
import pandas as pd

from tests.credit.books import loan_book
from xaireport.api.keywords import request_from
from xaireport.cli.starting import init
from xaireport.pipeline.prepare import prepare

BOOK = loan_book(1500).drop(columns=["weight", "old"])


def proposed(folder, rows, target="bad"):
    rows.to_csv(folder / "book.csv", index=False)
    init(folder / "book.csv", target, to=folder)
    prepare(request_from(folder / "audit.toml", None, None, {"analysis": {"add_challengers": False}}))
    return tomllib.loads(text := (folder / "audit.toml").read_text()), text


def test_samples_scores_and_grades_are_no_features(tmp_path):
    rows = BOOK.drop(columns="pd").assign(
        grade=pd.qcut(BOOK.score, 4, list("DCBA")), bureau_score=BOOK.age * 7 % 300
    )
    settings, text = proposed(tmp_path, rows.assign(old_score=1000 - BOOK.score))
    assert settings["split"] == {"column": "sample", "train": "dev", "test": "test", "further": ["oot"]}
    assert [each["points"]["higher"] for each in settings["models"].values()] == ["safer", "riskier"]
    assert settings["data"]["features"] == ["age", "income", "arrears", "home", "bureau_score"]
    assert '# column = "grade"' in text
    assert (settings["report"]["incumbent"], settings["data"]["protected"]) == ("old_score", ["sex", "age"])


def test_a_master_scale_is_read_off_the_grades_probabilities(tmp_path):
    grade = pd.qcut(BOOK.score, 4, list("DCBA"))
    rows = BOOK.drop(columns=["score", "sample"]).assign(rating=grade, previous_rating=grade.to_numpy()[::-1])
    settings, _ = proposed(tmp_path, rows.assign(pd=BOOK.pd.groupby(grade).transform("mean").round(3)))
    assert [each["grade"] for each in settings["grades"]["scale"]] == list("ABCD")
    assert (settings["grades"]["previous"], settings["split"]) == ("previous_rating", {"holdout": "all"})


def test_a_loss_given_default_is_a_fraction(tmp_path):
    estimate = 0.2 + 0.1 * BOOK.arrears.clip(upper=4)
    lgd = np.random.default_rng(0).normal(estimate, 0.3).clip(0, 1.1)
    rows = BOOK[["age", "home", "sample"]].assign(
        lgd=lgd, lgd_estimate=estimate, ead=BOOK.age * 100.5, pool=BOOK.home
    )
    settings, _ = proposed(tmp_path, rows, "lgd")
    assert settings["data"]["family"] == "fraction" and list(settings["models"]) == ["lgd_estimate"]
    assert settings["grades"] == {"column": "pool", "amount": "ead"}
