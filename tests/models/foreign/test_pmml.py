"""PMML files against their formulas, written out. The files are in files/."""

import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.models.foreign.rows import BAD, COUNTS, RATE, ROWS
from xaireport import Explainer, InputError, audit, load_model, monitor

pytestmark = pytest.mark.skipif(not shutil.which("java"), reason="PMML is evaluated in Java.")

FILES = Path(__file__).parent / "files"
RAW_OFFSET = ('offsetVariable="log(exposure)"', 'offsetVariable="exposure"')


@pytest.fixture
def edited(tmp_path):
    def write(name, *changes, encoding="utf-8"):
        text = (FILES / name).read_text(encoding="utf-8")
        for old, new in zip(changes[::2], changes[1::2], strict=True):
            assert old in text
            text = text.replace(old, new)
        (tmp_path / name).write_text(text, encoding=encoding)
        return tmp_path / name

    return write


def on_engine(ex):
    return ex.engine.predict(ex.sample.X, "response")


def test_a_glm_is_read_term_by_term_without_its_offset():
    ex = Explainer(load_model(FILES / "glm.pmml"), ROWS, **COUNTS)
    assert (ex.engine.method, ex.engine.model.features) == ("terms", ("age", "power", "region"))
    np.testing.assert_allclose(on_engine(ex), RATE, rtol=1e-12)
    np.testing.assert_allclose(ex.engine.model.predict(ROWS), RATE, rtol=1e-12)
    assert ex.coefficients().table.set_index("term").estimate["region[rural]"] == -0.4


def test_an_offset_that_may_not_be_the_exposure_is_asked_about(edited):
    path = edited("glm.pmml", *RAW_OFFSET)
    with pytest.raises(InputError, match="Set offset = true"):
        load_model(path)
    np.testing.assert_allclose(load_model(path, offset=True).predict(ROWS.drop(columns="exposure")), RATE)
    kept = Explainer(load_model(path, offset=False), ROWS, target="claims", family="poisson")
    assert kept.engine.method == "terms"
    np.testing.assert_allclose(on_engine(kept), RATE * np.exp(ROWS.exposure))
    with pytest.raises(InputError, match="Set offset = true"):
        Explainer(load_model(FILES / "glm.pmml"), ROWS, target="claims", family="poisson")


def test_a_curve_of_whole_numbers_is_no_set_of_bands(edited):
    field = '"age" optype="continuous" dataType="'
    halved = '<Apply function="/"><FieldRef field="age"/><Constant dataType="integer">2</Constant></Apply>'
    changes = (field + "double", field + "integer", '<FieldRef field="power"/>', halved)
    model = load_model(edited("glm.pmml", *changes))
    ex = Explainer(model, ROWS, **COUNTS)
    np.testing.assert_allclose(on_engine(ex), RATE * (ROWS.age / 2 / ROWS.power) ** 0.3)
    assert ex.relativities().table.query("factor == 'age'").level.tolist() == list(map(str, range(18, 80)))
    with pytest.raises(InputError, match="holds fractions"):
        Explainer(model, ROWS.assign(age=ROWS.age + 0.5), **COUNTS)


def test_gaps_and_unseen_levels_follow_the_stated_policy():
    model, row = load_model(FILES / "glm.pmml"), ROWS.head(1)
    np.testing.assert_allclose(model.predict(row.assign(power=np.nan)), model.predict(row.assign(power=60)))
    np.testing.assert_allclose(model.predict(row.assign(region="moon")), model.predict(row.assign(region="city")))
    assert model.training_levels() == {"region": ("city", "côte", "rural")}
    with pytest.raises(InputError, match='no prediction for 1 row, in which "age" is missing'):
        model.predict(row.assign(age=np.nan))


@pytest.mark.parametrize(
    ("changes", "levels"),
    [
        (("city", "01", "côte", "02", "rural", "03"), {"city": 1, "côte": 2, "rural": 3}),
        (
            (
                "city",
                "1",
                "côte",
                "2",
                "rural",
                "3",
                '"region" optype="categorical" dataType="string"',
                '"region" optype="categorical" dataType="integer"',
            ),
            {"city": 1, "côte": 2, "rural": 3},
        ),
        (("city", "FALSE", "rural", "TRUE"), {"city": False, "rural": True}),
        (
            (
                "city",
                "false",
                '<Value value="côte"/>',
                "",
                "côte",
                "true",
                'beta="-0.1"',
                'beta="0"',
                "rural",
                "true",
                '"region" optype="categorical" dataType="string"',
                '"region" optype="categorical" dataType="boolean"',
            ),
            {"city": False, "rural": True},
        ),
    ],
)
def test_levels_match_in_the_other_systems_spelling(edited, changes, levels):
    known = ROWS.region.isin(levels)
    rows = ROWS[known].assign(region=ROWS.region[known].map(levels))
    ex = Explainer(load_model(edited("glm.pmml", *changes)), rows, **COUNTS)
    assert ex.engine.method == "terms"
    np.testing.assert_allclose(on_engine(ex), RATE[known])


@pytest.mark.parametrize(("event", "expected"), [("bad", BAD), ("good", 1 - BAD)])
def test_a_classifier_predicts_the_event_whatever_the_order_of_its_classes(event, expected):
    ex = Explainer(load_model(FILES / "logistic.pmml"), ROWS, target="status", positive=event)
    assert ex.engine.method == "terms"
    np.testing.assert_allclose(on_engine(ex), expected)


def test_another_link_is_left_to_the_evaluator(edited):
    ex = Explainer(
        load_model(edited("logistic.pmml", '"logit"', '"cloglog"')), ROWS, target="status", positive="bad"
    )
    assert ex.engine.method == "plain"
    np.testing.assert_allclose(on_engine(ex), 1 - np.exp(-BAD / (1 - BAD)))


def test_a_scorecard_becomes_a_points_table(edited):
    rows = pd.DataFrame({"age": [25, 25.5, 50, np.nan], "region": ["côte", "city", None, "rural"]})
    points, scaling = np.array([495, 500, 530, 520]), {"base": 500, "odds": 4, "double": 20}
    card = load_model(FILES / "scorecard.pmml", points=scaling)
    np.testing.assert_array_equal(card.score(rows), points)
    rescaled = edited(
        "scorecard.pmml",
        "<Characteristics>",
        '<Targets><Target field="score" rescaleConstant="0"/></Targets><Characteristics>',
    )
    for model in (card, load_model(rescaled, points=scaling)):
        np.testing.assert_allclose(model.predict(rows), 1 / (1 + 4 * 2 ** ((points - 500) / 20)))
    assert card.scaled_by(card.scaling).own_file.content == (FILES / "scorecard.pmml").read_bytes()


def test_trees_go_on_the_tree_engine():
    rows = ROWS.assign(age=ROWS.age.mask(ROWS.power < 50), region=ROWS.region.mask(ROWS.power > 180))
    second = np.where(rows.region == "city", np.where(rows.age > 60, 12, 8), 1)
    ex = Explainer(load_model(FILES / "trees.pmml"), rows)
    assert ex.engine.method == "tree"
    np.testing.assert_allclose(on_engine(ex), 100 + 2 * (np.where(rows.age <= 25, 30, -5) + second))
    np.testing.assert_allclose(
        ex.shap(rows[:5]).values, ex.shap(rows[:5], "kernel", background=None).values, atol=1e-9
    )
    np.testing.assert_allclose(pickle.loads(pickle.dumps(ex.engine.model)).predict(rows), on_engine(ex))


@pytest.mark.parametrize(
    ("changes", "encoding"),
    [
        ((), "utf-8-sig"),
        ((), "cp1252"),
        (("UTF-8", "UTF-16"), "utf-16"),
        (("UTF-8", "ISO-8859-15"), "iso-8859-15"),
        (("<PMML ", '<!DOCTYPE PMML SYSTEM "absent.dtd">\n<PMML '), "utf-8"),
    ],
)
def test_a_file_is_read_however_it_was_saved(edited, changes, encoding):
    np.testing.assert_allclose(load_model(edited("glm.pmml", *changes, encoding=encoding)).predict(ROWS), RATE)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        (("</PMML>", ""), "not well-formed XML"),
        (("<PMML ", '<!DOCTYPE PMML [<!ENTITY x SYSTEM "other.txt">]><PMML ', "<Appl", "&x;<Appl"), "entities"),
        (("<Application ", "<TableLocator "), "outside the file"),
        (('"ln"><FieldRef field="power"', '"besselJ"><FieldRef field="power"'), "cannot score.*besselJ"),
        (("generalizedLinear", "CoxRegression"), "a model for CoxRegression"),
        (("distribution=", 'isScorable="false" distribution='), "only describes"),
        (('"age" optype="continuous" dataType="double"', '"age" optype="continuous" dataType="date"'), "as dates"),
    ],
)
def test_what_cannot_be_evaluated_is_refused_with_its_cause(edited, changes, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        load_model(edited("glm.pmml", *changes))
    assert "damaged" not in str(refusal.value)


def test_the_file_is_stored_with_the_version_and_serves_monitoring(tmp_path):
    skip = ["glm", "design", "importance", "interactions", "surrogate", "effects", "shap", "fairness", "data"]
    analysis = {"add_challengers": False, "skip": skip}
    models = {"tariff": shutil.copy(FILES / "glm.pmml", tmp_path)}
    version = audit(data=ROWS, models=models, split={"holdout": "all"}, analysis=analysis, **COUNTS).save(
        tmp_path, ["xlsx"]
    )
    (stored,) = (version / "models").iterdir()
    assert stored.read_bytes() == (FILES / "glm.pmml").read_bytes()
    (tmp_path / "glm.pmml").unlink()
    report = monitor(version, ROWS, period="2027")
    found = report.tables["performance"].query("metric == 'actual_to_expected' and sample != 'test'")
    assert found.value.iloc[0] == pytest.approx(ROWS.claims.sum() / (RATE * ROWS.exposure).sum())


@pytest.mark.parametrize("is_derived", [False, True])
def test_a_float_is_compared_in_single_precision(edited, is_derived):
    field = '"age" optype="continuous" dataType="'
    changes = (field + "double", field + "float")
    if is_derived:
        derived = f'<DerivedField name={field}float"><FieldRef field="years"/></DerivedField>'
        changes = ('DataField name="age"', 'DataField name="years"', "<Segmentation ")
        changes += (f"<LocalTransformations>{derived}</LocalTransformations><Segmentation ",)
        changes += ('"target"/><MiningField name="age"', '"target"/><MiningField name="years"')
    ages = 25.1 + np.linspace(-4e-6, 4e-6, 41)
    model = load_model(edited("trees.pmml", *changes, 'value="25"', 'value="25.1"'))
    ex = Explainer(model, pd.DataFrame({"years" if is_derived else "age": ages, "region": "rural"}))
    assert ex.engine.method == "tree"
    np.testing.assert_allclose(on_engine(ex), np.where(ages.astype(np.float32) <= np.float32(25.1), 162, 92))


def test_the_files_own_check_rows_must_be_reproduced_and_are_not_stored(edited):
    def with_check(cost):
        fields = "".join(f'<VerificationField field="{name}"/>' for name in ("age", "region", "cost"))
        row = f"<row><age>20</age><region>city</region><cost>{cost}</cost></row>"
        check = f"<VerificationFields>{fields}</VerificationFields><InlineTable>{row}</InlineTable>"
        return edited(
            "trees.pmml", "</MiningModel>", f"<ModelVerification>{check}</ModelVerification></MiningModel>"
        )

    model = load_model(with_check(176))
    assert (model.parameters()["the file's check rows"], model.own_file) == ("all 1 reproduced", None)
    with pytest.raises(InputError, match="does not reproduce 1 of"):
        load_model(with_check(177))


def written(folder, model):
    fields = '<DataField name="age" optype="continuous" dataType="double"/>'
    fields += fields.replace("age", "power") + fields.replace("age", "cost")
    levels = '<Value value="city"/><Value value="côte"/><Value value="rural"/>'
    fields += f'<DataField name="region" optype="categorical" dataType="string">{levels}</DataField>'
    fields += '<DataField name="bad" optype="categorical" dataType="string"><Value value="0"/><Value value="1"/>'
    head = '<PMML version="4.4" xmlns="http://www.dmg.org/PMML-4_4"><Header/>'
    text = f"{head}<DataDictionary>{fields}</DataField></DataDictionary>{model}</PMML>"
    (folder / "model.pmml").write_text(text, encoding="utf-8")
    return load_model(folder / "model.pmml")


def reading(*names, target="cost", options=""):
    fields = "".join(f'<MiningField name="{name}" {options}/>' for name in names)
    return f'<MiningSchema><MiningField name="{target}" usageType="target"/>{fields}</MiningSchema>'


def derived(name, field):
    types = 'optype="continuous" dataType="double"'
    return f'<DerivedField name="{name}" {types}><FieldRef field="{field}"/></DerivedField>'


def node(field, operator, value, score=None, children=""):
    stated = "" if score is None else f'score="{score}"'
    return (
        f'<Node {stated}><SimplePredicate field="{field}" operator="{operator}" value="{value}"/>{children}</Node>'
    )


def tree(schema, children, options="", root=""):
    return (
        f'<TreeModel functionName="regression" {options}>{schema}<Node {root}><True/>{children}</Node></TreeModel>'
    )


LAST = 'noTrueChildStrategy="returnLastPrediction"'


def test_an_unseen_level_that_the_file_takes_as_it_is_differs_from_every_listed_one(tmp_path):
    schema = reading("region", options='invalidValueTreatment="asIs"')
    model = written(tmp_path, tree(schema, node("region", "notEqual", "city", 5), LAST, 'score="1"'))
    rows = pd.DataFrame({"region": ["city", "rural", "moon", None]})
    assert model.predict(rows).tolist() == [1, 5, 5, 1]
    assert model.training_levels() == {"region": ("city", "côte", "rural")}


def test_naive_bayes_keeps_its_inputs(tmp_path):
    def counts(good, bad):
        each = f'<TargetValueCount value="0" count="{good}"/><TargetValueCount value="1" count="{bad}"/>'
        return f"<TargetValueCounts>{each}</TargetValueCounts>"

    listed = {"city": (10, 30), "côte": (20, 5), "rural": (30, 5)}
    pairs = "".join(f'<PairCounts value="{level}">{counts(*own)}</PairCounts>' for level, own in listed.items())
    model = written(
        tmp_path,
        f'<NaiveBayesModel functionName="classification" threshold="0">{reading("region", target="bad")}'
        f'<BayesInputs><BayesInput fieldName="region">{pairs}</BayesInput></BayesInputs>'
        f'<BayesOutput fieldName="bad">{counts(60, 40)}</BayesOutput></NaiveBayesModel>',
    )
    np.testing.assert_allclose(model.predict(pd.DataFrame({"region": list(listed)})), [30 / 40, 5 / 25, 5 / 35])


def test_a_network_keeps_inputs_whose_fields_have_names(tmp_path):
    inputs = "".join(f'<NeuralInput id="{x}">{derived(f"in {x}", x)}</NeuralInput>' for x in ("age", "power"))
    model = written(
        tmp_path,
        f'<NeuralNetwork functionName="regression" activationFunction="identity">{reading("age", "power")}'
        f'<NeuralInputs>{inputs}</NeuralInputs><NeuralLayer><Neuron id="sum" bias="1"><Con from="age" weight="2"/>'
        '<Con from="power" weight="3"/></Neuron></NeuralLayer><NeuralOutputs><NeuralOutput outputNeuron="sum">'
        f"{derived('out', 'cost')}</NeuralOutput></NeuralOutputs></NeuralNetwork>",
    )
    np.testing.assert_allclose(model.predict(ROWS), 1 + 2 * ROWS.age + 3 * ROWS.power)


def test_segments_may_give_their_own_fields_the_same_name(tmp_path):
    def segment(name, edge):
        schema = f"{reading(name)}<LocalTransformations>{derived('x', name)}</LocalTransformations>"
        own = tree(schema, node("x", "greaterThan", edge, edge), LAST, 'score="0"')
        return f"<Segment><True/>{own}</Segment>"

    model = written(
        tmp_path,
        f'<MiningModel functionName="regression">{reading("age", "power")}<Segmentation multipleModelMethod="sum">'
        f"{segment('age', 40)}{segment('power', 100)}</Segmentation></MiningModel>",
    )
    np.testing.assert_allclose(on_engine(Explainer(model, ROWS)), 40 * (ROWS.age > 40) + 100 * (ROWS.power > 100))


def test_inner_nodes_need_no_score(tmp_path):
    pair = node("age", "lessOrEqual", 40, 1) + node("age", "greaterThan", 40, 2)
    ex = Explainer(written(tmp_path, tree(reading("age"), pair, LAST)), ROWS)
    assert ex.engine.method == "tree"
    np.testing.assert_allclose(on_engine(ex), 1 + (ROWS.age > 40))


@pytest.mark.parametrize("column", ["power", "region"])
def test_the_tree_engine_invents_no_prediction_where_the_file_gives_none(column, tmp_path):
    """One row, which is none of the guard's, reaches a split that does not cover its value."""
    rows = pd.concat([ROWS] * 20, ignore_index=True).assign(power=lambda each: each.power.mask(each.age < 70))
    rows.loc[rows.age >= 70, "region"] = "city"
    rows.loc[5003, ["age", "power", "region"]] = [75, 50, "city"]
    pairs = {
        "power": node("power", "lessOrEqual", 90, 1) + node("power", "greaterThan", 90, 2),
        "region": node("region", "equal", "city", 1) + node("region", "equal", "rural", 2),
    }
    children = node("age", "lessThan", 70, 0) + node("age", "greaterOrEqual", 70, None, pairs[column])
    model = written(tmp_path, tree(reading("age", column), children))
    assert Explainer(model, rows).engine.method == "tree"
    rows.loc[5003, column] = {"power": np.nan, "region": "côte"}[column]
    with pytest.raises(InputError, match="gives no prediction for 1 row"):
        Explainer(model, rows)


ENDING_WHILE_JAVA_FREES_OBJECTS = """
import sys, time, jpype
from xaireport.models.foreign.pmml_evaluator import _java

class SlowEnd:
    def __del__(self, sleep=time.sleep):
        sleep(0.3)

java, slow = _java(), SlowEnd()
for _ in range(3000):
    jpype.JObject(jpype.JProxy("java.lang.Runnable", dict={"run": print}), "java.lang.Runnable")
sys.setswitchinterval(5)
java.lang.System.gc()
"""


def test_a_process_that_started_java_ends_with_its_own_status():
    ended = subprocess.run([sys.executable, "-c", ENDING_WHILE_JAVA_FREES_OBJECTS], capture_output=True, text=True)
    assert (ended.returncode, ended.stderr) == (0, "")
