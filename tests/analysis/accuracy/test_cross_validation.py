import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import mean_poisson_deviance
from sklearn.neighbors import KNeighborsRegressor

from tests.samples import FEATURES, portfolio, sample_of
from xaireport import Explainer, InputError, NotRun, load_model
from xaireport.analysis.accuracy.cross_validation import cross_validation, leakage_experiment, whole_groups
from xaireport.analysis.accuracy.parameter_search import tuned
from xaireport.models.linear.glm import fit_glm
from xaireport.spec.models import ModelSpec

FRAME = portfolio(2000)


def claims(frame=FRAME, group="customer"):
    return sample_of(frame, FEATURES, "frequency", "exposure", "poisson", group)


def nearest_neighbour(sample):
    return load_model(KNeighborsRegressor(1).fit(sample.frame(), sample.y))


def test_each_fold_is_scored_on_the_groups_that_its_model_has_not_seen():
    sample, fits = claims(), []

    def fit(rows):
        fits.append((np.isin(sample.group, rows.group), len(rows), fit_glm(rows)))
        return fits[-1][2]

    result = cross_validation(fit, sample, 4, 0, "glm")
    assert (sum(~seen for seen, _, _ in fits) == 1).all()
    for score, (seen, rows, model) in zip(result.scores, fits, strict=True):
        held, mean = FRAME[~seen], np.average(FRAME["frequency"][seen], weights=FRAME["exposure"][seen])
        own, constant = (
            mean_poisson_deviance(held["frequency"], each, sample_weight=held["exposure"])
            for each in (model.predict(held), np.full(len(held), mean))
        )
        assert (rows, score.deviance, score.pseudo_r2) == pytest.approx((seen.sum(), own, 1 - own / constant))
    assert result.spread == pytest.approx(result.table["pseudo_r2"].std())


def test_the_rows_drawn_are_whole_groups_in_any_order():
    drawn, again = (whole_groups(claims(frame), 500, 0) for frame in (FRAME, FRAME[::-1]))
    assert 500 <= len(drawn) == np.isin(claims().group, drawn.group).sum() < 510
    assert set(drawn.group) == set(again.group)


def test_a_random_split_rewards_remembering_noise_and_a_grouped_one_does_not():
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(400, 3)), columns=["a", "b", "y"]).reset_index()
    sample = sample_of(noise.loc[noise.index.repeat(4)], ["a", "b"], "y", group="index")
    result = leakage_experiment(nearest_neighbour, sample, 0, "knn")
    # A neighbour's noise doubles the squared error. A row lacks a twin if its three share its fold: 1 in 27.
    assert result.grouped.lower < -1 < result.grouped.upper
    assert result.random.lower < 1 - 2 / 27 < result.random.upper
    assert result.optimism.value == pytest.approx(result.random.value - result.grouped.value)


def test_groups_that_share_nothing_show_no_optimism():
    assert leakage_experiment(fit_glm, claims(), 0, "glm").optimism.side_of(0) == 0


def test_what_does_not_apply_is_not_run():
    with pytest.raises(NotRun, match="No group has more than one row"):
        leakage_experiment(fit_glm, claims(group=None), 0, "glm")
    with pytest.raises(NotRun, match="two folds"):
        cross_validation(fit_glm, claims(FRAME[:30]), 5, 0, "glm")


def test_the_search_finds_the_flexibility_that_the_data_need():
    frame = FRAME.assign(y=np.sin(FRAME["age"] / 3))
    spec, search = tuned(ModelSpec(fit="gam", search=9), sample_of(frame, ["age"], "y"), 0, 3, "gam")
    assert (spec.params, len(search.table), search.table["params"][0]) == ({"df": 10}, 7, "df = 10")
    with pytest.raises(InputError, match="no setting left"):
        tuned(ModelSpec(fit="gam", search=2, params={"df": 3}), claims(), 0, 3, "gam")


@pytest.mark.parametrize(
    ("kind", "fixed"), [("lightgbm", {"eta": 0.3, "nrounds": 5}), ("forest", {"n_estimators": 5})]
)
def test_the_search_keeps_what_the_user_has_set(kind, fixed):
    spec, search = tuned(ModelSpec(fit=kind, search=2, params=fixed), claims(), 0, 2, kind)
    assert spec.params.items() >= fixed.items()
    assert search.table["deviance"].is_monotonic_increasing
    assert not search.table["params"].str.contains("learning_rate").any()


def test_the_explainer_gives_the_same_numbers_and_draws_them():
    keys = {"target": "frequency", "weight": "exposure", "family": "poisson", "group": "customer"}
    explainer = Explainer(model := fit_glm(claims()), FRAME, **keys)
    folds, leakage = explainer.cross_validation("glm", 3), explainer.leakage_experiment("glm")
    assert folds.scores == cross_validation(fit_glm, explainer.sample, 3, 0, "glm").scores
    np.testing.assert_array_equal(folds.plot().axes[0].lines[0].get_xdata(), folds.by_fold)
    assert leakage.plot().axes[0].lines[3].get_xdata() == [leakage.random.value]
    np.testing.assert_array_equal(explainer.coefficients().plot().axes[0].lines[0].get_xdata(), model.estimates[1:])
    for importance in (explainer.drop_one(), explainer.standardised_coefficients()):
        assert importance.ranks["density"] < importance.ranks["fuel"]
    assert len(explainer.parameter_search("gam", 1, 2).table) == 2
