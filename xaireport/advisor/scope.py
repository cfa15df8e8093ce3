"""Which rows and features the search may use."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, zip_longest

import numpy as np
import pandas as pd

from xaireport import budgets
from xaireport.advisor.likelihood import Likelihood
from xaireport.advisor.resampling import Resampling
from xaireport.advisor.zones import coordinates_of
from xaireport.arrays import FloatArray
from xaireport.data.features import level_codes
from xaireport.data.sample import Sample
from xaireport.errors import NotRun, TooLittleData
from xaireport.models.linear.glm import Glm
from xaireport.randomness import lottery
from xaireport.spec.audit import Spec

_LEAST_GROUPS = 100
_LEAST_EVENTS = 30
_RANKING_BINS = 12


@dataclass(frozen=True)
class Scope:
    """`features` may enter new terms, and `closed` names those that the settings bar.

    `signs` is 1 for a feature that is declared increasing, and -1 for a decreasing. `coordinates` enter as zones
    only. `banded` maps each column of bands or groups that the starting GLM reads to its source.
    """

    features: tuple[int, ...]
    closed: tuple[str, ...]
    signs: Mapping[int, int]
    coordinates: tuple[int, ...]
    banded: Mapping[int, int]

    @classmethod
    def of(cls, train: Sample, start: Glm, spec: Spec) -> "Scope":
        """Levels with a declared direction stay as they are, and so do the bands of a feature that has one."""
        schema, barred = train.schema, {*spec.data.protected, *spec.advisor.exclude}
        closed = tuple(name for name in schema.names if {name, schema.source_of(name)} & barred)
        ways = {name: rules.monotone for name, rules in spec.data.columns.items() if rules.monotone}
        bands = [name for name in schema.sources if name in start.features]
        features = [
            j
            for j, feature in enumerate(schema)
            if feature.name not in closed
            and not (feature.categorical and feature.name in ways)
            and (
                feature.name not in schema.sources
                or (feature.name in bands and schema.sources[feature.name] not in ways)
            )
            and not np.array_equal(train.X[1:, j], train.X[:-1, j], equal_nan=True)
        ]
        if not features:
            raise NotRun("Every feature is protected, excluded or constant, so there is nothing to suggest.")
        signs = {j: 1 if way == "increasing" else -1 for j in features if (way := ways.get(schema[j].name))}
        banded = {schema.index(name): schema.index(schema.sources[name]) for name in bands}
        pair = tuple(map(schema.index, coordinates_of(train, spec.data)))
        pair = pair if set(pair) <= set(features) - {*signs, *banded.values()} else ()
        return cls(tuple(j for j in features if j not in pair), closed, signs, pair, banded)


def rows_to_search(
    train: Sample, start: Glm, eta: FloatArray, folds: int, seed: int
) -> tuple[Likelihood, Resampling]:
    """The rows under the starting GLM, whose link-scale predictions are `eta`, in the order of their folds.

    Of a large sample with few events, all rows with an event are kept, and others are drawn, the more often the
    more they inform, and weighted up. Of a very large one only some groups take part.
    """
    if (
        train.group_count < _LEAST_GROUPS
        or train.family.event_count(train.y) < _LEAST_EVENTS
        or not np.ptp(train.y)
    ):
        raise TooLittleData(
            f"Judging terms needs about {_LEAST_GROUPS} independent training rows or groups, "
            f"and {_LEAST_EVENTS} events."
        )
    chance, events = np.ones(len(train)), train.y != 0
    wanted = max(budgets.ADVISOR_QUIET_ROWS, budgets.ADVISOR_QUIET_ROWS_PER_EVENT * int(events.sum()))
    if wanted < np.count_nonzero(~events):
        information = Likelihood(train, start.link, eta).derivatives(np.zeros(len(train)))[1]
        share = (1 + information / information.mean()) / 2 * wanted / len(train)
        chance = np.where(events, 1, np.minimum(1, share))
    used = min(1.0, min(budgets.ADVISOR_ROWS, budgets.ADVISOR_CELLS / len(train.schema)) / chance.sum())
    draw = lottery(train.group, seed, "advisor", "validation") / used
    kept = np.flatnonzero((draw < 1) & (lottery(train.group, seed, "advisor", "thinning") < chance))
    kept = kept[np.argsort(draw[kept], kind="stable")]
    rows = replace(train, extra=pd.DataFrame()).take(kept)
    # Stored by column, as terms read few features at a time.
    rows = replace(rows, X=np.asfortranarray(rows.X), weight=rows.weight / chance[kept])
    return Likelihood(rows, start.link, eta[kept]), Resampling(draw[kept], folds, seed)


def leading_features(
    features: Sequence[int], glm: Glm, rows: Sample, derivatives: tuple[FloatArray, FloatArray]
) -> tuple[list[int], list[int]]:
    """The features to search, and those of them that were chosen without a look at the residuals.

    Among many, they are by turns the GLM's strongest, as these often interact, and those along which it errs most.
    """
    if len(features) <= budgets.ADVISOR_FEATURES:
        return list(features), list(features)
    spreads, X = dict.fromkeys(features, 0.0), rows.X[: budgets.ADVISOR_RANKING_ROWS]
    for term, coefficients in zip(glm.terms, glm.coefficients, strict=True):
        for j in spreads.keys() & term.columns(rows.schema):
            spreads[j] += float(np.var(term.values(rows.schema, X, coefficients)))
    strongest = sorted(features, key=lambda j: -spreads[j])
    errors = {j: _misfit(rows, j, *derivatives) for j in features}
    pairs = zip_longest(sorted(features, key=lambda j: -errors[j]), strongest)
    chosen = list(dict.fromkeys(chain.from_iterable(pairs)))[: budgets.ADVISOR_FEATURES]
    return chosen, strongest[: budgets.ADVISOR_FEATURES // 2]


def _misfit(rows: Sample, j: int, score: FloatArray, information: FloatArray) -> float:
    """How far the residuals differ between the feature's bins, in standard deviations of a chi-square."""
    x, score, information = (each[: budgets.ADVISOR_MISFIT_ROWS] for each in (rows.X[:, j], score, information))
    if rows.schema[j].categorical:
        bins = level_codes(x) + 1
    else:
        some = np.sort(x[: budgets.ADVISOR_RANKING_ROWS])
        bins = np.searchsorted(np.unique(some[:: -(-len(some) // _RANKING_BINS)]), x)
    total, size = np.bincount(bins, score), np.bincount(bins, information)
    chi_square = np.sum(total[size > 0] ** 2 / size[size > 0]) * information.sum() / max(score @ score, 1e-300)
    return float((chi_square - np.count_nonzero(size)) / np.sqrt(2 * np.count_nonzero(size)))
