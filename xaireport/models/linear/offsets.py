"""The offset and exposure that a statsmodels model records. Only the audit's own exposure may be left out."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from xaireport.arrays import FloatArray, as_floats
from xaireport.data.family import LOG, Link
from xaireport.errors import InputError
from xaireport.models.base import ModelContext
from xaireport.spec.models import ModelSpec

_AS_FUNCTION = 'Pass a function that calls predict with the offset of each row, and set per = "row" or "unit".'


@dataclass(frozen=True)
class RecordedOffset:
    """What was added to each training row's linear predictor; `exposure` is on the log scale already.

    `frame` is the training table, if the model keeps it. `fitted_to_target` says that the response was the audit's
    target itself, unweighted, rather than a rate made from it.
    """

    offset: FloatArray | None
    exposure: FloatArray | None
    frame: pd.DataFrame | None
    fitted_to_target: bool

    def constant_part(self, link: Link, spec: ModelSpec, context: ModelContext) -> float:
        """The part that belongs to the intercept. Raises InputError unless the rest is the log of the exposure."""
        unit, offset, constant = context.exposure or context.weight, self.offset, 0.0
        may_be_exposure = link is LOG and self.exposure is None and unit is not None
        if offset is not None and np.ptp(offset) == 0 and not (may_be_exposure and offset[0]):
            constant, offset = float(offset[0]), None
        parts = [part for part in (offset, self.exposure) if part is not None and part.any()]
        if context.monitoring:
            return constant
        if not parts:
            self._require_none_expected(spec, context)
        elif link is not LOG:
            raise InputError(f"The GLM was fitted with an offset under the {link.name} link. {_AS_FUNCTION}")
        elif spec.offset is False:
            raise InputError('The GLM records an offset or exposure, but "offset" is false. Remove that key.')
        elif context.table:
            self._require_exposure(np.exp(np.sum(parts, axis=0)), offset is None, unit, spec, context)
        return constant

    def _require_none_expected(self, spec: ModelSpec, context: ModelContext) -> None:
        """For a model without an offset: refuses settings or an exposure that suggest that it should have one."""
        exposures = context.read(filter(None, [context.exposure]))
        if (exposures == 1).all(axis=None):
            return
        if spec.offset:
            raise InputError('The GLM records no offset or exposure, but "offset" is true. Remove that key.')
        if self.fitted_to_target and spec.per is None and spec.offset is None:
            raise InputError(
                f'The GLM was fitted to "{context.target}" without an offset, so it ignores "{context.exposure}". '
                'Audit it without an exposure, or set per = "unit" to take its predictions as rates all the same.'
            )

    def _require_exposure(
        self, factors: FloatArray, named_exposure: bool, unit: str | None, spec: ModelSpec, context: ModelContext
    ) -> None:
        """Refuses an offset that cannot be shown to be the log of the column `unit`, the exposure or weight.

        `factors` is the offset's exponential. `named_exposure` says that all of it was passed as `exposure=`.
        """
        if context.target and not context.exposure and (self.fitted_to_target or not (unit or spec.offset)):
            raise InputError(
                "The GLM was fitted with an offset or exposure, which the audit would leave out. Name that column "
                f'as "exposure". If "{context.target}" is a rate per unit of it already, set offset = true.'
            )
        kept = pd.DataFrame() if self.frame is None else self.frame.rename(columns=str)
        if unit in kept:
            if not _among(factors, kept[unit], aligned=True):
                raise InputError(f'The GLM\'s offset is not log("{unit}") alone. {_AS_FUNCTION}')
            return
        if spec.offset or (named_exposure and not unit):
            return
        table = context.read([unit] if unit else context.columns).select_dtypes("number")
        if any(_among(factors, column, aligned=False) for _, column in [*table.items(), *kept.items()]):
            return
        # The table may hold none of the training rows, so exposures of the same size are enough.
        if named_exposure and unit in table and 0.8 < factors.max() / table[unit].max() < 1.25:
            return
        subject = f'log("{unit}")' if unit else "the log of an exposure"
        raise InputError(
            f"The GLM records an offset, and the table does not show it to be {subject}. Set offset = true if it "
            f"is. Otherwise: {_AS_FUNCTION}"
        )


def _among(factors: FloatArray, column: pd.Series, aligned: bool) -> bool:
    """Whether every factor is a value of the column; row by row if they are `aligned` and no row was dropped."""
    if not pd.api.types.is_numeric_dtype(column):
        return False
    values = as_floats(column)
    if not (aligned and len(values) == len(factors)):
        values = np.unique(values)
        values = values[np.minimum(np.searchsorted(values, factors * (1 - 1e-6)), len(values) - 1)]
    return bool(np.allclose(values, factors, rtol=2e-6, atol=0))
