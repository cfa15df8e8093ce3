"""Our predictions are the library's own on the original table, or the input is refused with its cause.

Each author meets each source once. XAIREPORT_TRIALS sets another number of times.
"""

import os
import re

import pytest

from tests.own_predictions.authors import AUTHORS
from tests.own_predictions.trials import SOURCES, trial

TIMES = int(os.environ.get("XAIREPORT_TRIALS", "1"))


@pytest.mark.parametrize("source", SOURCES)
def test_predictions_are_the_librarys_own_or_refused_by_name(source, tmp_path):
    trials = [
        trial(author, source, (SOURCES.index(source), position, time), tmp_path)
        for position, author in enumerate(AUTHORS)
        for time in range(TIMES)
    ]
    assert [each for each in trials if each is None or each.outcome == "wrong"] == []
    refused = [each for each in trials if each.outcome == "refused"]
    assert [each for each in refused if not re.search(r'"[abcy]"', each.detail)] == []
    assert len(refused) <= 0.1 * len(trials)


@pytest.mark.parametrize(
    ("author", "source", "kind", "gaps"),
    [
        ("LightGBM calibrated", "CSV", "near spellings", True),
        ("LightGBM in a vote", "Parquet", "category of integers", True),
        ("XGBoost calibrated", "Parquet", "category of integers", True),
        ("XGBoost on a log target", "CSV", "str", True),
        ("LightGBM behind a transformer", "CSV", "str", False),
        ("XGBoost behind a transformer", "Parquet", "category of integers", False),
        ("XGBoost behind a transformer", "DataFrame", "string", True),
        ("XGBoost", "DataFrame", "accents", False),
        ("XGBoost calibrated", "CSV", "accents", True),
        ("LightGBM", "Parquet", "category of integers", False),
        ("LightGBM", "CSV", "category in its own order", False),
        ("CatBoost", "Parquet", "bytes", False),
        ("forest", "CSV", "days as digits", False),
        ("CatBoost", "DataFrame", "category of truths", False),
        ("CatBoost on text", "CSV", "bool", False),
        ("CatBoost on text", "DataFrame", "whole floats", False),
        ("histogram boosting on listed columns", "DataFrame", "months", True),
        ("histogram boosting on listed columns", "Parquet", "duration objects", False),
        ("ordinal pipeline", "CSV", "bool", True),
        ("imputing pipeline", "DataFrame", "datetime64[ns]", False),
        ("glum with a formula", "Parquet", "category of floats", False),
    ],
)
def test_ordinary_models_on_awkward_columns_are_not_refused(author, source, kind, gaps, tmp_path):
    assert trial(author, source, 1, tmp_path, [(kind, gaps)]).outcome == "equal"


def test_a_time_unit_that_parquet_cannot_keep_is_refused_only_where_it_matters(tmp_path):
    kinds = [("datetime64[s]", False)]
    assert '"a" was saved from datetime64[s]' in trial("imputing pipeline", "Parquet", 1, tmp_path, kinds).detail
    assert trial("function of the calendar", "Parquet", 1, tmp_path, kinds).outcome == "equal"
