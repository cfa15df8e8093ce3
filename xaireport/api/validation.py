"""The Explainer's methods that hold predictions against outcomes."""

from functools import cached_property

import numpy as np

from xaireport.analysis.accuracy import calibration
from xaireport.analysis.accuracy.comparison import compare, disagreement
from xaireport.analysis.accuracy.performance import confusion, performance, require_outcomes
from xaireport.analysis.accuracy.ranking import can_rank, lorenz
from xaireport.analysis.feature_effects.observed import outcome_bands, profiles
from xaireport.analysis.uncertainty.cells import CellSummer
from xaireport.api.base import ExplainerBase
from xaireport.data.binning import bin_feature
from xaireport.data.sample import Scored
from xaireport.errors import InputError, NotRun
from xaireport.evidence.calibration import Calibration, Reliability
from xaireport.evidence.effects import Profile
from xaireport.evidence.performance import Comparison, Confusion, Disagreement, Performance, Ranking


class ValidationMethods(ExplainerBase):
    """Performance, calibration and ranking, on every row of the table."""

    def performance(self, constant: float | None = None) -> Performance:
        """The family's metrics, with 95% intervals.

        Pseudo R² is against `constant`. Pass the training mean to get an audit's figure; the default is the
        table's own weighted mean.
        """
        return performance(self._with_outcomes, constant)

    def calibration(self, by: str | None = None) -> Calibration:
        """Actual to expected in ten bands of the prediction (the lift chart), or of the feature `by`."""
        scored = self._with_outcomes
        if by is None:
            fine = calibration.fine_sums(scored, calibration.fine_bins(scored))
            return calibration.by_prediction(self.name, self.sample.name, fine.merged(calibration.bands_of(fine)))
        bins, codes = bin_feature(self.sample, str(by))
        sums = CellSummer(scored)(codes, len(bins))
        return calibration.by_bins(self.name, self.sample.name, bins, sums)

    def reliability(self) -> Reliability:
        """The isotonic reliability curve, the calibration slope and Murphy's split of the deviance."""
        bins = calibration.fine_bins(self._with_outcomes)
        return calibration.reliability(self._with_outcomes, calibration.fine_sums(self._with_outcomes, bins))

    def lorenz(self) -> Ranking:
        """The share of the outcomes against the share of the weight, with the rows in order of prediction."""
        fine = calibration.fine_sums(self._with_outcomes, calibration.fine_bins(self._with_outcomes))
        if not can_rank(fine):
            raise NotRun("A Lorenz curve needs outcomes that vary and are not negative.")
        return lorenz(self.name, fine)

    def confusion(self, cutoff: float = 0.5) -> Confusion:
        """The weighted confusion table of a binary target."""
        if not 0 < cutoff < 1:
            raise InputError(f"cutoff={cutoff!r} cannot be used. Give a probability between 0 and 1.")
        return confusion(self._with_outcomes, cutoff)

    def observed(self, feature: str) -> Profile:
        """Observed, predicted and residual means in the feature's bins, with 95% intervals."""
        return next(profiles(self._with_outcomes, [outcome_bands(self.sample, str(feature))], self.outcome.unit))

    def compare(self, challenger: "ValidationMethods", constant: float | None = None) -> Comparison:
        """The advantage of another Explainer's model on the same table, with paired intervals."""
        constant = self.sample.mean(self.sample.y) if constant is None else constant
        return compare(self._with_outcomes, self._rival(challenger), constant)

    def double_lift(self, challenger: "ValidationMethods") -> Disagreement:
        """Outcomes in bands of the ratio between two models' predictions, and how far rows would move."""
        return disagreement(self._with_outcomes, self._rival(challenger))

    @cached_property
    def _with_outcomes(self) -> Scored:
        require_outcomes(self._scored)
        return self._scored

    def _rival(self, challenger: "ValidationMethods") -> Scored:
        if not isinstance(challenger, ValidationMethods):
            raise InputError("The challenger must be an Explainer. Make one for it, on the same table.")
        own, other = self.sample, challenger._with_outcomes.sample
        if not (np.array_equal(own.y, other.y) and np.array_equal(own.weight, other.weight)):
            raise InputError("The two Explainers hold different rows. Give both the same table, target and weight.")
        name = challenger.name if challenger.name != self.name else "challenger"
        return Scored(name, own, challenger._scored.predicted)
