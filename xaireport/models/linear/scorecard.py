"""A scorecard as a model: base points plus the points of one bin for each variable, scaled to a probability."""

import re
from collections.abc import Mapping, Sequence
from itertools import chain, compress

import numpy as np
import pandas as pd

from xaireport.arrays import FloatArray
from xaireport.data.family import LOGIT
from xaireport.data.features import Schema, level_label
from xaireport.data.sample import Sample
from xaireport.data.tables import Table, as_pandas
from xaireport.errors import InputError, listing, suggestion
from xaireport.evidence.base import MIN_CELL_ROWS
from xaireport.evidence.bins import Bins
from xaireport.evidence.scaling import Scaling
from xaireport.evidence.wording import counted, in_words, number_label
from xaireport.models.linear.base import LinearModel
from xaireport.models.linear.characteristic import Characteristic
from xaireport.models.linear.reasons import Shortfalls, points_lost

_PLACEHOLDER = re.compile(r"-9+[0-9]?|-[78]|999+[0-9]?|99[0-9]")


class Scorecard(LinearModel):
    """The coefficients are the points times the slope of `scaling`. `notes` are further lines for the model card.

    With `specials_open`, the table has rows for special codes, and nobody has said whether there are any.
    """

    description = "Scorecard"
    link = LOGIT
    terms: tuple[Characteristic, ...]
    has_standard_errors = fitted_elsewhere = False
    gives_probabilities = True
    settings_used = frozenset({"points", "special"})

    def __init__(
        self,
        base_points: float,
        terms: Sequence[Characteristic],
        scaling: Scaling,
        notes: Mapping[str, str],
        specials_open: bool = False,
    ) -> None:
        self.base_points, self.terms, self.scaling = base_points, tuple(terms), scaling
        self.features = tuple(term.name for term in terms)
        self.intercept = scaling.intercept + scaling.slope * base_points
        self.coefficients = tuple(scaling.slope * term.points for term in terms)
        self._notes, self._specials_open = notes, specials_open

    def scaled_by(self, scaling: Scaling) -> "Scorecard":
        """The same points under another scaling."""
        card = Scorecard(self.base_points, self.terms, scaling, self._notes, self._specials_open)
        card.settings_stated = self.settings_stated
        return card

    def score(self, rows: Table) -> FloatArray:
        """Each row's points.

        Parameters
        ----------
        rows : DataFrame
            Columns are matched by name, and others are ignored.

        Returns
        -------
        numpy.ndarray
            The base points plus those of the row's bins.
        """
        rows = as_pandas(rows)
        schema = Schema.of(rows, self.features, self.categorical_features())
        return self.points_of(schema, schema.encode(rows))

    def reasons(self, rows: Table, words: Mapping[str, str] | None = None, most: int = 4) -> pd.DataFrame:
        """Each row's adverse-action reasons: the variables that cost it the most points against their best bin.

        Parameters
        ----------
        rows : DataFrame
            Columns are matched by name, and others are ignored.
        words : dict, optional
            The lender's wording by variable. By default that of the table's column "reason", or else the name.
        most : int, default 4
            How many reasons to give.

        Returns
        -------
        pandas.DataFrame
            The columns reason_1, reason_2 and so on, which are missing once a row lacks no more points.
        """
        if unknown := [name for name in words or () if name not in self.features]:
            raise InputError(
                f'The scorecard has no variable "{unknown[0]}". {suggestion(unknown[0], self.features)}'
            )
        rows = as_pandas(rows)
        schema = Schema.of(rows, self.features, self.categorical_features())
        found = self.shortfalls(schema, schema.encode(rows), words or {})
        texts = np.array([*found.reasons, None], dtype=object)[found.ranked(most)]
        return pd.DataFrame(texts, rows.index, [f"reason_{place + 1}" for place in range(texts.shape[1])], "str")

    def shortfalls(
        self, schema: Schema, X: FloatArray, words: Mapping[str, str], average_of: Sample | None = None
    ) -> Shortfalls:
        lost = (points_lost(term, self.scaling.safer, schema, X, words, average_of) for term in self.terms)
        return Shortfalls.of(chain.from_iterable(lost))

    def points_of(self, schema: Schema, X: FloatArray) -> FloatArray:
        """Each encoded row's points, rounded so that equal scores tie whichever bins they come from."""
        parts = (term.values(schema, X, term.points) for term in self.terms)
        return sum(parts, np.full(len(X), self.base_points, dtype=np.float64)).round(10)

    def sum_of_terms(self, schema: Schema, X: FloatArray) -> FloatArray:
        """The log odds by way of the score, so that equal scores get equal predictions to the last digit."""
        return self.scaling.intercept + self.scaling.slope * self.points_of(schema, X)

    def predict_link(self, rows: pd.DataFrame) -> FloatArray:
        if self.scaling.is_direction_only:
            raise InputError(
                "The points table comes without a scaling, so it gives scores but no probabilities. Call "
                "score(rows), "
                'or load it with points={"base": ..., "odds": ..., "double": ...}.'
            )
        return super().predict_link(rows)

    def bins(self, schema: Schema) -> dict[str, Bins]:
        """The scorecard's own bins, by feature."""
        return {term.name: term.binning(schema[term.name])[0] for term in self.terms}

    def require_settings(self, sample: Sample) -> None:
        for term in self.terms:
            _require_levels(term, sample)
            _require_own_codes(term, sample)
            if self._specials_open and any(each.special and not each.holds_values for each in term.attributes):
                _require_no_placeholder(term, sample)

    def training_levels(self) -> Mapping[str, tuple[str, ...]]:
        """A variable with a row for all other levels knows every level, so it lists none."""
        return {
            term.name: (*term.levels, *(alias for each in term.attributes for alias in each.aliases))
            for term in self.terms
            if term.is_categorical and (term.rest_row < 0 or self.fitted_elsewhere)
        }

    def categorical_features(self) -> frozenset[str]:
        return frozenset(term.name for term in self.terms if term.is_categorical)

    def unseen_policy(self) -> str:
        return 'with the points of "Missing", or with none where the table has no such bin'

    def parameters(self) -> Mapping[str, str]:
        counts = {"variables": f"{len(self.terms):,}", "bins": f"{sum(len(term.labels) for term in self.terms):,}"}
        rows = (
            (term.name, each) for term in self.terms for each in term.attributes if each.special and each.levels
        )
        if codes := [f"{', '.join(each.levels)} in {name}" for name, each in rows]:
            counts["special codes"] = in_words(codes, 8)
        return {**counts, "base points": number_label(self.base_points, 6), **self._notes}


def _require_levels(term: Characteristic, sample: Sample) -> None:
    """Refuses levels that no row serves, and a column of which most rows fall back on the row for missing."""
    feature = sample.schema[term.name]
    if not feature.categorical or term.rest_row >= 0:
        return
    bins, rows = term.binning(feature)[0], feature.totals(sample.column(term.name))
    unlisted = ~feature.among(bins.levels) & (rows > 0)
    if unlisted.any() and (term.missing_row < 0 or 2 * rows[unlisted].sum() > rows.sum()):
        remedy = 'Add them to a bin, or add a bin "All other".' if term.is_categorical else "Give it as numbers."
        raise InputError(
            f'The bins of "{term.name}" leave a gap: none holds {listing(compress(feature.levels, unlisted))}. '
            f"{remedy}"
        )


def _require_own_codes(term: Characteristic, sample: Sample) -> None:
    """Refuses codes for all variables, if one is a plain value of a variable that had no special codes."""
    for row, each in enumerate(term.attributes):
        if each.was_empty and (count := np.count_nonzero(term.codes(sample.schema, sample.X) == row)):
            raise InputError(
                f'"special" sends {counted(int(count), "row")} to the bin "{each.label}" of "{term.name}", which '
                f"held "
                "nobody according to the table. Give the codes by variable, as in special = { arrears = [-2] }."
            )


def _require_no_placeholder(term: Characteristic, sample: Sample) -> None:
    """Refuses a frequent value such as -999 at one end of the column, far from all others."""
    if sample.schema[term.name].categorical:
        return
    counts = pd.Series(sample.column(term.name)).value_counts().sort_index()
    ends = counts[(counts >= MIN_CELL_ROWS) & counts.index.isin([*counts.index[:4], *counts.index[-4:]])].index
    codes = [value for value in ends if _PLACEHOLDER.fullmatch(level_label(value))]
    others = counts.index.difference(codes)
    if far := [
        each for each in codes if len(others) and not 2 * min(others.min(), -3) <= each <= 2 * max(others.max(), 0)
    ]:
        written = ", ".join(map(level_label, far))
        raise InputError(
            f'"{term.name}" holds {written}, and the points table does not say which codes its bin "Special" is '
            f"for. "
            f"List them, as in special = [{written}], or set special = [] if there are none."
        )
