"""Outcomes over premium, in cells."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from xaireport.analysis.privacy.ledger import Ledger, pooled_labels
from xaireport.analysis.uncertainty.buckets import sum_by
from xaireport.analysis.uncertainty.cells import CellSummer, cell_statistics, quotient
from xaireport.arrays import FloatArray, IntArray
from xaireport.data.binning import bin_feature
from xaireport.data.credibility import groups_by_value
from xaireport.data.sample import Scored
from xaireport.errors import NotRun
from xaireport.evidence.losses import LossRatios

_BANDS = 10
_LOSSES_PER_BAND = 200


class LossRatioTables:
    """Tables of one scored sample. `premium` is what each row earned, in the unit of its total outcome."""

    def __init__(self, scored: Scored, premium: FloatArray, ledger: Ledger) -> None:
        sample = scored.sample
        if not premium.sum() > 0:
            raise NotRun(f"The {sample.name} rows have no premium.")
        self._scored, self._premium, self._ledger = scored, premium, ledger
        self._expected = scored.predicted * sample.weight
        self._overall = float(sample.y @ sample.weight / premium.sum())
        # With the premium at the overall loss ratio as the prediction, each cell's test is against that ratio.
        self._summer = CellSummer(Scored("", sample, self._overall * premium / sample.weight))

    def by_band(self) -> LossRatios:
        """Bands of about equal premium, from the lowest loss ratio that the model expects to the highest."""
        count = int(np.clip(np.count_nonzero(self._scored.sample.y) // _LOSSES_PER_BAND, 3, _BANDS))
        ratio = np.nan_to_num(quotient(self._expected, self._premium), nan=np.inf)
        # A model that only scales the premium differs between rows by rounding alone.
        band = groups_by_value(ratio.astype(np.float32).astype(np.float64), self._premium, count)
        return self._table(None, band, [str(each + 1) for each in range(band.max() + 1)], ordered=True)

    def by_feature(self, name: str) -> LossRatios:
        bins, codes = bin_feature(self._scored.sample, name)
        return self._table(name, codes, bins.labels, ordered=bins.kind != "categorical")

    def _table(self, feature: str | None, codes: IntArray, labels: Sequence[str], ordered: bool) -> LossRatios:
        sums = self._summer(codes, len(labels))
        into = self._ledger.pool(sums, ordered)
        cells = cell_statistics(sums.merged(into))
        premium, expected = (sum_by(into[codes], each, len(cells)) for each in (self._premium, self._expected))
        total = cells.observed * cells.weight
        table = pd.DataFrame(
            {
                "label": pooled_labels(labels, sums.rows, into, ordered),
                **cells[["rows", "weight"]],
                "premium": premium,
                "total": total,
                "loss_ratio": quotient(total.to_numpy(), premium),
                **cells[["lower", "upper"]] * self._overall,
                "expected": quotient(expected, premium),
                "p_value": cells.p_value,
            }
        )
        return LossRatios(model=self._scored.model, sample=self._scored.sample.name, feature=feature, cells=table)
