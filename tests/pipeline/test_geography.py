"""Factors with many levels, and maps."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from tests.samples import sample_of
from tests.studies import render_sections, steps_named, study_of
from xaireport.analysis.feature_effects.many_levels import unexplained
from xaireport.data.level_groups import LevelGrouping
from xaireport.data.proposal import propose_roles
from xaireport.data.sample import Scored
from xaireport.data.source import frame_source
from xaireport.errors import InputError
from xaireport.evidence.geography import AreaMap, EffectMap, LevelGroups
from xaireport.evidence.shap import ShapSummary
from xaireport.figures import geography
from xaireport.pipeline.run import run_steps
from xaireport.sentences import brief
from xaireport.spec.data import DataSpec

SETTINGS = {
    "target": "claims",
    "exposure": "exposure",
    "features": ["age", "commune"],
    "columns": {"province": {"from": "commune"}},
    "coordinates": {"longitude": "long", "latitude": "lat"},
    "split": {"column": "split"},
}
PLACES = np.random.default_rng(5).uniform([3, 50], [6, 51.5], (150, 2))
EFFECT = pd.Series(0.5 * (PLACES[:, 0] - 4.5), [f"c{index:03d}x" for index in range(150)])


def book(seed=0, rows=9000):
    rng = np.random.default_rng(seed)
    code, age, exposure = rng.integers(0, 150, rows), rng.integers(18, 80, rows), rng.uniform(0.2, 1, rows)
    frame = pd.DataFrame({"commune": EFFECT.index[code], "age": age, "exposure": exposure})
    frame[["long", "lat"]] = PLACES[code]
    frame["province"] = np.where(frame.long > 4.5, "east", "west")
    frame["split"] = np.where(np.arange(rows) % 3, "train", "test")
    return frame.assign(claims=rng.poisson(exposure * truth(frame)))


def truth(rows):
    return blind(rows) * np.exp(rows["commune"].map(EFFECT).astype(float).fillna(0))


def blind(rows):
    return np.exp(-0.3 - 0.01 * rows["age"])


def evidence_of(frame, model, *steps, **changes):
    study = study_of(frame, {"own": {"model": model, "per": "unit"}}, **SETTINGS | changes)
    return run_steps(study, steps_named(*steps or ["geography"])).evidence


@pytest.fixture(scope="module")
def audited():
    return evidence_of(book(), truth, "geography", "effects", "feature_calibration")


def test_groups_and_provinces_equal_a_direct_calculation(audited):
    frame, groups = book(), audited.find(LevelGroups, by=None)
    frame = frame.assign(
        group=frame.commune.map(groups.members.set_index("level").group), effect=frame.commune.map(EFFECT)
    )
    frame["effect"] = (frame.effect - np.average(frame.effect, weights=frame.exposure)) * frame.exposure
    for key, result in (("group", groups), ("province", audited.find(LevelGroups, by="province"))):
        test = frame.assign(expected=truth(frame) * frame.exposure).query("split == 'test'").groupby(key)
        assert_allclose(result.cells.actual_to_expected, test.claims.sum() / test.expected.sum())
        assert_allclose(result.cells.effect, frame.groupby(key).effect.sum() / frame.groupby(key).exposure.sum())
    assert groups.basis == "outcomes" and min(groups.unexplained.p_value, groups.unexplained.trend_p_value) > 0.025
    assert groups.cells.effect.iloc[-1] - groups.cells.effect.iloc[0] > 1


def test_effects_and_calibration_go_by_the_same_groups(audited):
    tables, train = audited.tables(), book().query("split == 'train'")
    group = train.commune.map(audited.find(LevelGroups, by=None).members.set_index("level").group)
    effects = tables["effects"].query("feature == 'commune'")
    labels = [f"group {each}" for each in range(1, 11)]
    assert (
        effects.label.unique().tolist()
        == tables["calibration"].query("feature == 'commune'").label.tolist()
        == labels
    )
    assert set(effects.query("kind == 'observed'")["sample"]) == {"test"}
    means = (np.exp(train.commune.map(EFFECT)) * train.exposure).groupby(group).sum() / train.exposure.groupby(
        group
    ).sum()
    ratios = effects.query("kind == 'pd'").value.to_numpy() / means
    assert np.ptp(ratios) < 1e-9
    assert ratios.iloc[0] == pytest.approx(np.average(blind(train), weights=train.exposure), rel=0.01)


def test_a_factor_that_is_read_through_a_coarser_column_shows_that_column_s_effects():
    models, features = {"tariff": {"fit": "glm", "formula": "province"}}, {"features": ["province"]}
    study = run_steps(study_of(book(), models, **SETTINGS | features), steps_named("effects"))
    curve = study.evidence.tables()["effects"].query("kind == 'pd'").set_index("label").value
    sums = book().query("split == 'train'").groupby("province")[["claims", "exposure"]].sum()
    assert curve.to_dict() == pytest.approx((sums.claims / sums.exposure).to_dict())


@pytest.mark.parametrize("split", [{"column": "split"}, {"holdout": "all"}])
def test_the_test_outcomes_have_no_part_in_groups_or_areas(split):
    frame = book()
    shuffled, held_out = frame.copy(), (frame.split == "test") | ("holdout" in split)
    shuffled.loc[held_out, "claims"] = frame.claims[held_out].to_numpy()[::-1]
    first, second = (evidence_of(each, truth, split=split) for each in (frame, shuffled))
    pd.testing.assert_frame_equal(*(each.find(LevelGroups).members for each in (first, second)))
    pd.testing.assert_frame_equal(*(each.find(AreaMap).squares for each in (first, second)))


def test_a_model_that_misses_the_geography_is_told_so():
    evidence = evidence_of(book(), blind)
    left, areas = evidence.find(LevelGroups).unexplained, evidence.find(AreaMap).table
    assert left.rises and left.trend_p_value < 0.001
    assert left.p_value < 0.001 and left.spread == pytest.approx(EFFECT.std(), rel=0.25)
    assert areas.longitude.corr(areas.actual_to_expected) > 0.8
    page = render_sections(evidence, "geography")
    assert "misses differences that go beyond chance" in page and "is off beyond chance" in page


def test_a_sound_model_is_rarely_told_that_it_misses_differences():
    frame, rng = book(rows=3000), np.random.default_rng(0)
    sample, mean = sample_of(frame, ["commune"], "claims", "exposure", "tweedie"), truth(frame).to_numpy()
    grouping, alarms = LevelGrouping.of("commune", Scored("", sample, mean), by_outcomes=False), 0
    for _ in range(200):
        cost = rng.poisson(mean * sample.weight) * rng.lognormal(-0.72, 1.2, len(mean))
        left = unexplained(Scored("", replace(sample, y=cost / sample.weight), mean), grouping, 0)
        alarms += min(left.p_value, left.trend_p_value) < 0.025
    assert 1 <= alarms <= 16


def test_the_maps_show_the_effect_and_add_up(audited):
    effects, areas, test = audited.find(EffectMap), audited.find(AreaMap), book().query("split == 'test'")
    assert effects.features == ("commune",)
    centre = np.average(effects.table.longitude, weights=effects.table.weight)
    assert_allclose(effects.table.effect, 0.5 * (effects.table.longitude - centre), atol=0.002)
    assert areas.table.observed @ areas.table.weight == pytest.approx(test.claims.sum())
    image = geography.effect_map(effects).axes[0].images[0].get_array()
    redness = (image[..., 0] - image[..., 2]).mean(axis=0)
    assert redness[: len(redness) // 3].mean() < 0 < redness[-len(redness) // 3 :].mean()


def test_no_address_is_stored_and_strays_are_left_off():
    frame = book(rows=1500)
    frame[["long", "lat"]] += np.random.default_rng(0).normal(0, 0.02, (len(frame), 2))
    frame.loc[:11, ["long", "lat"]], frame.loc[12:20, "lat"] = 0.0, np.nan
    evidence = evidence_of(frame, truth)
    squares, areas = evidence.find(EffectMap).table, evidence.find(AreaMap)
    assert squares.longitude.min() > 2.9 and squares.weight.min() > 10 * frame.exposure.min()
    assert areas.off_map == pytest.approx(1 - squares.weight.sum() / frame.exposure.sum())
    assert areas.table.rows.sum() == 500
    listed = frame.query("split == 'train'").commune.value_counts().loc[lambda rows: rows >= 10]
    assert set(evidence.find(LevelGroups).members.level) == set(listed.index)


def test_what_one_policyholder_s_rows_share_is_not_taken_for_the_place():
    frame = book(rows=800)
    frame[["long", "lat"]] += np.random.default_rng(0).normal(0, 0.02, (len(frame), 2))
    assert evidence_of(pd.concat([frame] * 3), truth, "maps").find(EffectMap).features == ("commune",)


def test_coordinates_must_be_degrees():
    with pytest.raises(InputError, match="coordinates in degrees"):
        evidence_of(book(rows=300).assign(lat=170_000.0), truth)


def test_init_proposes_bands_groups_and_coordinates_and_nothing_by_chance():
    frame, rng = book(rows=2000), np.random.default_rng(0)
    frame = frame.assign(
        value=rng.lognormal(size=2000), rare=np.arange(2000) == 7, fuel=rng.choice(["a", "b"], 2000)
    )
    frame = frame.assign(
        age_band=pd.cut(frame.age, [0, 30, 50, 99]).astype(str), dear=frame.value > 2, odd=frame.age % 2
    )
    data = propose_roles(frame_source(frame), DataSpec(target="claims", exposure="exposure"), None).data
    assert data.sources == {"age_band": "age", "dear": "value"} | dict.fromkeys(
        ["long", "lat", "province"], "commune"
    )
    assert data.coordinates.model_dump() == SETTINGS["coordinates"]


def test_shap_points_stand_in_the_groups_with_small_levels_apart():
    frame = book()
    frame = pd.concat([frame, *(frame.iloc[[1]].assign(commune=f"farm {each}") for each in range(150))])
    analysis = {"shap_rows": 2000, "background_rows": 10}
    points = evidence_of(frame, truth, "shap_values", analysis=analysis).find(ShapSummary).points_of("commune")
    assert points.levels == (*(f"group {each}" for each in range(1, 11)), "(small)")
    means = pd.Series(points.shap).groupby(list(points.x)).mean()
    assert means[9] - means[0] > 0.8 and points.partner is None


def test_page_one_names_no_numbered_group(audited):
    assert "differs between the levels of commune" in brief.what_drives(audited)


def test_a_level_with_few_training_rows_is_no_example_of_its_group():
    frame = book(rows=1800)
    rows = frame.query("split == 'train'").commune.value_counts()
    # The small levels are the heaviest.
    frame["exposure"] *= np.where(frame.commune.map(rows) < 10, 5, 1)
    for result in evidence_of(frame, truth).find_all(LevelGroups):
        named = [level for each in result.cells.examples if each for level in each.split(", ")]
        assert rows[named].min() >= 10
