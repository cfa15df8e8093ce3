"""The Explainer's methods that hold predictions against outcomes."""

from functools import cached_property

import numpy as np

from xaireport.analysis.accuracy import calibration
from xaireport.analysis.accuracy.comparison import compare, disagreement
from xaireport.analysis.accuracy.performance import confusion, performance
from xaireport.analysis.accuracy.ranking import can_rank, lorenz
from xaireport.analysis.feature_effects.observed import outcome_bands, profiles
from xaireport.analysis.uncertainty.cells import CellSums
from xaireport.api.base import ExplainerBase
from xaireport.data.sample import Scored
from xaireport.errors import InputError, NotRun
from xaireport.evidence.calibration import Calibration, Reliability
from xaireport.evidence.effects import Profile
from xaireport.evidence.performance import Comparison, Confusion, Disagreement, Performance, Ranking


class ValidationMethods(ExplainerBase):
    """Performance, calibration and ranking, on every row of the table."""

    def performance(self, constant: float | None = None) -> Performance:
        """The family's metrics on every row, with 95% intervals.

        Parameters
        ----------
        constant : float, optional
            The prediction that pseudo R² is measured against. Pass the training mean to get an audit's figure. By
            default the table's own weighted mean.

        Returns
        -------
        Performance
            `table` has a row for each metric.

        Examples
        --------
        >>> metrics = ex.performance().table.set_index("metric")
        >>> round(float(metrics.loc["deviance", "value"]), 1)
        4.6
        """
        return performance(self._with_outcomes, constant)

    def calibration(self, by: str | None = None) -> Calibration:
        """Actual to expected outcomes in ten bands of the prediction (the lift chart), or along a feature.

        Parameters
        ----------
        by : str, optional
            The feature whose bins take the place of the bands.

        Returns
        -------
        Calibration
            `table` has a row for each band. Above 1, the model predicts too little there.
        """
        if by is not None:
            return calibration.by_features(self._with_outcomes, names=[str(by)])[0]
        fine = self._fine_sums
        return calibration.by_prediction(self.name, self.sample.name, fine.merged(calibration.bands_of(fine)))

    def reliability(self) -> Reliability:
        """How the mean outcome rises with the prediction.

        Returns
        -------
        Reliability
            The isotonic curve, the calibration slope, and Murphy's split of the deviance into miscalibration,
            discrimination and uncertainty.
        """
        return calibration.reliability(self._with_outcomes, self._fine_sums)

    def lorenz(self) -> Ranking:
        """The share of the outcomes against the share of the weight, with the rows in order of prediction.

        Returns
        -------
        Ranking
            `table` holds the curve's points.

        Raises
        ------
        NotRun
            If the outcomes have no positive total to share out, or a binary target has one class only.
        """
        if not can_rank(self._fine_sums):
            raise NotRun("A Lorenz curve needs outcomes that vary and are not negative.")
        return lorenz(self.name, self._fine_sums)

    def confusion(self, cutoff: float = 0.5) -> Confusion:
        """The weighted confusion table of a binary target.

        Parameters
        ----------
        cutoff : float, default 0.5
            A predicted probability at or above it counts as positive.

        Returns
        -------
        Confusion
            The four cells, and the rates that follow from them with their intervals.

        Raises
        ------
        NotRun
            If the target is not binary, or one side of the cut-off has too few rows to be shown.
        """
        if not 0 < cutoff < 1:
            raise InputError(f"cutoff={cutoff!r} cannot be used. Give a probability between 0 and 1.")
        return confusion(self._with_outcomes, cutoff)

    def observed(self, feature: str) -> Profile:
        """Observed, predicted and residual means in a feature's bins. Other features are not held fixed.

        Parameters
        ----------
        feature : str
            The feature to bin.

        Returns
        -------
        Profile
            In `table`, `lower` and `upper` bound the observed mean's 95% interval.
        """
        return next(profiles(self._with_outcomes, [outcome_bands(self.sample, str(feature))], self.outcome.unit))

    def compare(self, challenger: "ValidationMethods", constant: float | None = None) -> Comparison:
        """How much better another model does on the same rows, with paired intervals.

        Parameters
        ----------
        challenger : Explainer
            The other model, with the same table, target and weight.
        constant : float, optional
            The prediction that pseudo R² is measured against. By default the table's own weighted mean.

        Returns
        -------
        Comparison
            The challenger's advantage in each metric: above 0, the challenger is better.
        """
        constant = self.sample.mean(self.sample.y) if constant is None else constant
        return compare(self._with_outcomes, self._rival(challenger), constant)

    def double_lift(self, challenger: "ValidationMethods") -> Disagreement:
        """Where two models disagree, and which of them the outcomes follow there.

        Parameters
        ----------
        challenger : Explainer
            The other model, with the same table, target and weight.

        Returns
        -------
        Disagreement
            Outcomes in bands of the ratio between the two predictions, and how far a change of model would move
            rows.
        """
        return disagreement(self._with_outcomes, self._rival(challenger))

    @cached_property
    def _with_outcomes(self) -> Scored:
        self._scored.sample.require_outcomes()
        return self._scored

    @cached_property
    def _fine_sums(self) -> CellSums:
        return calibration.fine_sums(self._with_outcomes, calibration.fine_bins(self._with_outcomes))

    def _rival(self, challenger: "ValidationMethods") -> Scored:
        if not isinstance(challenger, ValidationMethods):
            raise InputError("The challenger must be an Explainer. Make one for it, on the same table.")
        own, other = self.sample, challenger._with_outcomes.sample
        if not (np.array_equal(own.y, other.y) and np.array_equal(own.weight, other.weight)):
            raise InputError("The two Explainers hold different rows. Give both the same table, target and weight.")
        name = challenger.name if challenger.name != self.name else "challenger"
        return Scored(name, own, challenger._scored.predicted)
