"""Every kind of classifier predicts the audit's event, or is refused with the setting that would say so."""

import catboost
import lightgbm
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
import xgboost
from glum import GeneralizedLinearRegressor
from numpy.testing import assert_allclose
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from tests.studies import study_of
from xaireport import Explainer, InputError, load_model

RNG = np.random.default_rng(0)
X = pd.DataFrame({"a": RNG.normal(size=300), "b": RNG.normal(size=300)})
# Weak enough that the outcomes cannot show which class a model predicts, and rare enough that its mean does.
EVENT = RNG.random(300) < 0.2
CODINGS = [(0, 1), (1, 0), (-1, 1), (1, 2), (2, 1), (True, False)]
CODINGS += [("good", "bad"), ("no", "yes"), ("nein", "ja")]
SMALL = {"n_estimators": 2, "max_depth": 1, "learning_rate": 0.01}


def boosted():
    return lightgbm.LGBMClassifier(verbose=-1, n_jobs=1, **SMALL)


def numbered(y):
    return np.unique(y, return_inverse=True)[1]


def cats():
    return catboost.CatBoostClassifier(
        verbose=0, thread_count=1, allow_writing_files=False, **SMALL | {"learning_rate": 1}
    )


def on_formula(y):
    return smf.glm("y ~ a", X.assign(y=y), family=sm.families.Binomial()).fit()


FITS = {
    "scikit-learn": lambda y: make_pipeline(StandardScaler(), LogisticRegression()).fit(X, y),
    "tree": lambda y: DecisionTreeClassifier(max_depth=1).fit(X, y),
    "LightGBM": lambda y: boosted().fit(X, y),
    "LightGBM booster": lambda y: boosted().fit(X, y).booster_,
    "CatBoost": lambda y: cats().fit(X, y),
    "XGBoost": lambda y: xgboost.XGBClassifier(n_jobs=1, **SMALL).fit(X, numbered(y)),
    "XGBoost booster": lambda y: xgboost.XGBClassifier(n_jobs=1, **SMALL).fit(X, numbered(y)).get_booster(),
    "regressor": lambda y: DecisionTreeRegressor(max_depth=1).fit(X, numbered(y)),
    "glum": lambda y: GeneralizedLinearRegressor(family="binomial").fit(X, numbered(y)),
    "statsmodels": lambda y: on_formula(numbered(y) if y.dtype.kind == "i" else y),
}


@pytest.mark.parametrize("library", FITS)
def test_any_coding_gives_the_events_probability_or_asks_for_the_classes(library):
    for other, event in CODINGS:
        y = np.where(EVENT, event, other)
        model, table = FITS[library](y), X.assign(y=y)
        stated = Explainer(model, table, target="y", positive=event, classes=sorted((other, event))).predict()
        assert stated.mean() == pytest.approx(EVENT.mean(), abs=0.05)
        try:
            assert_allclose(Explainer(model, table, target="y", positive=event).predict(), stated)
        except InputError as error:
            assert "classes = [" in str(error)
            assert library not in ("scikit-learn", "tree", "LightGBM", "CatBoost")
            assert (other, event) not in [(0, 1), (-1, 1), ("no", "yes")]


def test_a_fit_on_a_flag_of_the_event_is_matched_to_the_labels_by_a_setting():
    table, fitted = X.assign(y=np.where(EVENT, "bad", "good")), boosted().fit(X, 1 * EVENT)
    with pytest.raises(InputError, match=r'classes = \["good", "bad"\]'):
        Explainer(load_model(fitted), table, target="y", positive="bad")
    for column, positive in enumerate(("good", "bad")):
        explainer = Explainer(load_model(fitted, classes=["good", "bad"]), table, target="y", positive=positive)
        assert_allclose(explainer.predict(), fitted.predict_proba(X)[:, column])
    with pytest.raises(InputError, match="not among"):
        Explainer(fitted, table, target="y", positive="bad", classes=[0, 1])


@pytest.mark.parametrize("classes", [("bad", "good"), (1, 2)])
def test_named_classes_are_not_matched_to_a_target_of_0_and_1_by_their_order(classes):
    fitted, table = LogisticRegression().fit(X, np.where(EVENT, *classes)), X.assign(y=1 * EVENT)
    with pytest.raises(InputError, match="classes = "):
        Explainer(fitted, table, target="y")
    assert_allclose(Explainer(fitted, table, target="y", classes=[1, 0]).predict(), fitted.predict_proba(X)[:, 0])
    with pytest.raises(InputError, match="the family is gaussian"):
        Explainer(fitted, table, target="y", family="gaussian")


def test_a_fit_to_the_opposite_flag_is_noticed():
    table = X.assign(y=1 * (X["a"] + X["b"] > 0.5))
    for fitted in (boosted().fit(X, 1 - table["y"]).booster_, smf.logit("I(1 - y) ~ a", table).fit(disp=0)):
        with pytest.raises(InputError, match="classes = "):
            Explainer(fitted, table, target="y")
        assert_allclose(Explainer(fitted, table, target="y", classes=[1, 0]).predict(), 1 - fitted.predict(X))


class Scorecard:
    """Has probabilities, but none of scikit-learn's marks of a classifier."""

    def __init__(self, columns):
        self.columns = columns

    def predict_proba(self, rows):
        share = 1 / (1 + np.exp(1 - rows["a"].to_numpy()))
        return np.column_stack([1 - share, share])[:, self.columns]

    def predict(self, rows):
        return 1 * (rows["a"] > 1)


@pytest.mark.parametrize("columns", [[0, 1], 1])
def test_whatever_has_probabilities_is_used_through_them(columns):
    explainer = Explainer(Scorecard(columns), X.assign(y=EVENT), target="y")
    assert_allclose(explainer.predict(scale="link"), X["a"] - 1)


@pytest.mark.parametrize("labels", [(0, 1), (1, 2), (-1, 1), (False, True), (0, 0)])
def test_labels_in_the_place_of_probabilities_are_refused(labels):
    table = X.assign(y=EVENT, score=1 * np.where(X["a"] > 1, *labels))
    with pytest.raises(InputError, match="class labels"):
        Explainer(lambda rows: np.where(rows["a"] > 1, *labels), table, ["a"], target="y", link="identity")
    with pytest.raises(InputError, match=r"class labels|outside 0 to 1"):
        study_of(table, {"m": {"predictions": "score"}}, target="y", features=["a"], split={"holdout": "all"})


def test_a_function_is_turned_only_by_a_setting():
    def share(rows):
        return 1 / (1 + np.exp(rows["a"]))

    for keys, expected in (({}, share(X)), ({"classes": [0, 1]}, 1 - share(X))):
        assert_allclose(Explainer(share, X.assign(y=1 * EVENT), target="y", positive=0, **keys).predict(), expected)


def test_a_hinge_loss_is_refused():
    fitted = xgboost.XGBClassifier(objective="binary:hinge", n_jobs=1, **SMALL).fit(X, EVENT)
    for model in (fitted, make_pipeline(StandardScaler().fit(X), fitted)):
        with pytest.raises(InputError, match="no probabilities"):
            load_model(model)


def test_a_tree_that_is_certain_of_every_row_still_gives_probabilities():
    fitted = DecisionTreeClassifier().fit(X, EVENT)
    assert_allclose(Explainer(fitted, X.assign(y=EVENT), target="y").predict(), EVENT)
