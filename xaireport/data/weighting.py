"""Proposes what a target is measured against, and finds the columns that are the same outcome in other units.

A claims table holds one outcome several times: as a count, a total, an average per claim and a rate per year. Which
of them the target is decides between `weight` and `exposure`, and none of the others can be a feature.
"""

import re
from dataclasses import dataclass
from itertools import permutations
from typing import Literal

import numpy as np
import pandas as pd
from pandas.api import types

from xaireport import budgets
from xaireport.arrays import as_floats
from xaireport.data.outcomes import propose_family
from xaireport.data.parsing import words_of
from xaireport.data.screening import named_like_id
from xaireport.spec.data import DataSpec

_EXPOSURES = {"exposure", "expo", "exposures"}
_WEIGHTS = {"weight", "weights", "wt", "wgt"}
_CLAIM, _NUMBER = "(claim|clm|loss|losse|accident)s?", "(n|nb|nbr|no|nr|num|number|cnt|count)"
_CLAIM_COUNT = rf"{_NUMBER}(of)?{_CLAIM}|{_CLAIM}{_NUMBER}|claims|count|cnt|n"
_CLAIM_AMOUNT = r"claim|clm|loss|sev|incurred|paid|indemn|amount|cost"
_RATE = r"rate|ratio|prem|burn"
_AVERAGE = r"avg|average|mean|sev|perclaim"


@dataclass(frozen=True)
class Weighting:
    """The key of [data] that `column` should have, if any. `is_severity` marks a target of claim sizes."""

    key: Literal["weight", "exposure"] | None = None
    column: str | None = None
    reason: str = ""
    is_severity: bool = False


class Measures:
    """A table's target, with the columns that look like its exposure and its number of claims."""

    def __init__(self, frame: pd.DataFrame, data: DataSpec, others: list[str]) -> None:
        self.frame, self.data, self.target = frame, data, frame[data.target]
        self.numbers = [name for name in others if frame[name].dtype.kind in "iuf"]
        self.usable = [name for name in self.numbers if (frame[name] >= 0).all()]
        self.exposure = next((name for name in self.usable if _EXPOSURES & set(words_of(name))), None)
        self.is_quantity = self.target.dtype.kind in "iuf" and data.positive is None and data.family != "binomial"
        self.positive = (self.target > 0).fillna(False) if self.is_quantity else pd.Series(False, frame.index)
        candidates = filter(None, (data.weight, data.exposure, *self.usable)) if self.positive.any() else ()
        self.count = next(filter(self._counts_the_claims, candidates), None)

    def weighting(self) -> Weighting:
        """The column to propose as `weight` or `exposure`. None is proposed if the user has given one."""
        if given := self.data.weight or self.data.exposure:
            return Weighting(is_severity=self._holds_amounts() and given == self.count)
        if severity := self._as_severity():
            return severity
        if self.exposure and self.data.positive is None and self.data.family != "binomial":
            return self._by_exposure(self.exposure)
        for name in self.usable:
            # A bare "weight" can be that of a car or a person, so it needs a word beside it, or a mean near 1.
            words = set(words_of(name))
            if _WEIGHTS & words and (words & {"case", "sample"} or self.frame[name].mean() < 3):
                return Weighting("weight", name, "named like a case weight")
        return Weighting()

    def outcomes(self, weighting: Weighting) -> dict[str, str]:
        """The columns that are known only once the outcome is, each with the reason."""
        if not self.is_quantity:
            return {}
        found = {self.count: "it counts the claims behind the target"} if self.count else {}
        named = dict.fromkeys(filter(None, (self.count, self.exposure, self.data.weight, self.data.exposure)))
        units = [name for name in named if self.frame[name].dtype.kind in "iuf"]
        forms = [self.target * self.frame[unit] for unit in units]
        forms += [self.target / self.frame[unit] for unit in units]
        for above, below in permutations(units, 2):
            ratio = self.frame[above] / self.frame[below]
            forms += [self.target * ratio, ratio] if above == self.count else [self.target * ratio]
        for name in filter(None, map(self._column_equal_to, forms)):
            found.setdefault(name, "it is the outcome in other units")
        if self.positive.mean() < 0.5:
            for name in self.numbers:
                filled = self.frame[name].fillna(0) != 0
                if filled.sum() >= 30 and self.positive[filled].all():
                    found.setdefault(name, "it is filled only where the target is above zero")
        if weighting.is_severity and self.exposure:
            found[self.exposure] = "the size of a claim is not earned over the policy's exposure"
        return found

    def _counts_the_claims(self, name: str) -> bool:
        counts = self.frame[name]
        if counts.dtype.kind not in "iuf" or (counts % 1).any() or (counts[self.positive] > 0).mean() < 0.99:
            return False
        if re.fullmatch(_CLAIM_COUNT, _letters(name)):
            return True
        few = name != self.exposure and counts[self.positive].median() <= 2 < self.target[self.positive].median()
        return few and self._is_average_per(name) is not None

    def _holds_amounts(self) -> bool:
        """Whether the target can be money: neither counts nor shares, and not named like a rate."""
        amounts = self.target[self.positive]
        if not len(amounts) or self.data.family == "poisson" or re.search(_RATE, _letters(self.data.target)):
            return False
        return bool(amounts.max() > 2 if (amounts % 1).any() else amounts.median() > 50)

    def _as_severity(self) -> Weighting | None:
        """The weighting of a target that holds the size of claims; None for any other target."""
        if not self._holds_amounts():
            return None
        name, count = _letters(self.data.target), self.count
        average = self._is_average_per(count) if count else None
        if average is None and re.search(_AVERAGE, name):
            average = True
        if (self.target <= 0).any() and not (count and average):
            return None
        if not average and self.exposure and self._elasticity(self.exposure) > 0.5:
            return None  # Sums over cells of policies, or earned premiums.
        if count is None:
            return Weighting(is_severity=True) if self.exposure and re.search(_CLAIM_AMOUNT, name) else None
        if self._has_a_row_per_claim(count) or (self.frame[count] == 1).all():
            return Weighting(is_severity=True)
        if average or (average is None and not re.search("tot|sum", name) and not self._grows_with(count)):
            reason = 'the target is the average of so many claims; for their total write "exposure"'
            return Weighting("weight", count, reason, is_severity=True)
        reason = 'the target is the total of so many claims; for their average write "weight"'
        return Weighting("exposure", count, reason, is_severity=True)

    def _by_exposure(self, exposure: str) -> Weighting:
        """The exposure column as `weight` if the target looks like a rate, and as `exposure` if like a total."""
        target, years = self.target, self.frame[exposure]
        family = propose_family(target, years).family
        if family == "binomial" and not (types.is_numeric_dtype(target) and years.max() <= 2):
            return Weighting()
        is_rate = self._is_average_per(exposure) if self.is_quantity else None
        if is_rate is None and family in ("tweedie", "gamma"):
            # Above zero, a total stays level with the exposure if claims are rare, and else grows with it.
            is_rate = self._elasticity(exposure) < (-0.6 if family == "tweedie" else 0.5)
        elif is_rate is None:
            grows = self.positive.all() and self._elasticity(exposure) > 0.5
            is_rate = (family == "gaussian" and not grows) or (family == "poisson" and (target.dropna() % 1).any())
        if is_rate:
            return Weighting("weight", exposure, "the target looks like a rate per unit of it")
        reason = 'the target is taken to be earned over it; for a rate write "weight"'
        return Weighting("exposure", exposure, reason)

    def _is_average_per(self, unit: str) -> bool | None:
        """True if another column is the target times the unit, False if one is the target per unit, else None."""
        if self._column_equal_to(self.target * self.frame[unit], unit):
            return True
        return False if self._column_equal_to(self.target / self.frame[unit], unit) else None

    def _column_equal_to(self, values: pd.Series, unit: str | None = None) -> str | None:
        """A column other than `unit` that holds these values, up to rounding, where they differ from the target."""
        wanted, target = (as_floats(each) for each in (values, self.target))
        rows = np.flatnonzero(np.isfinite(wanted) & (target > 0) & ~np.isclose(wanted, target, rtol=0.05))
        if len(rows := rows[: budgets.WEIGHT_RELATION_ROWS]) < 5 or not np.ptp(wanted[rows]):
            return None
        for name in self.numbers:
            column = as_floats(self.frame[name].take(rows))
            if name not in (self.exposure, unit) and np.isclose(column, wanted[rows], rtol=0.02).mean() > 0.9:
                return name
        return None

    def _elasticity(self, name: str) -> float:
        """The slope of the target's logarithm on the column's: 1 if it grows in proportion, and 0 if not at all."""
        rows = self.positive & (self.frame[name] > 0) & (self.target < np.inf) & (self.frame[name] < np.inf)
        x, y = (np.log(each[rows].to_numpy(np.float64)) for each in (self.frame[name], self.target))
        return float(np.cov(x, y)[0, 1] / np.var(x, ddof=1)) if len(x) > 1 and np.ptp(x) else np.nan

    def _grows_with(self, count: str) -> bool:
        """Whether rows with several claims have a larger mean, as totals do, with the largest 1% capped."""
        amounts, counts = self.target[self.positive], self.frame[count][self.positive]
        capped, several = amounts.clip(upper=amounts.quantile(0.99)).astype(float), counts > 1
        if several.all():
            return self._elasticity(count) > 0.5
        return bool(capped[several].mean() / capped[~several].mean() > np.sqrt(counts[several].mean()))

    def _has_a_row_per_claim(self, count: str) -> bool:
        """Whether a policy with two claims has two rows, as after joining the claims to their policies."""
        several = self.frame[self.frame[count] > 1]
        sizes = (several.groupby(key)[count].transform("size") for key in several if named_like_id(key))
        return any((size == several[count]).mean() > 0.5 for size in sizes)


def _letters(name: str) -> str:
    return "".join(words_of(name))
