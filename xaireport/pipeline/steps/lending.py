"""The steps for a lender's model: its variables in their bins, and the decisions at a cut-off."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from xaireport import budgets
from xaireport.analysis.attribution import shap
from xaireport.analysis.lending.cutoffs import APPROVAL_RATES, strategy, swap_sets
from xaireport.analysis.lending.variables import REVERSAL_COLUMNS, Binned, Variable, variance_inflation
from xaireport.analysis.samples.characteristics import Mix, characteristic_analysis
from xaireport.analysis.uncertainty.cells import CellSummer
from xaireport.arrays import BoolArray
from xaireport.data.sample import Sample
from xaireport.errors import NotRun, TooLittleData
from xaireport.evidence.base import MIN_CELL_ROWS, Result
from xaireport.evidence.decisions import Cutoffs, Reasons
from xaireport.evidence.scorecard import InformationValues, PointsTable, Reversals
from xaireport.models.linear.reasons import Shortfalls
from xaireport.models.linear.scorecard import Scorecard
from xaireport.pipeline.lending import chosen_limit, is_lending, risks_of
from xaireport.pipeline.study import Study

_ILLUSTRATED_APPROVALS = 0.8
"""Without a cut-off, swap sets and reasons are shown where this share is approved."""


def variables(study: Study) -> Iterator[Result]:
    card, name = study.scorecard, study.subject
    samples = [sample for sample in study.data.samples if len(sample) >= MIN_CELL_ROWS]
    if card:
        found = [Variable.of_term(term, study.test) for term in card.terms]
    else:
        found = [Variable.of_feature(feature, samples[0]) for feature in study.subject_features]
    safer, pairs = card.scaling.safer if card else 0, dict.fromkeys((each.name for each in samples), 0)
    tables, mixes, first = [], [], {}
    reversals: list[tuple[object, ...]] = []
    for sample in samples:
        summer = CellSummer(study.scored(name, sample))
        for variable in found:
            binned = Binned.of(variable, sample, summer, study.ledger)
            tables.append(binned.table)
            if variable.points is None:
                continue
            pairs[sample.name] += len(binned.neighbours(safer))
            reversals += binned.reversals(safer)
            if sample is samples[0]:
                first[variable.name] = binned.shares, binned.agreement(safer)
            else:
                before = first[variable.name][0]
                mixes.append(
                    Mix(sample.name, variable.name, variable.labels, variable.points, before, binned.shares)
                )
    yield InformationValues(model=name, own_bins=card is not None, table=pd.concat(tables))
    if card:
        yield _points_table(study, card, samples[0], [agreement for _, agreement in first.values()])
        yield Reversals(model=name, table=pd.DataFrame(reversals, columns=REVERSAL_COLUMNS), pairs=pairs)
    if mixes:
        yield characteristic_analysis(name, samples[0].name, safer, mixes)


def _points_table(study: Study, card: Scorecard, sample: Sample, agreements: list[float]) -> PointsTable:
    rows = sample.at_most(budgets.INFLATION_ROWS, study.rng("variance inflation"))
    points = [term.values(rows.schema, rows.X, term.points) for term in card.terms]
    by_bin = [(term.name, each.label, each.points) for term in card.terms for each in term.attributes]
    by_variable = {
        "feature": card.features,
        "lowest": [term.points.min() for term in card.terms],
        "highest": [term.points.max() for term in card.terms],
        "spread": list(map(rows.spread, points)),
        "vif": variance_inflation(points, rows.weight),
        "agreement": agreements,
    }
    return PointsTable(
        model=study.subject,
        base_points=card.base_points,
        safer=card.scaling.safer,
        table=pd.DataFrame(by_bin, columns=["feature", "bin", "points"]),
        variables=pd.DataFrame(by_variable),
        rows=len(rows),
    )


def cutoffs(study: Study) -> Iterator[Result]:
    entry, chosen, tables = study.entries[study.subject], chosen_limit(study), []
    samples = [sample for sample in (study.test, *study.further) if len(sample) >= MIN_CELL_ROWS]
    tested = risks_of(study, study.subject, study.test)
    own_rate = np.inf if chosen is None else study.test.mean(tested.approved(chosen).astype(np.float64))
    limits = tested.limits([rate for rate in APPROVAL_RATES if abs(rate - own_rate) > 0.025])
    for sample in samples:
        risks = tested if sample is study.test else risks_of(study, study.subject, sample)
        tables.append(strategy(risks, limits, chosen, study.ledger))
    if not (tables and len(tables[0])):
        raise TooLittleData("No cut-off leaves enough test rows on both of its sides.")
    table = pd.concat(tables)
    limit, scaling = table.pop("limit").to_numpy(), entry.scaling if entry.has_points else None
    probability, score = limit, scaling.points(limit) if scaling and not tested.in_points else np.nan
    if scaling and tested.in_points:
        score = -scaling.safer * limit
        probability = np.full(len(limit), np.nan) if scaling.assumed else scaling.probability(score)
    table.insert(1, "cutoff", probability)
    table.insert(2, "score", score)
    yield Cutoffs(model=study.subject, table=table, weight={each.name: each.total_weight for each in samples})


def _approved(study: Study) -> BoolArray:
    """The test rows that the lender's cut-off approves, or else the illustrative one."""
    risks, limit = risks_of(study, study.subject, study.test), chosen_limit(study)
    if limit is None and not len(limits := risks.limits([_ILLUSTRATED_APPROVALS])):
        raise NotRun("The model gives every test row the same score.")
    return risks.approved(limits[0] if limit is None else limit)


def has_swaps(study: Study) -> bool:
    return bool(study.incumbent) and is_lending(study)


def swaps(study: Study) -> Iterator[Result]:
    incumbent = risks_of(study, str(study.incumbent), study.test)
    yield swap_sets(study.tested(), _approved(study), incumbent, chosen_limit(study) is not None, study.ledger)


def has_reasons(study: Study) -> bool:
    asked = any("reasons" in key for key in study.spec.decisions.model_fields_set)
    return is_lending(study) and (asked or study.scorecard is not None)


def reasons(study: Study) -> Iterator[Result]:
    settings, card, approved = study.spec.decisions, study.scorecard, _approved(study)
    rng, declined = study.rng("reasons"), study.test.take(~approved)
    if len(declined) < MIN_CELL_ROWS:
        raise TooLittleData(f"Fewer than {MIN_CELL_ROWS} test rows are declined.")
    if card:
        rows = declined.at_most(budgets.REASON_ROWS, rng)
        average_of = study.background if settings.reasons_against == "average" else None
        found = card.shortfalls(rows.schema, rows.X, settings.reasons, average_of)
    else:
        engine = study.engine()
        budget = shap.budget(engine, declined)
        rows, background = declined.at_most(budget.rows, rng), study.background.at_most(budget.background_rows, rng)
        values = shap.shap_values(engine, rows.X, background, rng, samples=budget.samples).values
        named = zip(rows.schema.names, values.T, strict=True)
        found = Shortfalls.of((settings.reasons.get(name, name), name, each) for name, each in named)
    ranked = found.ranked(settings.most_reasons)
    first, listed = (
        [rows.shown_share((part == each).any(axis=1)) for each in range(-1, len(found.reasons))]
        for part in (ranked[:, :1], ranked)
    )
    table = pd.DataFrame({"reason": found.reasons, "feature": [":".join(each) for each in found.features]})
    table = table.assign(worded=table.reason != table.feature, first_share=first[1:], listed_share=listed[1:])
    yield Reasons(
        model=study.subject,
        against=settings.reasons_against if card else "shap",
        most=settings.most_reasons,
        chosen=chosen_limit(study) is not None,
        declined=declined.total_weight / study.test.total_weight,
        rows=len(rows),
        without_reason=first[0],
        table=table[table.listed_share > 0].sort_values(
            ["first_share", "listed_share"], ascending=False, kind="stable"
        ),
    )
