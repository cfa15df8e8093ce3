"""Plants marked ids and unique amounts, and searches every file of audits and of monitoring reports for them."""

import json
import re
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.privacy.totals import WITHOUT_TOTALS, Reader
from tests.ratings import GRADES, SCALE
from xaireport import audit, monitor, monitor_periods
from xaireport.evidence.document import result_types

AMOUNT = 48_213.57
POINTS = Path(__file__).with_name("points.csv")
MARK = "ZQX"


def book(seed, rows=1800):
    """Every weight and every claim is unique, so a total that equals one is no coincidence."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "policy": [f"{MARK}P{seed}{number:05d}" for number in range(rows)],
            "holder": [f"{MARK}H{number // 2:05d}" for number in range(rows)],
            "age": rng.uniform(18, 80, rows),
            "region": rng.choice(["city", "coast", "isle"], rows, p=[0.6, 0.36, 0.04]),
            "sex": rng.choice(["female", "male"], rows),
            "weight": rng.uniform(0.1, 1, rows),
            "split": np.where(np.arange(rows) % 6 < 2, "test", "train"),
        }
    )
    frame["licence"] = frame.age + rng.normal(0, 0.05, rows)
    frame.loc[[0, 6], "licence"] = np.nan
    frame["score"] = 200 * np.exp(0.02 * (frame.age - 50) + 0.05 * (frame.region == "city"))
    frame["rival"] = frame.score * rng.lognormal(0, 0.002, rows)
    frame["y"] = (rng.random(rows) < 0.09) * rng.gamma(2, frame.score * 5)
    frame.loc[frame.region == "isle", "y"] = 0.0
    frame.loc[0, ["region", "y"]] = "isle", AMOUNT / frame.weight[0]
    return frame


def defaults(seed):
    frame = book(seed).drop(columns=["score", "rival"])
    chance = np.where(frame.age.between(30, 45), 0.6, 0.08)
    return frame.assign(
        y=1 * (np.random.default_rng(seed + 10).random(len(frame)) < chance), live=0.2, limit=frame.index % 5
    )


COMMON = {
    "target": "y",
    "weight": "weight",
    "id": "policy",
    "protected": ["sex"],
    "split": {"column": "split", "group": "holder"},
}


TARIFF = Path(__file__).with_name("tariff.csv")


def audit_of_amounts(frame):
    return audit(
        data=frame,
        family="tweedie",
        power=1.5,
        features=["age", "licence", "region"],
        controls={"rows": len(frame)},
        models={"new": {"predictions": "score"}, "old": {"predictions": "rival"}, "table": TARIFF},
        incumbent="table",
        analysis={"add_challengers": False},
        **COMMON,
    )


def audit_of_defaults(frame):
    cases = [{"id": frame.policy[0]}, {"id": frame.policy[1], "name": f"Complaint on {frame.policy[1]}"}]
    refitting = {"folds": 2, "cross_validation": True, "leakage_experiment": True, "shap_by_refitting": True}
    refitting |= {"conditional_shap": True}
    return audit(
        data=frame,
        family="binomial",
        features=["age", "sex", "limit"],
        report={"frameworks": ["eiopa-ai"]},
        columns={"limit": {"monotone": "increasing"}},
        models={
            "boosted": {"fit": "lightgbm", "search": 2, "production": "live"},
            "glm": {"fit": "glm", "formula": "age + sex"},
        },
        analysis={"cases": cases, "cutoff": 0.3, "segments": ["licence"], **refitting},
        commentary={"performance": "The sample is small."},
        findings={"V-1": {"title": "No fallback", "severity": "low"}},
        sections={"scope": {"title": "Scope", "text": "All of it."}},
        responses={"missing-documentation": {"text": "To follow."}},
        **COMMON,
    )


def ratings(seed):
    """Grades by age, the best of them thin, with a further sample and some overrides."""
    frame = book(seed).drop(columns=["score", "rival"])
    frame["pd"] = frame.age.rank(pct=True) ** 2 * 0.3
    place = np.searchsorted(SCALE.upper, frame.pd)
    return frame.assign(
        y=1 * (np.random.default_rng(seed + 10).random(len(frame)) < frame.pd),
        grade=np.array(GRADES)[np.minimum(place + (frame.index % 7 == 0), len(GRADES) - 1)],
        before=np.array(GRADES)[place],
        year=2020 + frame.index % 5,
        split=frame.split.mask(frame.index % 6 > 3, "late"),
    )


def losses(seed):
    frame = ratings(seed)
    return frame.assign(y=np.random.default_rng(seed).random(len(frame)) * (frame.y | (frame.index % 2)))


def audit_of_credit(frame):
    grades = {"scale": SCALE, "column": "grade", "previous": "before"}
    return audit(
        data=frame,
        **{"grades": grades} if frame.y.nunique() == 2 else {"family": "fraction"},
        features=["age"],
        models={"own": {"predictions": "pd"}},
        analysis={"add_challengers": False, "vintage": "year", "skip": ["surrogate", "effects"]},
        **COMMON | {"split": COMMON["split"] | {"further": "late"}},
    )


def places(seed):
    frame = book(seed).drop(columns=["score", "rival"])
    town = frame.index * 7 % 41
    return frame.assign(
        town=[f"t{each}x" for each in town], long=town % 7, lat=town // 7, premium=frame.weight * 300
    )


def audit_of_places(frame):
    return audit(
        data=frame,
        family="tweedie",
        power=1.5,
        features=["age", "town"],
        premium="premium",
        coordinates={"longitude": "long", "latitude": "lat"},
        columns={"lat": {"from": "town"}},
        models={"glm": {"fit": "glm"}},
        analysis={
            "add_challengers": False,
            "skip": ["glm", "design", "importance", "interactions", "shap", "tariff"],
        },
        **COMMON,
    )


def applications(seed):
    frame = ratings(seed).drop(columns=["grade", "before"])
    return frame.assign(old=(600 - frame.age + frame.index % 9).round())


def audit_of_a_scorecard(frame):
    """Its bins have points that contradict their outcomes, and one bin is thin."""
    return audit(
        data=frame,
        models={
            "card": {"path": POINTS, "points": {"base": 600, "odds": 50, "double": 20}},
            "old": {"predictions": "old"},
        },
        incumbent="old",
        decisions={"cutoff_score": 540},
        analysis={
            "add_challengers": False,
            "skip": ["glm", "design", "impact", "importance", "surrogate", "effects", "shap"],
        },
        **COMMON | {"split": COMMON["split"] | {"further": "late"}},
    )


AUDITS = {
    "scorecard": (applications, audit_of_a_scorecard),
    "places": (places, audit_of_places),
    "amounts": (book, audit_of_amounts),
    "defaults": (defaults, audit_of_defaults),
    "ratings": (ratings, audit_of_credit),
    "losses": (losses, audit_of_credit),
}


@pytest.fixture(scope="module")
def versions(tmp_path_factory):
    """Each version's folder, with the rows behind it. Figures are drawn from results.json, so one PDF will do."""
    found = {}
    for name, (make, run) in AUDITS.items():
        out, rows, later = tmp_path_factory.mktemp(name), make(0), make(1).head(700).assign(split="test")
        audited = run(rows).save(out, ["html"])
        model = POINTS if name == "scorecard" else None
        period = monitor(audited, later, "2030", model=model).save(out, ["html", "pdf"][: 1 + (name == "amounts")])
        found |= {f"audit of {name}": (audited, rows), f"period of {name}": (period, later)}
    audited, matured = found["audit of amounts"][0], found["period of amounts"][1].eval("y = 6 * y")
    extract = pd.concat([matured.assign(day="2031-01-15"), matured.assign(day="2032-01-15", y=0.0)])
    late = monitor_periods(audited, extract, "day", as_of="2032-03-31", horizon_months=12, out=out / "late")[-1]
    return found | {"late outcomes": (late.save(formats=["html"]), matured)}


@pytest.fixture(params=["late outcomes"] + [f"{kind} of {name}" for name in AUDITS for kind in ("audit", "period")])
def version(versions, request):
    return versions[request.param]


def results_of(folder):
    return json.loads((folder / "results.json").read_bytes())["results"]


def texts_of(folder):
    for path in sorted(folder.rglob("*.*")):
        if path.suffix == ".pdf":
            yield (
                path.name,
                subprocess.run(["pdftotext", path, "-"], capture_output=True, check=True).stdout.decode(),
            )
        else:
            yield path.name, re.sub(r"base64,[\w+/=]+", "", path.read_text(encoding="utf-8"))


def among(values, wanted, tolerance):
    """Whether each value is one of those wanted."""
    wanted = np.sort(wanted)
    return np.searchsorted(wanted, values - tolerance) < np.searchsorted(wanted, values + tolerance)


def test_every_type_of_result_is_searched(versions):
    held = {result["type"] for folder, _ in versions.values() for result in results_of(folder)}
    assert set(result_types()) == held, "Make one of the audits above produce the new type of result."
    unread = {name for name in held - WITHOUT_TOTALS if not hasattr(Reader, name)}
    assert not unread, "Give Reader a method for the new type, or list it in WITHOUT_TOTALS."


def test_no_file_holds_an_id(version):
    assert [name for name, text in texts_of(version[0]) if MARK in text] == []


def test_no_file_holds_an_amount(version):
    folder, rows = version
    claims = rows[rows.y > 1]
    for name, text in texts_of(folder):
        numbers = np.array(re.findall(r"\d+\.\d+", text), dtype=float)
        assert not among(numbers, np.concatenate([claims.y, claims.y * claims.weight]), 1e-7).any(), name
        assert not re.search(r"\b48,?21(3\.[56]|4\b[^.])", text), name


def test_no_difference_of_two_totals_is_one_row(version):
    folder, rows = version
    kinds, tables = zip(("nothing", np.zeros((1, 2))), *Reader(results_of(folder), rows).figures(), strict=True)
    figures, first = np.unique(np.vstack(tables).round(10), axis=0, return_index=True)
    kind = np.repeat(kinds, [len(each) for each in tables])[first]
    weights, totals = (column[:, None] - column for column in figures.T)
    amounts = (rows.weight * rows.y).to_numpy()
    assert len(figures) > 20

    by_weight = np.zeros(weights.shape, dtype=bool)
    for i, j in zip(*np.nonzero(among(weights, rows.weight, 1e-9)), strict=True):
        by_weight[i, j] = abs(totals[i, j] - amounts[np.abs(rows.weight - weights[i, j]).argmin()]) < 1e-6
    by_amount = among(totals, amounts[amounts > 0], 1e-8 if amounts.max() > 1 else 3e-10)
    assert {(kind[i], kind[j]) for i, j in zip(*np.nonzero(by_weight | by_amount), strict=True)} == set()


def test_tables_add_up_to_the_test_rows(versions):
    folder, rows = versions["audit of amounts"]
    test, cells = rows[rows.split == "test"], pd.read_csv(folder / "tables/calibration.csv").fillna({"feature": ""})
    sums = (
        cells.assign(total=cells.weight * cells.observed)
        .groupby(["model", "by", "feature"])[["rows", "total"]]
        .sum()
    )
    np.testing.assert_allclose(sums, np.tile([len(test), test.weight @ test.y], (len(sums), 1)), rtol=1e-12)


def test_no_case_shows_a_protected_value(versions):
    tables = versions["audit of defaults"][0] / "tables"
    cases, lime = (pd.read_csv(tables / name).query("feature == 'sex'") for name in ("cases.csv", "lime.csv"))
    assert {*cases.value, *lime.condition} == {"(withheld)"}
