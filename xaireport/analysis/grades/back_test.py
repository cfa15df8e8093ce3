"""From the sums by grade to the table of grades, with the tests of each grade and of the scale as a whole."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import ndtr

from xaireport.analysis.grades import formulas
from xaireport.analysis.grades.moves import migration, overrides
from xaireport.analysis.grades.sums import GradeSums
from xaireport.analysis.privacy.ledger import Ledger, pooled_labels
from xaireport.analysis.uncertainty.buckets import sum_by
from xaireport.analysis.uncertainty.cells import CellSums, quotient
from xaireport.arrays import FloatArray, IntArray
from xaireport.data.grading import Grading
from xaireport.evidence.base import Result
from xaireport.evidence.grades import ALL, GradeTable, Initial, Lights, Migration, NormalTest
from xaireport.evidence.wording import is_defined

FEWEST_PERIODS = 3
_COLUMNS = ["grade", "rows", "defaults", "pd", "jeffreys_p", "binomial_p", "light", "order_p", "weight", "share"]
_COLUMNS += ["amount_share", "model_pd", "default_rate", "lower", "upper", "effective_rows"]


def grade_results(
    model: str,
    sample: str,
    sums: GradeSums,
    grading: Grading,
    ledger: Ledger | None,
    initial: Initial | None = None,
    grouped: bool = False,
) -> tuple[GradeTable, list[Result]]:
    """One sample's table of grades, and its migration and overrides if it has any.

    Without a `ledger` the outcomes are not judged. `grouped` says that several rows may be of one obligor.
    """
    settings, names, lights = grading.settings, grading.scale.grades, grading.lights
    if settings.initial_auc:
        initial = Initial(name="at the initial validation", auc=settings.initial_auc, cv=initial and initial.cv)
    rows, into = sums.cells.rows, _shown_cells(sums, ledger, settings.show_thin)
    labels = np.array(pooled_labels(names, rows, into, ordered=True))
    pooled = (np.bincount(into[rows > 0])[into] > 1) & (rows > 0)
    weight = sums.cells.totals[0]
    if hidden := sums.weights_tell and pooled.any():
        weight = sums.cells.evened_weights(into)

    cells, whole = (
        _tested(sums, weight, places, grading, bool(ledger)).assign(grade=label, pool="")
        for places, label in ((into, labels), (np.zeros_like(into), ALL))
    )
    own = _described(names, rows, weight, grading.pds, sums.totals)
    own.loc[pooled & hidden, ["amount_share", "model_pd"]] = np.nan
    alone = cells.iloc[into].reset_index(drop=True).drop(columns=own.columns)
    own = own.join(alone[(rows > 0) & ~pooled]).assign(pool=np.where(pooled, labels[into], ""))
    if ledger:
        own.loc[rows == 0, "defaults"] = 0
    order = [*_COLUMNS, *["correlated_p"] * bool(settings.correlation), "pool"]
    grades = pd.concat([own, whole], ignore_index=True).fillna({"light": ""})[order]

    area, variance = np.nan, np.nan
    if ledger:
        area, variance = formulas.auc(merged(sums.classes, into), merged(sums.class_squares, into))
    moved = migration(sample, sums, names, weight, pooled, lights, settings.show_thin)
    tests = [*_calibration_tests(cells), *_ranking_tests(area, variance, initial)]
    tests += [*_concentration_tests(weight, sums.totals[0], initial), *_migration_tests(moved)]
    table = GradeTable(
        model=model,
        sample=sample,
        grades=grades,
        cells=cells[order] if ledger else grades[:0],
        tests=lit_tests(tests, lights),
        judged=bool(ledger),
        weighted=sums.weighted,
        lights=lights,
        auc=area if is_defined(area) else None,
        auc_variance=variance if is_defined(variance) else None,
        cv=formulas.concentration(weight)[0],
        initial=initial,
        correlation=settings.correlation,
        dispersion=_dispersion((sums.cells.merged(into), cells), (sums.cells.whole(), whole)) if grouped else 1.0,
        shows_thin=settings.show_thin,
    )
    changed = overrides(sample, sums, ledger, settings.show_thin)
    return table, [each for each in (moved, changed) if each]


def _shown_cells(sums: GradeSums, ledger: Ledger | None, show_thin: bool) -> IntArray:
    """The cell in which each grade's outcomes are shown. An empty grade counts to a neighbour.

    A pool without any default tells as much of each of its grades, so these stand alone all the same.
    """
    filled = sums.cells.rows > 0
    starts = filled
    if ledger:
        into = ledger.pool(sums.cells)
        apart = show_thin | (sum_by(into, sums.classes[0], 0) == 0)[into]
        starts = np.zeros_like(filled)
        starts[filled] = apart[filled] | (np.diff(into[filled], prepend=-1) > 0)
    return np.maximum(np.cumsum(starts) - 1, 0)


def merged(values: FloatArray, into: IntArray) -> FloatArray:
    """Each row of values by cell, added up when cell i becomes part of cell `into[i]`."""
    return np.array([sum_by(into, each, 0) for each in values])


def _described(
    names: Sequence[str], rows: IntArray, weight: FloatArray, pds: FloatArray, totals: FloatArray
) -> pd.DataFrame:
    """What is known of grades without their outcomes."""
    columns = {"grade": names, "rows": rows, "pd": pds, "weight": weight, "share": weight / weight.sum()}
    amount_share, model_pd = quotient(totals[0], totals[0].sum()), quotient(totals[1], weight)
    return pd.DataFrame(columns | {"amount_share": amount_share, "model_pd": model_pd})


def _tested(sums: GradeSums, by_grade: FloatArray, into: IntArray, grading: Grading, judged: bool) -> pd.DataFrame:
    """The cells that the grades make up, each with its tests. Unless `judged`, these are undefined.

    `by_grade` are the grades' weights as they are shown.
    """
    cells = sums.cells.merged(into)
    weight, actual, _ = cells.totals
    rate, pds = actual / weight, sum_by(into, by_grade * grading.pds, 0) / weight
    table = _described([""] * len(cells), cells.rows, weight, pds, merged(sums.totals, into))
    rows = weight if sums.shares else cells.rows.astype(np.float64)
    defaults = counted = actual if sums.shares else cells.by_cell[1]
    if sums.weighted:
        rows = effective_rows(
            merged(sums.classes, into), merged(sums.squares, into), pds if grading.scale.pds else rate
        )
        defaults = rows * rate
    lower, upper = formulas.jeffreys_interval(rows, defaults)
    tests = {
        "defaults": counted,
        "jeffreys_p": formulas.jeffreys_p(rows, defaults, pds),
        "binomial_p": formulas.binomial_p(rows, defaults, pds),
        "order_p": formulas.order_p(rows, defaults),
        "default_rate": rate,
        "lower": lower,
        "upper": upper,
        "effective_rows": rows,
    }
    if correlation := grading.settings.correlation:
        tests["correlated_p"] = formulas.binomial_p(rows, defaults, pds, correlation)
    table = table.assign(**(tests if judged else dict.fromkeys(tests, np.nan)))
    # In a tiny grade the Jeffreys p-value is small even without a default, which is no sign of too low a PD.
    lit = table.jeffreys_p.mask(table.default_rate <= table.pd, 1.0)
    return table.assign(light=pd.array([grading.lights.of(each) for each in lit], dtype="str"))


def effective_rows(classes: FloatArray, squares: FloatArray, pds: FloatArray) -> FloatArray:
    """The number of obligors of equal weight whose default rate would vary as much as each cell's, at its PD.

    It is W / ((1 - PD) b + PD g), where b and g are the sums of squared weights over the sums of weights, among the
    defaults and among the others. A cell's few defaults may be light by chance, so b is at least the sample's.
    """
    overall = quotient(squares.sum(axis=1), classes.sum(axis=1))
    overall = np.where(np.isnan(overall), squares.sum() / classes.sum(), overall)
    bad, good = quotient(squares, classes)
    bad, good = np.fmax(bad, overall[0]), np.where(np.isnan(good), overall[1], good)
    return classes.sum(axis=0) / ((1 - pds) * bad + pds * good)


def _dispersion(*tables: tuple[CellSums, pd.DataFrame]) -> float:
    """The variance of the defaults between buckets of whole groups over that of independent rows; at least 1."""
    factors = [1.0]
    for sums, cells in tables:
        weight, actual, _ = sums.by_bucket
        rate = cells.default_rate.to_numpy()
        nominal = np.sum(cells.weight**2 * rate * (1 - rate) / cells.effective_rows)
        factors.append(float(np.sum((actual - weight * rate[:, None]) ** 2) / nominal) if nominal > 0 else 1.0)
    return max(factors)


_Test = tuple[str, float, float, float]
"""A test's name, value, statistic and p-value."""


def _calibration_tests(cells: pd.DataFrame) -> list[_Test]:
    if cells.default_rate.isna().all() or cells.pd.isna().all():
        return []
    rows = cells.effective_rows.to_numpy()
    statistic, p_value = formulas.hosmer_lemeshow(rows, rows * cells.default_rate.to_numpy(), cells.pd.to_numpy())
    return [("hosmer_lemeshow", statistic, statistic, p_value)]


def _ranking_tests(area: float, variance: float, initial: Initial | None) -> list[_Test]:
    tests = [("auc", area, np.nan, np.nan)]
    if initial and initial.auc is not None:
        statistic = (initial.auc - area) / variance**0.5 if variance > 0 else np.nan
        tests.append(("auc_change", area - initial.auc, statistic, ndtr(-statistic)))
    return tests


def _concentration_tests(weight: FloatArray, amount: FloatArray, initial: Initial | None) -> list[_Test]:
    cv, index = formulas.concentration(weight)
    test = (np.nan, np.nan)
    if initial and initial.cv is not None:
        test = formulas.concentration_test(cv, initial.cv, len(weight))
    return [("herfindahl", index, *test), ("herfindahl_amount", formulas.concentration(amount)[1], np.nan, np.nan)]


def _migration_tests(moved: Migration | None) -> list[_Test]:
    values = {"mwb_upper": moved.upper, "mwb_lower": moved.lower} if moved else {}
    return [(name, value, np.nan, np.nan) for name, value in values.items() if value is not None]


def lit_tests(tests: list[_Test], lights: Lights) -> pd.DataFrame:
    """The tests that have a value as a table, each with its traffic light."""
    table = pd.DataFrame(tests, columns=["test", "value", "statistic", "p_value"]).dropna(subset="value")
    return table.assign(light=pd.array([lights.of(each) for each in table.p_value], dtype="str"))


def over_periods(sample: str, periods: pd.DataFrame, lights: Lights) -> NormalTest | None:
    """The normal test on periods with a default_rate and a pd, if they are enough and their errors differ."""
    if len(periods) < FEWEST_PERIODS:
        return None
    statistic, p_value = formulas.normal_test((periods.default_rate - periods.pd).to_numpy())
    if not is_defined(statistic):
        return None
    return NormalTest(
        sample=sample, periods=periods, statistic=statistic, p_value=p_value, light=lights.of(p_value)
    )
