import numpy as np
import pytest
from sklearn.inspection import permutation_importance as sklearn_importance
from sklearn.linear_model import LinearRegression
from sklearn.metrics import mean_absolute_error, mean_poisson_deviance, root_mean_squared_error

from tests.samples import FEATURES, engine_of, portfolio, sample_of, true_log_rate
from xaireport.analysis.feature_importance.importance import LOSSES, Loss, permutation_importance, with_ungrouped
from xaireport.data.family import LOG
from xaireport.errors import InputError, NotRun
from xaireport.evidence.document import Evidence
from xaireport.evidence.importance import Importance, by_importance
from xaireport.randomness import generator

FRAME = portfolio(1500).assign(unused=lambda rows: rows["customer"] % 7)
SAMPLE = sample_of(FRAME, [*FEATURES, "unused"], "frequency", "exposure", "poisson")
ENGINE = engine_of(true_log_rate, SAMPLE, LOG)


def by_loop(columns, loss, repeats):
    rises = []
    for repeat in range(repeats):
        order = generator(3, "permutation", str(repeat)).permutation(len(FRAME))
        shuffled = FRAME.assign(**{name: FRAME[name].to_numpy()[order] for name in columns})
        rises.append(loss(np.exp(true_log_rate(shuffled))) - loss(np.exp(true_log_rate(FRAME))))
    return np.mean(rises), np.std(rises, ddof=1) / np.sqrt(repeats)


def test_every_loss_and_group_equals_a_loop():
    groups = with_ungrouped({"place": ["region", "density"]}, SAMPLE.schema)
    results = permutation_importance(ENGINE, SAMPLE, 3, 3, list(LOSSES.values()), groups)
    for result, metric in zip(
        results, (mean_poisson_deviance, root_mean_squared_error, mean_absolute_error), strict=True
    ):

        def loss(predicted, metric=metric):
            return metric(FRAME["frequency"], predicted, sample_weight=FRAME["exposure"])

        assert result.features == ("place", "age", "power", "fuel", "unused")
        assert result.baseline == pytest.approx(loss(np.exp(true_log_rate(FRAME))))
        expected = [by_loop(columns, loss, 3) for columns in groups.values()]
        np.testing.assert_allclose(np.c_[result.values, result.std_errors], expected, atol=1e-12)


def test_agrees_with_scikit_learn_within_noise():
    rng = np.random.default_rng(0)
    names = ["age", "power", "density"]
    frame = FRAME.assign(y=0.1 * FRAME["age"] - FRAME["density"] + rng.normal(size=len(FRAME)))
    model = LinearRegression().fit(frame[names], frame["y"])
    sample = sample_of(frame, names, "y", "exposure")
    (ours,) = permutation_importance(engine_of(model.predict, sample), sample, 0, 20)
    theirs = sklearn_importance(
        model,
        frame[names],
        frame["y"],
        scoring="neg_mean_squared_error",
        n_repeats=20,
        random_state=0,
        sample_weight=frame["exposure"],
    )
    noise = np.hypot(ours.std_errors, theirs.importances_std / np.sqrt(20))
    assert np.all(np.abs(np.array(ours.values) - theirs.importances_mean) < 4 * noise)


def test_an_unused_feature_has_no_importance_and_no_rank():
    (result,) = permutation_importance(ENGINE, SAMPLE, 0)
    assert result.values[-1] == result.std_errors[-1] == 0
    assert "unused" not in result.ranks
    assert result.stands_out("age") and not result.stands_out("unused")


def test_a_users_loss_takes_weights_by_position_or_as_sample_weight():
    losses = [
        LOSSES["mae"],
        Loss.of(mean_absolute_error),
        Loss.of(lambda y, p, w: np.average(abs(y - p), weights=w)),
    ]
    first, *others = permutation_importance(ENGINE, SAMPLE, 0, 2, losses)
    for other in others:
        np.testing.assert_allclose(other.values, first.values, atol=1e-12)
    with pytest.raises(InputError, match="weights too"):
        Loss.of(lambda y, predicted: 0.0)
    with pytest.raises(InputError, match="one number"):
        permutation_importance(ENGINE, SAMPLE, 0, 2, [Loss.of(lambda y, p, w: y - p)])


def test_an_infinite_deviance_leaves_the_importance_undefined():
    engine = engine_of(lambda rows: (rows["age"] < 30) * 0.4, SAMPLE)
    (result,) = permutation_importance(engine, SAMPLE, 0, 2)
    assert result.table["value"].isna().all() and not result.defined


def test_it_needs_outcomes_and_sound_groups():
    with pytest.raises(NotRun, match="no target"):
        permutation_importance(ENGINE, sample_of(FRAME, SAMPLE.schema.names), 0)
    for groups, message in [({"g": ["aeg"]}, '"age"'), ({"g": []}, "no features"), ({"age": ["power"]}, "Rename")]:
        with pytest.raises(InputError, match=message):
            with_ungrouped(groups, SAMPLE.schema)


def test_features_are_ordered_by_the_best_defined_method_of_the_model_or_else_of_another():
    def result(model, method, values):
        return Importance(model=model, method=method, features=("a", "b"), values=values)

    results = (
        result("m", "gain", (2, 1)),
        result("m", "permutation", (np.nan, np.nan)),
        result("m", "shap", (1, 2)),
    )
    evidence = Evidence(id="x", title="x", models=("scores", "m"), results=results)
    assert by_importance(evidence, ["c", "a", "b"]) == ["b", "a", "c"]
    assert by_importance(evidence.model_copy(update={"results": ()}), ["c", "a"]) == ["c", "a"]
