"""Which outcomes are known on the day of an extract, and how far those that still develop have come."""

from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd

from xaireport.arrays import FloatArray
from xaireport.data.family import Family
from xaireport.errors import InputError
from xaireport.spec.monitoring import MonitoringSpec


@dataclass(frozen=True)
class Maturity:
    """The settings on late outcomes, with the day `as_of` on which the outcomes were extracted."""

    settings: MonitoringSpec
    as_of: date | None = None

    def require_sound(self, family: Family, reads_outcomes: bool) -> None:
        """Refuses to guess the day, since an outcome that is still open looks like one that never came."""
        settings = self.settings
        named = "horizon_months" if settings.horizon_months else "development" if settings.development else None
        if self.as_of and not named:
            raise InputError(
                "--as-of needs to know how late the outcomes come. Set horizon_months or development under "
                "[monitoring], or leave it out."
            )
        if named and not settings.date:
            raise InputError(
                f"monitoring.{named} counts from each row's date. Name that column with --by or monitoring.date."
            )
        if named and reads_outcomes and not self.as_of:
            raise InputError(
                f"monitoring.{named} needs the day on which the outcomes were extracted, to tell which are known. "
                "Give it with --as-of, such as --as-of 2025-06-30."
            )
        if settings.development and family.is_binary:
            raise InputError(
                "monitoring.development multiplies outcomes, which a yes or a no cannot be. Use horizon_months."
            )

    @property
    def months(self) -> int:
        """How long after its date a row's outcome is judged."""
        return max(self.settings.horizon_months or 0, min(self.settings.development, default=0))

    @property
    def last_mature(self) -> date | None:
        """The last date whose outcomes are known, or None if all are."""
        limits = [self.settings.mature_until, self.as_of and _months_on(self.as_of, -self.months)]
        return min(filter(None, limits), default=None)

    def due(self, day: date) -> date | None:
        """When the outcomes of rows dated `day` will be known, if that is still to come."""
        return found if self.as_of and (found := _months_on(day, self.months)) > self.as_of else None

    def factors(self, days: pd.PeriodIndex) -> FloatArray:
        """What takes the outcomes of each day to their ultimate value.

        Between two given ages, the developed share (1 over the factor) grows evenly. Past the last, its factor
        holds.
        """
        if not (self.as_of and self.settings.development):
            return np.ones(len(days))
        ages, factors = np.array(sorted(self.settings.development.items())).T
        now = pd.PeriodIndex([self.as_of], freq="D")
        return 1 / np.interp(_in_months(now) - _in_months(days), ages, 1 / factors)


def _in_months(days: pd.PeriodIndex) -> FloatArray:
    return np.asarray(12 * days.year + days.month + days.day / days.days_in_month, dtype=np.float64)


def _months_on(day: date, months: int) -> date:
    """The same day so many months later. The end of a month stays one."""
    stamp = pd.Timestamp(day)
    moved = stamp + pd.DateOffset(months=months)
    return (moved + pd.offsets.MonthEnd(0) if stamp.is_month_end else moved).date()
