"""A factor with many levels: its effect and its outcomes, by groups of levels or by a coarser column."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import ndtr

from xaireport.analysis.feature_effects.grids import grid_at
from xaireport.analysis.privacy.ledger import Ledger, pooled_labels
from xaireport.analysis.uncertainty.buckets import sum_by
from xaireport.analysis.uncertainty.cells import CellSummer, cell_statistics, quotient
from xaireport.arrays import BoolArray, FloatArray, IntArray
from xaireport.data.binning import quantile_positions
from xaireport.data.credibility import credibility
from xaireport.data.features import level_codes
from xaireport.data.level_groups import LevelGrouping
from xaireport.data.sample import Sample, Scored
from xaireport.engines.base import Columns, Engine
from xaireport.evidence.effects import Curves, Effect, Units
from xaireport.evidence.geography import Unexplained
from xaireport.evidence.wording import MISSING

_LEVELS_PER_GROUP = 60
_GROUP_ROWS = 500
_FEWEST_LEVELS = 20
_EXAMPLES = 3
_HYBRIDS = 1_000_000
_BACKGROUND_ROWS = (10, 200)


def centred_effect(
    engine: Engine,
    sample: Sample,
    columns: Columns,
    points: FloatArray,
    weight: FloatArray,
    rng: np.random.Generator,
) -> FloatArray:
    """Link-scale partial dependence at many points, less its mean by their `weight`. More points get fewer rows."""
    background = sample.at_most(int(np.clip(_HYBRIDS // len(points), *_BACKGROUND_ROWS)), rng)
    values = engine.partial_dependence(background, columns, points)
    return values - np.average(values, weights=weight) if np.isfinite(values).all() else values * np.nan


def dependence_by_group(
    engine: Engine, rows: Sample, grouping: LevelGrouping, units: Units, rng: np.random.Generator
) -> Effect:
    """Each group's mean of its levels' partial dependence, by their weight."""
    points, shares = _points(grouping)
    groups = grouping.encoded(rows.column(grouping.name))
    weights = rows.shown_weights(grouping.feature.totals(groups, rows.weight), grouping.feature.totals(groups))
    few, column = rows.at_most(_GROUP_ROWS, rng), rows.schema.index(grouping.name)
    values = engine.partial_dependence(few, (column,), points, units.scale) @ shares
    if len(few) < len(rows):
        # One level is followed on all rows, so that the curve stands as high as those of the other features.
        at = np.array(
            [engine.partial_dependence(each, (column,), points[:1], units.scale)[0] for each in (few, rows)]
        )
        values = values * at[1] / at[0] if engine.model.link.multiplies and at[0] else values
        values = values + at[1] - at[0] if engine.model.link.adds else values
    grid = grid_at(grouping.feature, np.arange(len(values), dtype=np.float64))
    lines = {"values": [values.tolist()], "weights": [weights.tolist()]}
    return Effect(model=engine.name, sample=rows.name, kind="pd", units=units, grid=grid, rows=len(few), **lines)


def ice_by_group(engine: Engine, rows: Sample, grouping: LevelGrouping, units: Units) -> Curves:
    """Each row's mean prediction over the levels of each group."""
    points, shares = _points(grouping)
    lines = engine.on_scale(engine.ice(rows.X, (rows.schema.index(grouping.name),), points), units.scale) @ shares
    return Curves(
        model=engine.name,
        sample=rows.name,
        units=units,
        grid=grid_at(grouping.feature, np.arange(lines.shape[1], dtype=np.float64)),
        lines=pd.DataFrame(lines).rename(columns=str),
        weights=rows.shown_weights(rows.weight, np.ones(len(rows))).tolist(),
        row_of=range(len(rows)),
    )


def _points(grouping: LevelGrouping) -> tuple[FloatArray, FloatArray]:
    """Levels to evaluate, and each one's share of each group. A large group is sampled evenly by weight."""
    weight, chosen = grouping.found.weight.copy(), []
    for group in range(grouping.group_of.max() + 1):
        members = np.flatnonzero((grouping.group_of == group) & (weight > 0))
        if len(members) > _LEVELS_PER_GROUP:
            members = members[np.argsort(grouping.found.effect[members], kind="stable")]
            drawn = quantile_positions(weight[members], (np.arange(_LEVELS_PER_GROUP) + 0.5) / _LEVELS_PER_GROUP)
            members, counts = np.unique(members[drawn], return_counts=True)
            weight[members] = counts
        chosen.append(members)
    levels = np.concatenate(chosen)
    shares = (grouping.group_of[levels, None] == np.arange(len(chosen))) * weight[levels, None]
    return levels[:, None].astype(np.float64), shares / shares.sum(axis=0)


def cells_of_levels(
    test: Scored,
    name: str,
    cell_of: IntArray,
    labels: Sequence[str],
    weight: FloatArray,
    effect: FloatArray,
    listed: BoolArray,
    ledger: Ledger,
    ordered: bool,
) -> tuple[pd.DataFrame, bool]:
    """`LevelGroups.cells`, and whether ratios mean anything.

    `cell_of`, `weight`, `effect` and `listed` are by level. Only levels that are `listed` are named as examples.
    """
    levels, labels = np.array(test.sample.schema[name].levels, dtype=object), [*labels, MISSING]
    sums = CellSummer(test)(np.append(cell_of, len(labels) - 1)[level_codes(test.sample.column(name))], len(labels))
    into = ledger.pool(sums, ordered)
    cells, shown = cell_statistics(sums.merged(into)), np.where(sums.rows[cell_of] > 0, into[cell_of], -1)
    heaviest = np.argsort(-weight, kind="stable")
    members = [heaviest[shown[heaviest] == cell] for cell in range(len(cells))]
    totals = np.array([(weight[each] @ effect[each], weight[each].sum()) for each in members])
    described = {
        "label": pooled_labels(labels, sums.rows, into, ordered),
        "levels": list(map(len, members)),
        "examples": [", ".join(levels[each[listed[each]][:_EXAMPLES]]) for each in members],
    }
    return pd.DataFrame({**described, **cells, "effect": quotient(*totals.T)}), sums.relative


def unexplained(test: Scored, grouping: LevelGrouping, seed: int) -> Unexplained:
    """What the predictions leave of the differences between levels. Each level is one observation in both tests.

    Chance makes a level's residuals in two halves of the rows unrelated, so their products centre on 0.
    """
    sample, family, levels = test.sample, test.sample.family, len(grouping.group_of)
    codes = level_codes(sample.column(grouping.name))
    mean = family.link.inverse(family.link_values(test.predicted))
    factor, information = family.newton_weights(family.link, mean, sample.weight)
    score, half = factor * (sample.y - mean), sample.folds(2, seed, "levels")
    sums = []
    for rows in (np.flatnonzero((half == each) & (codes >= 0)) for each in (0, 1)):
        level = score[rows].sum() / (information[rows].sum() or 1)
        sums.append(sum_by(codes[rows], score[rows] - level * information[rows], levels))
    place = grouping.group_of - grouping.group_of.max() / 2
    agreement, trend = _z_score(sums[0] * sums[1]), _z_score(place * (sums[0] + sums[1]))
    return Unexplained(
        link=family.link.name,
        spread=credibility(replace(test, predicted=mean), codes, levels).between ** 0.5,
        p_value=None if agreement is None else float(ndtr(-agreement)),
        rises=bool(trend and trend > 0),
        trend_p_value=None if trend is None else float(2 * ndtr(-abs(trend))),
    )


def _z_score(terms: FloatArray) -> float | None:
    """The sum of independent terms that centre on 0, in its standard errors; None if they are too few."""
    return float(terms.sum() / np.linalg.norm(terms)) if np.count_nonzero(terms) >= _FEWEST_LEVELS else None
