"""The Explainer's methods that read a GLM's coefficients, or fit a built-in model on the table's folds."""

from collections.abc import Mapping
from typing import Any

from xaireport.analysis.accuracy import cross_validation
from xaireport.analysis.feature_importance import coefficients
from xaireport.api.base import ExplainerBase, whole_number
from xaireport.data.sample import Sample
from xaireport.errors import NotRun
from xaireport.evidence.coefficients import Coefficients
from xaireport.evidence.importance import Importance
from xaireport.evidence.refitting import CrossValidation, LeakageExperiment, ParameterSearch
from xaireport.models.base import Fit
from xaireport.models.builtin import refitter
from xaireport.models.linear.base import LinearModel
from xaireport.spec.audit import parse_settings
from xaireport.spec.models import ModelSpec

Params = Mapping[str, Any] | None


class RefittingMethods(ExplainerBase):
    """`fit` names a built-in model: "glm", "gam", "lightgbm" or "forest". It is fitted on the table's rows."""

    def coefficients(self) -> Coefficients:
        """A GLM's coefficients. If it carries no standard errors, the table is taken to be its training rows."""
        return coefficients.coefficients(self._glm, self.sample, self.name)

    def standardised_coefficients(self) -> Importance:
        """The weighted standard deviation of each feature's terms in a GLM, on the link scale."""
        return coefficients.standardised_coefficients(self._glm, self.sample, self.name)

    def drop_one(self) -> Importance:
        """The test of each feature's terms, with the GLM's terms estimated afresh on the table."""
        return coefficients.drop_one(self._glm, self.sample, self.name)

    def cross_validation(
        self,
        fit: str,
        folds: int = 5,
        *,
        formula: str | None = None,
        params: Params = None,
        max_rows: int | None = None,
    ) -> CrossValidation:
        """The built-in model's score on each of `folds` folds of whole groups."""
        count = whole_number("folds", folds, 2)
        built_in, used = self._built_in(fit, formula, params, max_rows)
        return cross_validation.cross_validation(built_in, used, count, self.seed, fit, len(self.sample))

    def leakage_experiment(
        self,
        fit: str = "lightgbm",
        *,
        formula: str | None = None,
        params: Params = None,
        max_rows: int | None = None,
    ) -> LeakageExperiment:
        """The built-in model's score under a grouped and under a random split. It needs the Explainer's `group`."""
        cross_validation.require_groups(self.sample)
        built_in, used = self._built_in(fit, formula, params, max_rows)
        return cross_validation.leakage_experiment(built_in, used, self.seed, fit, len(self.sample))

    def parameter_search(
        self, fit: str, candidates: int = 10, folds: int = 5, *, params: Params = None
    ) -> ParameterSearch:
        """The defaults and `candidates` random settings, the best first. `params` stay fixed."""
        from xaireport.analysis.accuracy.parameter_search import tuned

        spec = _spec(fit=fit, params=params or {}, search=whole_number("candidates", candidates))
        return tuned(spec, self.sample, self.seed, whole_number("folds", folds, 2), fit)[1]

    def _built_in(self, fit: str, formula: str | None, params: Params, max_rows: int | None) -> tuple[Fit, Sample]:
        rows = None if max_rows is None else whole_number("max_rows", max_rows)
        used = cross_validation.whole_groups(self.sample, rows, self.seed)
        return refitter(_spec(fit=fit, formula=formula, params=params or {}), self.seed, used), used

    @property
    def _glm(self) -> LinearModel:
        if not isinstance(self.engine.model, LinearModel):
            raise NotRun("It needs a GLM: one of glum or statsmodels, a built-in one, or a rating table.")
        return self.engine.model


def _spec(**keys: Any) -> ModelSpec:
    return parse_settings(ModelSpec, keys, "The built-in model")
