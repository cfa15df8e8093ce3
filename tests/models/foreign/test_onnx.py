"""ONNX files against the scikit-learn models that they were exported from."""

import pickle

import numpy as np
import onnx
import pandas as pd
import pytest
from skl2onnx import to_onnx
from sklearn.compose import make_column_transformer
from sklearn.ensemble import GradientBoostingClassifier, GradientBoostingRegressor, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, PoissonRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    KBinsDiscretizer,
    OneHotEncoder,
    OrdinalEncoder,
    PolynomialFeatures,
    StandardScaler,
)
from sklearn.svm import LinearSVC

from tests.models.foreign.rows import COUNTS, ROWS
from xaireport import Explainer, InputError, NotRun, load_model

TABLE = ROWS.astype({"age": np.int64, "power": np.float32}).rename(columns={"power": "power (kW)"})
NAMED = TABLE[["region", "age", "power (kW)"]]
ARRAY = ROWS[["power", "age"]].to_numpy(np.float32)
SMALL = {"n_estimators": 5, "max_depth": 3, "random_state": 0}


def saved(proto, folder):
    (folder / "model.onnx").write_bytes(proto.SerializeToString())
    return folder / "model.onnx"


def encoded(last):
    steps = (OneHotEncoder(handle_unknown="ignore"), ["region"]), (StandardScaler(), [2]), ("passthrough", [1])
    return make_pipeline(make_column_transformer(*steps), last)


@pytest.mark.parametrize("zipmap", [True, False])
@pytest.mark.parametrize(
    ("last", "method", "link"),
    [
        (LogisticRegression(), "plain", "logit"),
        (GradientBoostingClassifier(**SMALL), "tree", "logit"),
        (RandomForestClassifier(**SMALL), "tree", "identity"),
    ],
)
def test_a_classifier_of_named_inputs_predicts_the_event(last, method, link, zipmap, tmp_path):
    fitted = encoded(last).fit(NAMED, ROWS.status)
    path = saved(to_onnx(fitted, NAMED[:1], options={id(last): {"zipmap": zipmap}}), tmp_path)
    for position, event in enumerate(fitted.classes_):
        ex = Explainer(load_model(path), TABLE[TABLE.columns[::-1]], target="status", positive=event)
        assert (ex.engine.method, ex.engine.model.link.name) == (method, link)
        expected = fitted.predict_proba(NAMED)[:, position]
        np.testing.assert_allclose(ex.engine.predict(ex.sample.X, "response"), expected, atol=1e-6)


def test_one_tensor_needs_its_columns_and_is_rounded_to_single_precision(tmp_path):
    fitted = GradientBoostingRegressor(**SMALL).fit(ARRAY, ROWS.claims)
    path = saved(to_onnx(fitted, ARRAY[:1]), tmp_path)
    with pytest.raises(InputError, match="reads 2 columns and does not name them"):
        load_model(path)
    edges = np.concatenate([tree.tree_.threshold[tree.tree_.feature == 0] for (tree,) in fitted.estimators_])
    rows = ROWS.assign(power=np.resize(np.concatenate([edges, edges * (1 + 1e-9), edges * (1 - 1e-9)]), len(ROWS)))
    ex = Explainer(load_model(path, features=["power", "age"]), rows)
    assert ex.engine.method == "tree"
    expected = fitted.predict(rows[["power", "age"]].to_numpy())
    np.testing.assert_allclose(ex.engine.predict(ex.sample.X), expected, atol=1e-6)
    with pytest.raises(NotRun, match="covers"):
        ex.shap(method="tree_path")


def test_a_product_of_two_rare_flags_is_not_taken_for_one_column(tmp_path):
    rows = pd.DataFrame(0, range(12_000), ["a", "b", "c"], np.float32).assign(c=np.float32(np.arange(12_000) % 7))
    rows.loc[[11, 5003], "a"] = rows.loc[[17, 5003], "b"] = 1
    fitted = make_pipeline(PolynomialFeatures(interaction_only=True), GradientBoostingRegressor(**SMALL))
    fitted.fit(rows[["a", "b"]].to_numpy(), 100 * rows.a * rows.b + rows.a)
    ex = Explainer(load_model(saved(to_onnx(fitted, ARRAY[:1]), tmp_path), features=["a", "b"]), rows)
    np.testing.assert_allclose(ex.engine.predict(ex.sample.X), fitted.predict(rows.to_numpy()[:, :2]), atol=1e-5)
    assert 'may depend on "a", "b"' in ex.engine.note


@pytest.mark.parametrize("encoder", [OneHotEncoder(), OneHotEncoder(drop="first"), OrdinalEncoder()])
def test_a_level_that_the_audited_rows_lack_keeps_its_feature(encoder, tmp_path):
    table = NAMED.assign(age=NAMED.age.astype(np.float32), fuel=np.where(ROWS.index % 2, "gas", "oil"))
    numbers = make_pipeline(SimpleImputer(), StandardScaler(), KBinsDiscretizer(3, encode="onehot-dense"))
    steps = make_column_transformer((numbers, [1, 2]), (encoder, ["region", "fuel"]))
    fitted = make_pipeline(steps, GradientBoostingRegressor(**SMALL))
    fitted.fit(table, (table.region == "city") * 3 + (table.age > 40) + (table.fuel == "oil"))
    ex = Explainer(load_model(saved(to_onnx(fitted, table[:1]), tmp_path)), table[table.region != "city"])
    assert ex.engine.method == "tree"
    found = ex.shap(table[:20], background=table[:20])
    np.testing.assert_allclose(found.values.sum(axis=1) + found.baseline, fitted.predict(table[:20]), atol=1e-5)
    np.testing.assert_allclose(found.values["power (kW)"], 0, atol=1e-5)


def test_a_rate_has_the_log_link_also_in_batches_of_one_row(tmp_path):
    fitted = make_pipeline(StandardScaler(), PoissonRegressor(alpha=0.01))
    proto = to_onnx(fitted.fit(ARRAY, ROWS.claims / ROWS.exposure), ARRAY[:1])
    proto.graph.input[0].type.tensor_type.shape.dim[0].dim_value = 1
    model = Explainer(load_model(saved(proto, tmp_path), features=["power", "age"]), ROWS, **COUNTS).engine.model
    assert (model.link.name, model.own_file.content) == ("log", proto.SerializeToString())
    np.testing.assert_allclose(pickle.loads(pickle.dumps(model)).predict(ROWS), fitted.predict(ARRAY), rtol=1e-5)


def test_what_an_input_cannot_hold_is_asked_about(tmp_path):
    table = NAMED.assign(region=NAMED.region.replace("rural", "?"))
    fitted = encoded(LogisticRegression()).fit(table, ROWS.status)
    path, gaps = (
        saved(to_onnx(fitted, table[:1]), tmp_path),
        NAMED.assign(region=table.region.mask(table.region == "?")),
    )
    with pytest.raises(InputError, match='missing = ""'):
        Explainer(load_model(path), gaps)
    ex = Explainer(load_model(path, missing="?"), gaps)
    np.testing.assert_allclose(ex.engine.model.predict(gaps), fitted.predict_proba(table)[:, 1], atol=1e-6)
    with pytest.raises(InputError, match="holds fractions"):
        Explainer(load_model(path), table.assign(age=table.age + 0.5))


def test_what_cannot_be_evaluated_is_refused_with_its_cause(tmp_path):
    def refused(proto, cause):
        with pytest.raises(InputError, match=cause) as refusal:
            load_model(saved(proto, tmp_path), features=["power", "age"]).predict(ROWS)
        assert "damaged" not in str(refusal.value)

    refused(to_onnx(LinearSVC().fit(ARRAY, ROWS.status), ARRAY[:1]), "no probabilities")
    refused(to_onnx(RandomForestClassifier(**SMALL).fit(ARRAY, ROWS.region), ARRAY[:1]), "3 classes")
    proto = to_onnx(PoissonRegressor().fit(ARRAY / 100, ROWS.claims), ARRAY[:1])
    proto.graph.node[0].op_type = "HouseSpecial"
    refused(proto, "cannot run.*HouseSpecial")
    proto.graph.initializer[0].data_location = onnx.TensorProto.EXTERNAL
    refused(proto, "in other files")
    (tmp_path / "model.onnx").write_bytes(proto.SerializeToString()[:60])
    with pytest.raises(InputError, match="damaged"):
        load_model(tmp_path / "model.onnx")
