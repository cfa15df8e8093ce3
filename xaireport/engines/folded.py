"""The engines of Pipelines and other models whose trees or terms read columns derived from the features."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

import numpy as np

from xaireport.arrays import FloatArray, IntArray
from xaireport.data.distinct import distinct_rows
from xaireport.data.features import Feature, level_codes
from xaireport.data.sample import Sample
from xaireport.engines.base import Columns, Engine
from xaireport.engines.combinations import combination_engine
from xaireport.engines.derived import Deriver
from xaireport.engines.folded_models import DerivedSchema, DerivedTerms, DerivedTrees, on_places
from xaireport.engines.sourced import WidenedEngine
from xaireport.engines.terms import MOST_FEATURES_IN_A_TERM, TermEngine
from xaireport.errors import InputError, NotRun
from xaireport.models.folding.structure import Folded, NotFoldable, OwnShap, Terms, split_counts
from xaireport.models.trees.structure import Ensemble

_MOST_MERGED_CELLS = 4_000_000
"""Splits times levels, up to which a feature's derived columns are replaced by its levels."""
_MOST_COLUMNS = 16
"""More derived columns than these are replaced in any case, as every row would have to hold them."""


def folded_engine(folded: Folded, plain: Engine, anchor: FloatArray) -> Engine:
    """`anchor` is any row that the model takes."""
    deriver = Deriver(folded, plain, anchor)
    if isinstance(folded.parts, OwnShap):
        return combination_engine(folded.parts, folded.owners, plain, deriver)
    return FoldedEngine(folded, plain, deriver)


class FoldedEngine(WidenedEngine):
    """Hands the tree or term engine the derived columns, which move together with their feature.

    A feature's first derived column stands in the feature's own place, and any others follow after all features.
    """

    def __init__(self, folded: Folded, plain: Engine, deriver: Deriver) -> None:
        self.deriver, self._has_gains = deriver, folded.has_gains
        parts, schema, link = folded.parts, plain.schema, plain.model.link
        self._lacks_covers = isinstance(parts, Ensemble) and any(np.isnan(each.cover[0]) for each in parts.trees)
        tables = _merged_levels(parts, plain, deriver) if isinstance(parts, Ensemble) else {}
        # Levels that the trees cannot tell apart form one class.
        self._classes: dict[int, IntArray] = {}
        levels: dict[int, FloatArray] = {}
        for j, table in tables.items():
            levels[j], self._classes[j] = distinct_rows(table, range(table.shape[1]))
        owner, place = list(range(len(schema))), np.zeros(len(folded.owners), dtype=np.int64)
        for j, own in deriver.owned.items():
            place[own] = j
            if j not in levels:
                place[own[1:]] = len(owner) + np.arange(len(own) - 1)
                owner += [j] * (len(own) - 1)
        self._places = {j: place[own] for j, own in deriver.owned.items() if j not in levels}

        kind = "numeric" if isinstance(parts, Ensemble) else "categorical"
        features = tuple(Feature(str(position), kind) for position in range(len(owner)))  # type: ignore[arg-type]
        wide = DerivedSchema(features, tuple(schema.source_columns[owner].tolist()))
        if isinstance(parts, Ensemble):
            inner = _on_trees(parts, place, levels, plain, deriver, wide)
        else:
            assert isinstance(parts, Terms)
            if any(len(columns) > MOST_FEATURES_IN_A_TERM for columns, _ in parts.tables):
                raise NotFoldable(f"A term reads over {MOST_FEATURES_IN_A_TERM} features")
            inner = TermEngine(DerivedTerms(parts, place, wide, link), wide, plain.name)
        super().__init__(plain.model, schema, inner, list(range(len(schema))), np.array(owner))

    def split_statistics(self) -> tuple[FloatArray, IntArray]:
        if self.method == "tree" and not self._has_gains:
            raise NotRun("The model does not record the gains of its splits.")
        return super().split_statistics()

    def shap_tree_path(self, X: FloatArray) -> tuple[FloatArray, float]:
        self._require_covers()
        return super().shap_tree_path(X)

    def shap_interactions(self, X: FloatArray, background: Sample | None = None) -> tuple[FloatArray, float]:
        if background is None:
            self._require_covers()
        return super().shap_interactions(X, background)

    def _require_covers(self) -> None:
        if self._lacks_covers:
            raise NotRun("Tree-path SHAP needs the covers of the trees' nodes, which are not read from this file.")

    def _rows(self, X: FloatArray) -> FloatArray:
        return self._derived(dict(enumerate(X.T)), len(X))

    def _points(self, columns: Columns, points: FloatArray) -> FloatArray:
        rows = self._derived(dict(zip(columns, points.T, strict=True)), len(points))
        return rows[:, list(self._columns(columns))]

    def _derived(self, values: Mapping[int, FloatArray], count: int) -> FloatArray:
        rows = np.zeros((count, len(self._factor_of)))
        for j in self._classes.keys() & values.keys():
            if len(self._classes[j]) == len(self.schema[j].levels) and np.isnan(values[j]).any():
                self.deriver({j: np.array([np.nan])})  # The model raises its own refusal.
            rows[:, j] = self._classes[j][level_codes(values[j])]
        for j, derived in self.deriver({j: values[j] for j in self._places if j in values}).items():
            rows[:, self._places[j]] = derived
        return rows


def _merged_levels(ensemble: Ensemble, plain: Engine, deriver: Deriver) -> dict[int, FloatArray]:
    """Levels by derived columns, for features with several of both. A last row is for a gap, if one is taken."""
    splits = split_counts(ensemble)
    codes = {
        j: np.arange(1.0 * len(plain.schema[j].levels))
        for j, own in deriver.owned.items()
        if len(own) > 1
        and (count := len(plain.schema[j].levels))
        and (len(own) > _MOST_COLUMNS or splits[own].sum() * count <= _MOST_MERGED_CELLS)
    }
    with suppress(InputError):
        return deriver({j: np.append(each, np.nan) for j, each in codes.items()})
    tables: dict[int, FloatArray] = {}
    for j, each in codes.items():
        with suppress(InputError):
            tables |= deriver({j: each})
            tables |= deriver({j: np.append(each, np.nan)})
    return tables


def _on_trees(
    ensemble: Ensemble,
    place: IntArray,
    levels: Mapping[int, FloatArray],
    plain: Engine,
    deriver: Deriver,
    wide: DerivedSchema,
) -> Engine:
    from xaireport.engines.trees.engine import tree_engine

    merged: dict[int, FloatArray] = {}
    for j, table in levels.items():
        merged |= dict(zip(deriver.owned[j], table.T, strict=True))
    trees = tuple(on_places(tree, place, merged) for tree in ensemble.trees)
    engine = tree_engine(DerivedTrees(replace(ensemble, trees=trees), wide, plain.model.link), wide, plain.name)
    assert engine is not None
    return engine
