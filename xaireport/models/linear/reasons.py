"""Adverse-action reasons: what holds an applicant's score furthest below the best or the average."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from xaireport.arrays import FloatArray, IntArray
from xaireport.data.features import Schema
from xaireport.data.sample import Sample
from xaireport.models.linear.characteristic import Characteristic


@dataclass(frozen=True)
class Shortfalls:
    """Rows by reasons: how much each costs the row. `features` are the variables behind each of the `reasons`."""

    reasons: tuple[str, ...]
    features: tuple[tuple[str, ...], ...]
    values: FloatArray

    @classmethod
    def of(cls, parts: Iterable[tuple[str, str, FloatArray]]) -> "Shortfalls":
        """From (reason, variable, shortfall of each row). Variables that share their words add up to one reason."""
        totals: dict[str, FloatArray] = {}
        features: dict[str, dict[str, None]] = {}
        for reason, feature, values in parts:
            totals[reason] = totals.get(reason, 0) + values
            features.setdefault(reason, {})[feature] = None
        return cls(tuple(totals), tuple(map(tuple, features.values())), np.column_stack(list(totals.values())))

    def ranked(self, most: int) -> IntArray:
        """Each row's largest shortfalls as positions in `reasons`, which breaks ties; -1 once none is left."""
        values = self.values.round(9)
        order = np.argsort(-values, axis=1, kind="stable")[:, :most]
        return np.where(np.take_along_axis(values, order, axis=1) > 0, order, -1)


def points_lost(
    term: Characteristic,
    safer: int,
    schema: Schema,
    X: FloatArray,
    words: Mapping[str, str],
    average_of: Sample | None,
) -> Iterable[tuple[str, str, FloatArray]]:
    """The points that each row lacks of the variable's best bin, or of its mean in `average_of`, by reason.

    The `words` for the variable go before those in the table, and its name stands in if there are none.
    """
    safety = safer * np.append(term.points, 0.0)
    if average_of is None:
        reference = max(safer * each.points for each in term.attributes if each.holds_values or each.missing)
    else:
        reference = average_of.mean(safety[term.codes(average_of.schema, average_of.X)])
    codes = term.codes(schema, X)
    reasons = [words.get(term.name) or reason or term.name for reason in (*(a.reason for a in term.attributes), "")]
    for reason in dict.fromkeys(reasons):
        yield reason, term.name, np.where(np.equal(reasons, reason), reference - safety, 0)[codes]
