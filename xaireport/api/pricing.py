"""The Explainer's methods for tariffs: a GLM's relativities, and the impact of one model against another."""

from dataclasses import replace

import numpy as np

from xaireport.analysis.feature_importance.coefficients import inference_of
from xaireport.analysis.pricing.book import Book
from xaireport.analysis.pricing.factors import RatedModel, linear_parts
from xaireport.analysis.pricing.folded_glm import as_rated
from xaireport.analysis.pricing.impact import band_starts, impact
from xaireport.analysis.pricing.tariff import TariffReader
from xaireport.api.base import ExplainerBase
from xaireport.data.features import Schema
from xaireport.errors import InputError, NotRun
from xaireport.evidence.impact import Impact
from xaireport.evidence.tariff import Tariff


class PricingMethods(ExplainerBase):
    """Both use every row of the table, and need no outcomes."""

    def relativities(self) -> Tariff:
        """A GLM, a rating table or a product of them as a base rate and relativities, with 95% intervals.

        The intervals come from the model's own covariance. If it carries none, they are computed as though the
        table held its training rows.

        Returns
        -------
        Tariff
            `table` is as relativities.csv.

        Raises
        ------
        NotRun
            If the model is not made of GLMs.
        """
        if not (parts := linear_parts(model := as_rated(self._banded_engine))):
            raise NotRun("Relativities are read from a GLM, a rating table or a product of them.")
        rows = self._banded if len(parts) == 1 and parts[0].inference is None else None
        rated = RatedModel(model, Book(self._banded))
        return TariffReader(self.name, rated, [inference_of(part, rows) for part in parts]).tariff()

    def impact(self, incumbent: "PricingMethods") -> Impact:
        """What changes, and for whom, if this model takes the place of another.

        Parameters
        ----------
        incumbent : Explainer
            The model in use, of any kind, with the same table and weight.

        Returns
        -------
        Impact
            `table` is as impact.csv, by level of the features of both. `distribution` and `segments` are tables
            too, `off_balance` is the difference of the totals, and `change` is that as a share.
        """
        if not isinstance(incumbent, PricingMethods):
            raise InputError("The incumbent must be an Explainer. Make one for it, on the same table.")
        own, other = self._banded, incumbent._banded
        shared = [each.name for each in own.schema if each.name in other.schema.names and not each.categorical]
        pairs = [(own.column(name), other.column(name)) for name in shared if not other.schema[name].categorical]
        if not all(np.array_equal(*pair, equal_nan=True) for pair in [(own.weight, other.weight), *pairs]):
            raise InputError("The two Explainers hold different rows. Give both the same table and weight.")
        further = [each for each in other.schema if each.name not in own.schema.names]
        X = np.column_stack([own.X, *(other.column(each.name) for each in further)])
        book = Book(replace(own, schema=Schema((*own.schema, *further)), X=X))
        models = [(as_rated(each._banded_engine), each._banded) for each in (self, incumbent)]
        starts = band_starts([RatedModel(model, Book(rows)) for model, rows in models if linear_parts(model)])
        old = replace(incumbent._scored, model=incumbent.name if incumbent.name != self.name else "incumbent")
        return impact(book, self._scored, old, self.outcome, self.seed, starts)
