"""The steps that explain single predictions."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from xaireport import budgets
from xaireport.analysis.attribution import refit_shapley
from xaireport.analysis.attribution.cases import case_of, representative_rows, with_shuffled, with_typical
from xaireport.analysis.attribution.lime import lime
from xaireport.analysis.attribution.population import population_of
from xaireport.analysis.attribution.shap import Contributions, budget, shap_values
from xaireport.analysis.attribution.shap_interactions import interaction_strengths
from xaireport.analysis.attribution.shap_summary import mean_absolute, summarise
from xaireport.analysis.attribution.subset_game import NotFinite
from xaireport.analysis.feature_effects.effects import ceteris_paribus, units_of
from xaireport.analysis.feature_effects.grids import default_grid
from xaireport.arrays import FloatArray, Scale
from xaireport.data.sample import Sample
from xaireport.engines.base import Engine
from xaireport.errors import NotRun
from xaireport.evidence.base import MIN_CELL_ROWS, Result
from xaireport.evidence.cases import LABELS, Case, CaseOrigin
from xaireport.evidence.importance import by_importance
from xaireport.evidence.shap import ShapMethod, ShapSummary
from xaireport.pipeline.named_cases import named_rows
from xaireport.pipeline.steps.geography import groupings_of_effects
from xaireport.pipeline.study import Study


def _method(study: Study, engine: Engine) -> ShapMethod:
    return study.spec.analysis.shap_method if engine.name == study.subject else "interventional"


def _summary_method(study: Study, engine: Engine) -> ShapMethod:
    """Where only its library can explain many rows of a model, it does so, unless the settings choose."""
    chosen = study.spec.analysis.model_fields_set & {"shap_method", "background_rows"}
    return (
        "tree_path"
        if engine.shap_by_library and engine.method == "plain" and not chosen
        else _method(study, engine)
    )


def _background(study: Study, engine: Engine) -> Sample:
    affordable = budget(engine, study.background, _method(study, engine)).background_rows
    return study.draw(study.background, study.spec.analysis.background_rows, affordable, "shap", "background")


def _contributions(
    study: Study, engine: Engine, X: FloatArray, method: ShapMethod, samples: int | None = None
) -> Contributions:
    """SHAP values on the link scale, or on the response scale if some prediction has no finite link value."""
    arguments = (engine, X, _background(study, engine), study.rng("shap", "subsets"), method)
    try:
        return shap_values(*arguments, "link", samples)
    except NotFinite:
        return shap_values(*arguments, "response", samples)


class _Chosen(NamedTuple):
    """A case to explain. The features in `withheld` hold the typical value, and not the row's own."""

    origin: CaseOrigin
    row: FloatArray
    withheld: tuple[str, ...]


def _cases(study: Study) -> dict[str, _Chosen]:
    """The cases to explain, by label: a low, a typical and a high prediction, then those named in the settings.

    Protected features are set to their typical value before the rows are chosen, since the choice could otherwise
    reveal them.
    """
    scored, protected = study.tested(), study.protected_features
    if protected:
        X = with_typical(study.test.X, protected, study.background)
        scored = study.scored(study.subject, replace(study.test, X=X))
    found = representative_rows(scored)
    return {LABELS[origin]: _Chosen(origin, row, protected) for origin, row in found.items()} | _named(study)


def _named(study: Study) -> dict[str, _Chosen]:
    cases = {}
    rows = named_rows(study.spec, study.data.whole)
    for case, (label, row) in zip(study.spec.analysis.cases, rows.items(), strict=True):
        withheld = () if case.id is None else study.protected_features
        cases[label] = _Chosen("named", with_typical(row, withheld, study.background), withheld)
    return cases


def shap_summary(study: Study, name: str) -> Iterator[Result]:
    """The model's mean |SHAP| by feature and, for the subject, the summary with its plot points."""
    settings, engine = study.spec.analysis, study.engine(name)
    method = _summary_method(study, engine)
    size = budget(engine, study.background, method)
    sample = study.draw(study.background, settings.shap_rows, size.rows, "shap", "rows")
    contributions = _contributions(study, engine, sample.X, method, size.samples)
    if name == study.subject:
        shown = by_importance(study.evidence, sample.schema.names)[: settings.top_features]
        known = study.data.train or study.test
        groups = [each.without_thin_levels(known) for each in groupings_of_effects(study)]
        summary = summarise(name, sample, contributions, study.rng("shap", "points"), shown, groupings=groups)
        if study.protected_features:
            # A point's height and colour can tell its row's protected value, so the points get other rows' values.
            rng = study.rng("shap", "protected")
            rows = with_shuffled(sample.at_most(budgets.DISGUISED_ROWS, rng), study.protected_features, sample, rng)
            shuffled = _contributions(study, engine, rows.X, method, size.samples)
            drawn = summarise(name, rows, shuffled, rng, summary.features, groupings=groups)
            summary = summary.model_copy(update={"points": tuple(map(drawn.points_of, summary.features))})
        yield summary
    yield mean_absolute(name, sample, contributions)


def shap_interactions(study: Study) -> Iterator[Result]:
    engine, settings = study.engine(), study.spec.analysis
    if len(engine.schema) < 2:
        raise NotRun("It needs two features or more.")
    summary = study.evidence.find(ShapSummary, model=study.subject)
    scale: Scale = summary.basis.scale if summary else "link"
    ranking = partial(by_importance, study.evidence, engine.schema.names)
    sample = study.background.at_most(
        engine.affordable_rows("shap_interactions"), study.rng("shap", "interactions")
    )
    background = None if settings.shap_method == "tree_path" else _background(study, engine)
    yield interaction_strengths(engine, sample, background, ranking, scale, budgets.SHAP_INTERACTION_FEATURES)


def single_cases(study: Study) -> Iterator[Result]:
    engine, cases = study.engine(), _cases(study)
    X = np.array([case.row for case in cases.values()])
    contributions, population = (
        _contributions(study, engine, X, _method(study, engine)),
        population_of(study.background),
    )
    for position, (label, (origin, _, withheld)) in enumerate(cases.items()):
        yield case_of(engine, X, contributions, position, population, label, origin).withholding(withheld)


def lime_of_cases(study: Study) -> Iterator[Result]:
    engine, population = study.engine(), population_of(study.background)
    for label, (_, row, withheld) in _cases(study).items():
        case = study.evidence.find(Case, model=study.subject, case=label)
        scale = case.basis.scale if case else "link"
        yield lime(engine, row, population, study.rng("lime", label), label, scale).withholding(withheld)


def curves_of_cases(study: Study) -> Iterator[Result]:
    if cases := _named(study):
        engine = study.engine()
        names = by_importance(study.evidence, engine.schema.names)[: study.spec.analysis.top_features]
        grids = [default_grid(study.background, name, min_rows=MIN_CELL_ROWS) for name in names]
        for label, (_, row, withheld) in cases.items():
            if shown := [grid for grid in grids if grid.feature not in withheld]:
                yield ceteris_paribus(engine, row, shown, units_of(engine, "response", study.outcome), label)


def by_refitting(study: Study) -> Iterator[Result]:
    if not study.spec.analysis.shap_by_refitting:
        return
    free = (each for each in study.entries.values() if not (each.spec.formula or each.spec.features))
    entry = next((each for each in free if each.origin == "built-in"), None)
    if entry is None or entry.fit is None:
        raise NotRun("It needs a built-in model that has no formula and no list of features of its own.")
    cases = _cases(study)
    chosen = [label for label, case in cases.items() if case.origin == "named"] or list(cases)[-1:]
    train, test = (
        each.at_most(budgets.REFIT_SHAPLEY_ROWS, study.rng("shap", "refit")) for each in (study.train, study.test)
    )
    rows = {label: cases[label].row for label in chosen[: budgets.REFIT_SHAPLEY_CASES]}
    yield from refit_shapley.shapley_by_refitting(entry.name, entry.fit, train, test, rows)
