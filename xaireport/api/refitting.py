"""The Explainer's methods that read a GLM's coefficients, or fit a built-in model on the table's folds."""

from collections.abc import Mapping
from typing import Any

from xaireport.analysis.accuracy import cross_validation
from xaireport.analysis.feature_importance import coefficients
from xaireport.api.arguments import whole_number
from xaireport.api.base import ExplainerBase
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
    """A GLM's coefficients and tests, and the scores of built-in models that are fitted on the table."""

    def coefficients(self) -> Coefficients:
        """A GLM's coefficients. If it carries no standard errors, the table is taken to be its training rows.

        Returns
        -------
        Coefficients
            `table` has each coefficient with its standard error and p-value.

        Raises
        ------
        NotRun
            If the model is not a GLM.
        """
        return coefficients.coefficients(self._glm, self._banded, self.name)

    def standardised_coefficients(self) -> Importance:
        """The weighted standard deviation of the sum of each feature's terms in a GLM, on the link scale.

        Returns
        -------
        Importance
            One value for each feature.

        Raises
        ------
        NotRun
            If the model is not a GLM.
        """
        return coefficients.standardised_coefficients(self._glm, self._banded, self.name)

    def drop_one(self) -> Importance:
        """The chi-squared test of all terms that read a feature, with the GLM estimated afresh on the table.

        Returns
        -------
        Importance
            Each feature's test statistic and p-value.

        Raises
        ------
        NotRun
            Unless there are outcomes, and the model is an unpenalised GLM in the family's link.
        """
        return coefficients.drop_one(self._glm, self._banded, self.name)

    def cross_validation(
        self,
        fit: str,
        folds: int = 5,
        *,
        formula: str | None = None,
        params: Params = None,
        max_rows: int | None = None,
    ) -> CrossValidation:
        """Scores a built-in model on folds of whole groups. The Explainer's own model is not used.

        Parameters
        ----------
        fit : {"glm", "gam", "lightgbm", "forest"}
            The built-in model.
        folds : int, default 5
            The number of folds.
        formula : str, optional
            The terms of a GLM or GAM. By default every feature's main effect.
        params : dict, optional
            Settings in place of the built-in model's defaults.
        max_rows : int, optional
            About how many rows to use, drawn as whole groups. By default all.

        Returns
        -------
        CrossValidation
            The score on each fold, of a fit on the other folds.
        """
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
        """Shows how much a random split flatters a built-in model when rows belong together.

        Parameters
        ----------
        fit : {"glm", "gam", "lightgbm", "forest"}, default "lightgbm"
            The built-in model. The Explainer's own is not used.
        formula : str, optional
            The terms of a GLM or GAM. By default every feature's main effect.
        params : dict, optional
            Settings in place of the built-in model's defaults.
        max_rows : int, optional
            About how many rows to use, drawn as whole groups. By default all.

        Returns
        -------
        LeakageExperiment
            The score under a grouped and under a random split.

        Raises
        ------
        NotRun
            If the Explainer has no `group`, or no group has more than one row.
        """
        cross_validation.require_groups(self.sample)
        built_in, used = self._built_in(fit, formula, params, max_rows)
        return cross_validation.leakage_experiment(built_in, used, self.seed, fit, len(self.sample))

    def parameter_search(
        self, fit: str, candidates: int = 10, folds: int = 5, *, params: Params = None
    ) -> ParameterSearch:
        """Tries random settings of a built-in model on folds of whole groups.

        Parameters
        ----------
        fit : {"glm", "gam", "lightgbm", "forest"}
            The built-in model. The Explainer's own is not used.
        candidates : int, default 10
            The number of random settings to try beside the defaults.
        folds : int, default 5
            The number of folds.
        params : dict, optional
            Settings that stay fixed.

        Returns
        -------
        ParameterSearch
            Each candidate's settings and score, the best first.
        """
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
