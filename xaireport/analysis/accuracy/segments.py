"""Where a model is wrong: every feature's bins, and searched segments confirmed on other rows."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from xaireport import budgets
from xaireport.analysis.accuracy.level import levelled
from xaireport.analysis.accuracy.segment_search import MIN_ROWS, Cut, search
from xaireport.analysis.privacy.disclosure import roughly
from xaireport.analysis.privacy.ledger import Ledger
from xaireport.analysis.uncertainty.cells import CellSummer, cell_columns
from xaireport.arrays import FloatArray, IntArray
from xaireport.data.binning import bin_codes, bin_feature, distinct_values
from xaireport.data.sample import Sample, Scored
from xaireport.errors import TooLittleData
from xaireport.evidence.bins import Bins
from xaireport.evidence.segments import Segments
from xaireport.randomness import some_rows

_BINS, _SEARCH_BINS, _LEVELS = 10, 20, 40
_ALWAYS_KEPT = 5


class _Confirmer:
    """Measures segments on rows that had no part in finding them.

    The figures shown use the predictions as they are. The test uses them with the overall level corrected.
    """

    def __init__(self, scored: Scored, unit: float | None) -> None:
        self.sample, self.unit = scored.sample, unit
        self.raw, self.level_apart = CellSummer(scored), CellSummer(levelled(scored))

    def __call__(self, codes: IntArray, count: int) -> pd.DataFrame:
        sums = self.raw(codes, count)
        raw, apart = cell_columns(sums), cell_columns(self.level_apart(codes, count))
        predicted = apart["predicted"]
        unit = self.unit or np.where(predicted > 0, predicted, np.nan)
        kept = ("rows", "observed", "predicted", "actual_to_expected", "lower", "upper")
        with np.errstate(all="ignore"):
            furthest = np.maximum(apart["observed_upper"] - predicted, predicted - apart["observed_lower"])
            further = {
                "weight_share": raw["weight"] / self.sample.total_weight,
                "deviation": (apart["observed"] - predicted) / unit,
                "p_value": apart["p_value"],
                "reach": furthest / unit,
                "origin": [(sums, cell) for cell in range(count)],
            }
        return pd.DataFrame({name: raw[name] for name in kept} | further)


def segments(
    test: Scored, train: Scored | None, seed: int, rng: np.random.Generator, ledger: Ledger | None = None
) -> Segments:
    """Tests each bin of each feature, and the segments that a search on other groups points to.

    Bins are fixed without a look at the outcomes, so all test rows judge them. The search runs on the training
    rows, for all test rows to confirm, and on each half of the test rows for the other half, since an error that
    training has not seen shows only there. Bins and searched segments each get half of the chance of a false alarm.
    """
    sample = test.sample
    if len(sample) < 2 * MIN_ROWS:
        raise TooLittleData(f"It needs {2 * MIN_ROWS} test rows.")
    unit = (sample.spread(sample.y) or 1.0) if sample.family.is_signed else None
    whole, bins, tables = _Confirmer(test, unit), [], []
    values = {name: distinct_values(sample.column(name), sample.weight)[0] for name in sample.schema.names}
    for feature in sample.schema:
        partition, codes = bin_feature(sample, feature.name, _LEVELS if feature.categorical else _BINS)
        bins.append(partition)
        labels = [Cut(partition, index, index).words(values[feature.name]) for index in range(len(partition))]
        tables.append(whole(codes, len(partition)).assign(about=feature.name, segment=labels, found="bin"))
    plain = _testable(tables, len(sample))

    first = sample.folds(2, seed, "segments") == 0
    halves = test.take(first), test.take(~first)
    trials = [(halves[i], _Confirmer(halves[1 - i], unit), "other half", 2) for i in (0, 1) if _large(*halves)]
    if train and _large(apart := _draw(train, sample, rng)):
        trials.insert(0, (apart, whole, "training rows", 4))
    confirmed = [found for trial in trials for found in _confirmed(*trial, values, bins, rng)]
    searched = _testable(confirmed, len(sample))

    table = pd.concat([part for part in (plain, searched) if len(part)] or [plain], ignore_index=True)
    table = table.sort_values(["p_value", "alone"]).drop_duplicates("segment").assign(model=test.model)
    table = _shown(table[(table.p_value <= 0.05) | (np.arange(len(table)) < _ALWAYS_KEPT)], ledger or Ledger())
    reach = plain.reach[plain.weight_share >= 0.05].max()
    columns = ["model", "about", "segment", "found", "rows", "weight_share", "observed", "predicted"]
    return Segments(
        model=test.model,
        table=table[[*columns, "actual_to_expected", "lower", "upper", "deviation", "p_value"]],
        relative=unit is None,
        tests=len(plain) + len(searched),
        reach=reach if np.isfinite(reach) else None,
        features=len(bins),
        searched_features=min(len(bins), budgets.SEGMENT_FEATURES),
        searched_rows=max((min(len(trial[0].sample), budgets.SEGMENT_ROWS) for trial in trials), default=0),
    )


def _shown(table: pd.DataFrame, ledger: Ledger) -> pd.DataFrame:
    """The segments as they may be stored. One whose outcomes are withheld is kept, roughly, only if significant."""
    alone = (sums.merged((np.arange(len(sums)) == cell).astype(np.int64)) for sums, cell in table.origin)
    withheld = np.array([not ledger.admits(each) for each in alone], dtype=bool)
    table = table.copy()
    table.loc[withheld, ["observed", "actual_to_expected", "lower", "upper"]] = np.nan
    table.loc[withheld, "deviation"] = roughly(table.deviation.to_numpy()[withheld])
    table.loc[withheld, "p_value"] = roughly(table.p_value.to_numpy()[withheld], up=True)
    return table[~withheld | (table.p_value <= 0.05)]


def _large(*parts: Scored) -> bool:
    return all(len(part.sample) >= 2 * MIN_ROWS for part in parts)


def _draw(train: Scored, test: Sample, rng: np.random.Generator) -> Scored:
    """A draw of the training rows whose groups have no test rows, as a group's own noise would confirm itself."""
    rows = np.flatnonzero(~pd.Series(train.sample.group).isin(test.group))
    return train.take(rows[some_rows(len(rows), budgets.SEGMENT_ROWS, rng)])


def _testable(tables: list[pd.DataFrame], rows: int) -> pd.DataFrame:
    """The cells that are large enough and not nearly everything, with p-values multiplied for their number."""
    if not tables:
        return pd.DataFrame()
    table = pd.concat(tables, ignore_index=True).dropna(subset=["p_value", "deviation"])
    table = table[table.rows.between(MIN_ROWS, rows - MIN_ROWS)]
    return table.assign(alone=table.p_value, p_value=(table.p_value * 2 * len(table)).clip(upper=1))


def _confirmed(
    searched: Scored,
    confirmer: _Confirmer,
    found: str,
    count: int,
    values: dict[str, FloatArray],
    bins: list[Bins],
    rng: np.random.Generator,
) -> Iterator[pd.DataFrame]:
    """Up to `count` segments found in `searched`, each tested one-sidedly on the confirmer's rows.

    `values` are each feature's distinct values in all test rows, for which a segment's words are exact.
    """
    searched = levelled(searched.at_most(budgets.SEGMENT_ROWS, rng))
    names = _most_suspect(searched, bins)
    fine = [bin_feature(searched.sample, name, _SEARCH_BINS) for name in names]
    for box in search(searched, fine, count):
        inside = np.logical_and.reduce([cut.holds(confirmer.sample) for cut in box.cuts])
        cell = confirmer(inside.astype(np.int64), 2).iloc[[1]]
        agrees = cell.deviation * box.direction > 0
        yield cell.assign(
            about=" × ".join(cut.bins.feature for cut in box.cuts),
            segment=" and ".join(cut.words(values[cut.bins.feature]) for cut in box.cuts),
            found=found,
            p_value=(cell.p_value / 2).where(agrees, 1 - cell.p_value / 2),
        )


def _most_suspect(scored: Scored, bins: list[Bins]) -> list[str]:
    """The features whose bins differ most in their residuals, in the order of the columns."""
    sample = scored.sample
    if len(bins) <= budgets.SEGMENT_FEATURES:
        return list(sample.schema.names)
    residual, scores = sample.weight * (sample.y - scored.predicted), []
    for partition in bins:
        codes = bin_codes(sample, partition)
        totals, squares = np.bincount(codes, residual), np.bincount(codes, residual**2)
        filled = squares > 0
        scores.append(np.sum(totals[filled] ** 2 / squares[filled] - 1) / np.sqrt(max(1, filled.sum())))
    return [sample.schema.names[j] for j in sorted(np.argsort(scores, kind="stable")[-budgets.SEGMENT_FEATURES :])]
