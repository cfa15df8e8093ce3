"""A tariff as results: all its relativities, and each factor beside experience and the incumbent."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from xaireport.analysis.pricing.experience import Experience
from xaireport.analysis.pricing.factors import RatedModel, RatingFactor
from xaireport.analysis.pricing.grouping import Grouping, grouping
from xaireport.analysis.pricing.relativities import Listed, Listing, Precision, listing
from xaireport.arrays import FloatArray, IntArray
from xaireport.evidence.tariff import PARTS, Tariff, TariffFactor
from xaireport.models.linear.base import Inference

MOST_SHOWN = 30
"""The factors of a tariff that the document shows. relativities.csv has all."""


@dataclass(frozen=True, eq=False)
class TariffReader:
    """`inferences` holds each part's covariance, if any, and a phrase that says where it comes from."""

    name: str
    rated: RatedModel
    inferences: Sequence[tuple[Inference | None, str]]

    @cached_property
    def listing(self) -> Listing:
        return listing(self.rated)

    @cached_property
    def _precision(self) -> Precision:
        return Precision(self.rated, [inference for inference, _ in self.inferences])

    @property
    def _parts(self) -> tuple[str, ...]:
        return PARTS if len(self.rated.parts) == len(PARTS) else ()

    def tariff(self) -> Tariff:
        inverse, bases = self.rated.link.inverse, np.array(self.listing.bases)
        phrases = dict.fromkeys(words for _, words in self.inferences)
        named = (f"{part}: {words}" for part, (_, words) in zip(self._parts, self.inferences, strict=False))
        columns = ["factor", "level", "from", "to", "relativity", "lower", "upper", "weight"]
        tables = [self._levels(each) for each in self.listing.factors] or [pd.DataFrame(columns=columns)]
        return Tariff(
            model=self.name,
            link=self.rated.link.name,
            base_rate=float(inverse(bases.sum(keepdims=True))[0]),
            part_rates=tuple(inverse(bases).tolist()) if self._parts and self.listing.factors else (),
            errors="; ".join(named if self._parts and len(phrases) > 1 else phrases),
            levels=pd.concat(tables, ignore_index=True),
        )

    def _levels(self, rows: Listed) -> pd.DataFrame:
        axis, at = rows.axes[0], rows.cells[:, 0]
        ends = {"from": axis.low[at], "to": axis.high[at]}
        has_ends = len(rows.axes) == 1 and self.rated.schema[rows.factor.features[0]].kind == "numeric"
        ends = {name: np.where(np.isfinite(each) & has_ends, each, np.nan) for name, each in ends.items()}
        named = {"factor": rows.factor.name, "level": rows.labels}
        return pd.DataFrame(
            {**named, **ends, **self._estimates(rows), "weight": self._weights(rows.weights, rows.of_row)}
        )

    def _weights(self, weights: FloatArray, of_row: IntArray) -> FloatArray:
        """The weights of cells as they may be stored, given each book row's cell."""
        return self.rated.book.sample.shown_weights(weights, np.bincount(of_row, minlength=len(weights)))

    def _estimates(self, rows: Listed, means: sparse.csr_array | None = None) -> dict[str, FloatArray]:
        """The columns of the relativities and their intervals, and of those of each part."""
        columns, wanted = dict[str, FloatArray](), [(("relativity", "lower", "upper"), rows.factor)]
        wanted += [((p, f"{p}_lower", f"{p}_upper"), rows.factor.of_part(at)) for at, p in enumerate(self._parts)]
        for names, factor in wanted:
            effects = rows.effects if factor is rows.factor else factor.effect(rows.points)
            effects = effects if factor.pieces or factor is rows.factor else effects * np.nan
            effects = effects if means is None else means @ effects
            margins = self._precision.margins(factor, rows.points, means)
            values = map(self.listing.shown, (effects, effects - margins, effects + margins))
            columns |= dict(zip(names, values, strict=True))
        return columns

    def shown_factors(
        self, experience: Experience | None = None, incumbent: Listing | None = None
    ) -> Iterator[TariffFactor]:
        """The factors that move the predictions most, strongest first; then those that only the `incumbent` has."""
        matched, dropped = _matched(self.listing, incumbent) if incumbent else ({}, [])
        ranked = sorted(self.listing.factors, key=lambda each: -each.spread)[:MOST_SHOWN]
        for rows in sorted(ranked, key=lambda each: len(each.axes) > 1):
            old = _on_rows_of(rows, matched.get(rows, ()), incumbent) if incumbent else None
            result = self._shown(rows, grouping(rows, rows.effects, self.rated), experience, old)
            yield result.model_copy(update={"standing": "new" if incumbent and rows not in matched else None})
        for theirs in dropped[:MOST_SHOWN] if incumbent else ():
            assert incumbent
            flat = RatingFactor(theirs.factor.features, ())
            rows = Listed(flat, theirs.axes, theirs.cells, theirs.of_row, theirs.weights, theirs.base)
            groups = grouping(theirs, theirs.effects, incumbent.rated)
            result = self._shown(rows, groups, experience, theirs.effects)
            yield result.model_copy(update={"standing": "dropped", "spread": theirs.spread})

    def _shown(
        self, rows: Listed, groups: Grouping, experience: Experience | None, old: FloatArray | None
    ) -> TariffFactor:
        table = groups.table.assign(**self._estimates(rows, groups.means))
        group_of = groups.of_cell[rows.of_row]
        table["weight"] = self._weights(table.weight.to_numpy(), group_of)
        curve, along = None, rows.factor.features[groups.along]
        if groups.kind == "curve" and len(rows.axes) == 1:
            own = self._estimates(rows)
            curve = pd.DataFrame(
                {
                    "at": rows.points[:, 0],
                    "weight": self._weights(rows.weights, rows.of_row),
                    **{name: own[name] for name in list(own)[:3]},
                }
            )
        if old is not None:
            table["incumbent"] = self.listing.shown(groups.means @ old)
            curve = curve if curve is None else curve.assign(incumbent=self.listing.shown(old))
        if experience:
            table = table.join(experience.of(group_of, len(table), groups.kind != "levels"))
        return TariffFactor(
            model=self.name,
            features=(along, *(name for name in rows.factor.features if name != along)),
            kind=groups.kind,
            is_date=self.rated.book.schema[along].kind == "date",
            base=None if rows.base is None else rows.labels[rows.base],
            spread=rows.spread,
            rows=table,
            curve=curve,
        )


def _matched(own: Listing, other: Listing) -> tuple[dict[Listed, list[Listed]], list[Listed]]:
    """The other tariff's factors by our own of the same features, or else of the same sources; and the rest."""
    source_of = own.rated.book.schema.source_of
    by_name = {frozenset(each.factor.features): each for each in own.factors}
    by_source = {frozenset(map(source_of, names)): each for names, each in by_name.items()}
    matched: dict[Listed, list[Listed]] = {}
    dropped = []
    for theirs in sorted(other.factors, key=lambda each: -each.spread):
        names = frozenset(theirs.factor.features)
        if ours := by_name.get(names) or by_source.get(frozenset(map(source_of, names))):
            matched.setdefault(ours, []).append(theirs)
        else:
            dropped.append(theirs)
    return matched, dropped


def _on_rows_of(rows: Listed, theirs: Sequence[Listed], other: Listing) -> FloatArray:
    """The other tariff's mean effect over the policies of each row, shifted to agree with ours at our base.

    Where both have a curve, theirs is read at the same points as ours: a stretch's mean is not its median.
    """
    curves = {name: at for at, name in enumerate(rows.factor.features) if rows.axes[at].kind == "curve"}
    weight, totals = other.rated.book.sample.weight, np.zeros(len(rows.cells))
    for each in theirs:
        points, of_row = other.rated.occurring(each.factor)
        for at, name in enumerate(each.factor.features):
            if name in curves and each.axes[at].kind == "curve":
                points[of_row, at] = rows.points[rows.of_row, curves[name]]
        totals += np.bincount(rows.of_row, weight * each.factor.effect(points)[of_row], len(totals))
    filled = rows.weights > 0
    means = np.divide(totals, rows.weights, out=np.full(len(totals), np.nan), where=filled)
    if len(rows.axes) > 1 or not theirs:
        return means
    common = rows.base if rows.base is not None and filled[rows.base] else int(rows.weights.argmax())
    return means - means[common] + rows.effects[common]
