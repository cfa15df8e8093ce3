"""Checks of a rating system's grades: their PDs, their order, and how well they tell defaults from the others."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import betaincinv, ndtr, ndtri

from xaireport.analysis.grades.formulas import binomial_p, jeffreys_interval
from xaireport.analysis.uncertainty.buckets import TAIL
from xaireport.arrays import FloatArray
from xaireport.checks.accuracy import FEWEST_EVENTS
from xaireport.checks.context import CheckContext, multiplied, one_per_sample
from xaireport.checks.definition import Basis, Check, Judge, Tested, check
from xaireport.errors import NotRun, TooLittleData
from xaireport.evidence.findings import RAISED, Finding
from xaireport.evidence.grades import ALL, GradeScale, GradeTable
from xaireport.evidence.wording import counted, fixed, in_words, on_sample, share

_HEAVY_SHARE = 0.05
"""A check passes only if it rules out a grave error wherever this share of the expected defaults lies."""
_NAMED_GRADES = 3


def _of_grades(
    code: str, title: str, grading: Tested, needs_pds: bool = False, **options: Any
) -> Callable[[Judge], Check]:
    return check(
        code,
        title,
        grading,
        audit=Basis(("grades",), "grades"),
        monitoring=Basis(("grades", "outcomes"), "grades"),
        applies=lambda evidence: any(each.pds or not needs_pds for each in evidence.find_all(GradeScale)),
        **options,
    )


def _held_out(context: CheckContext) -> list[GradeTable]:
    """The tables that findings rest on: not that of the training rows, on which the grades may have been fitted."""
    return [each for each in context.need_all(GradeTable, judged=True) if each.sample != "train"]


def _counts(table: GradeTable) -> pd.DataFrame:
    """The cells and the portfolio, with rows `n` and defaults `d` discounted for weights and groups."""
    cells = pd.concat([table.cells, table.grades[-1:]], ignore_index=True) if len(table.cells) > 1 else table.cells
    rows = cells.effective_rows / table.dispersion
    return cells.assign(n=rows, d=(rows * cells.default_rate).round(9), excess=cells.default_rate / cells.pd - 1)


@_of_grades(
    "grade-pd",
    "PDs of the grades",
    Tested("excess of a grade's default rate over its PD", warn=0.25, fail=1.0),
    needs_pds=True,
    budget_share=0.5,
)
def grade_pd(context: CheckContext) -> list[Finding]:
    """The binomial test of every grade in every held-out sample, under one budget."""
    tables = _held_out(context)
    counts, correlation = [_counts(table) for table in tables], tables[0].correlation
    chance_of_any = _any_as_extreme(pd.concat(counts), context.rule.threshold_for("warn") or 0.0, correlation)
    findings = []
    for table, cells in zip(tables, counts, strict=True):
        n, d, pds = cells[["n", "d", "pd"]].to_numpy().T
        own = binomial_p(n, d, pds, correlation)
        material = np.array([context.rule.is_material(each) for each in cells.excess])
        overall = np.where(material, chance_of_any(own), np.minimum(1, own * sum(map(len, counts))))
        cells = cells.assign(
            own=own, overall=overall, material=material, reach=jeffreys_interval(n, d)[1] / pds - 1
        )
        sure = cells[material & (overall <= context.level)].sort_values("own")
        named = sure if len(sure) else cells.sort_values(["material", "own"], ascending=[False, True])[:1]
        value, p_value = max(0.0, named.excess.max()), named.overall.min()
        status = context.status(value, p_value, cells.reach[n * pds >= _HEAVY_SHARE * (n * pds)[-1]].max())
        places = in_words(map(_against_pd, named.itertuples()), _NAMED_GRADES)
        message = f"The PD is too low {on_sample(table.sample)}: {places}."
        if status not in RAISED:
            closest = f" Closest to it, {places}." if value else ""
            message = f"No PD is shown to be too low {on_sample(table.sample)}.{closest}"
        advice = "Recalibrate the PDs of these grades, or add a margin of conservatism until that is done."
        fields = {"about": context.about_sample(table.sample), "p_value": p_value, "recommendation": advice}
        findings.append(context.finding(status, message, value, **fields))
    return one_per_sample(findings)


def _against_pd(cell: Any) -> str:
    name = "the portfolio" if cell.grade == ALL else f"grade {cell.grade}"
    defaults = counted(round(cell.defaults), "default")
    return f"{name} had a default rate of {share(cell.default_rate)} ({defaults}) against a PD of {share(cell.pd)}"


def _any_as_extreme(
    cells: pd.DataFrame, material: float, correlation: float | None
) -> Callable[[FloatArray], FloatArray]:
    """The function from p-values to the most that the chance can be, under true PDs, of any cell's having one so
    small together with a material excess.

    It adds up each cell's own chance, as Bonferroni does. But a large grade can hardly be off materially by chance,
    and a small one can reach only a few p-values, so both spend less than their equal share.
    """
    n, d, pds = cells[["n", "d", "pd"]].to_numpy().T
    of_material = binomial_p(n, n * pds * (1 + material), pds, correlation)

    def chance(p_values: FloatArray) -> FloatArray:
        each = p_values[:, None]
        if not correlation and not (n % 1).any() and not (d % 1).any():
            each = _attainable(n, pds, each)
        return np.minimum(1, np.minimum(each, of_material).sum(axis=1))

    return chance


def _attainable(rows: FloatArray, pds: FloatArray, limits: FloatArray) -> FloatArray:
    """By limit and cell, the largest binomial p-value up to the limit that a whole number of defaults gives."""
    too_few, enough = np.full(len(rows), -1.0), rows + 1
    while (enough - too_few > 1).any():
        middle = np.ceil((too_few + enough) / 2)
        reached = binomial_p(rows, middle, pds) <= limits * (1 + 1e-9)
        too_few, enough = np.where(reached, too_few, middle), np.where(reached, middle, enough)
    return binomial_p(rows, enough, pds)


@_of_grades(
    "grade-order",
    "Order of the grades",
    Tested("excess of a grade's default rate over the next worse one's", warn=0.25),
)
def grade_order(context: CheckContext) -> list[Finding]:
    """Given two neighbours' defaults together, tests whether too many fall to the better grade."""
    tables = [each for each in _held_out(context) if len(each.cells) > 1]
    if not tables:
        raise NotRun("The rows do not fall into two grades.")
    findings, pairs = [], sum(len(each.cells) - 1 for each in tables)
    for table in tables:
        cells = _counts(table)[:-1]
        n, d = cells.n.to_numpy(), cells.d.to_numpy()
        both, rows_share = d[:-1] + d[1:], n[:-1] / (n[:-1] + n[1:])
        if not both.any():
            message = f"There is no default {on_sample(table.sample)}."
            findings.append(context.finding("not_enough_data", message, about=context.about_sample(table.sample)))
            continue
        own, reversals = binomial_p(both, d[:-1], rows_share), np.diff(cells.default_rate) < 0
        p_values = np.minimum(1, pairs * own)
        # Half a default each keeps the ratio finite.
        ratio, highest = (
            part / (1 - part) * n[1:] / n[:-1] - 1
            for part in ((d[:-1] + 0.5) / (both + 1), betaincinv(d[:-1] + 0.5, d[1:] + 0.5, 1 - TAIL))
        )
        # A pair in the right order can have a smaller p-value than a thin one that is reversed.
        at = int(np.lexsort((own, ~reversals))[0])
        better, worse, is_reversed = cells.iloc[at], cells.iloc[at + 1], reversals[at]
        message = f"No grade defaults more than the next worse one {on_sample(table.sample)}."
        if is_reversed:
            message = (
                f"Grade {better.grade} defaults more than the worse grade {worse.grade} {on_sample(table.sample)}: "
                f"{share(better.default_rate)} against {share(worse.default_rate)}."
            )
        heavy = both >= min(2 * _HEAVY_SHARE * d.sum(), both.max())
        advice = "Merge the two grades, or find what puts risky obligors into the better one."
        fields = {"about": context.about_sample(table.sample), "recommendation": advice}
        value = max(0.0, ratio[at]) if is_reversed else 0.0
        findings.append(context.tested(value, p_values[at], highest[heavy].max(), message, **fields))
    return one_per_sample(findings)


@_of_grades(
    "grade-ranking", "Ranking by the grades", Tested("share of the initial Gini lost", warn=0.10, fail=0.25)
)
def grade_ranking(context: CheckContext) -> list[Finding]:
    """Unlike the printed test, it allows for the noise in an initial AUC that comes from a sample."""
    compared = [
        (each, each.initial) for each in _held_out(context) if each.initial and (each.initial.auc or 0) > 0.5
    ]
    if not compared:
        raise NotRun("There is no initial AUC above 0.5 to compare with. State one as grades.initial_auc.")
    findings = []
    for table, initial in compared:
        if table.auc is None or initial.auc is None or table.grades.defaults.iloc[-1] < FEWEST_EVENTS:
            continue
        error = np.sqrt(table.dispersion * ((table.auc_variance or 0) + initial.auc_variance)) or np.nan
        loss, skill = initial.auc - table.auc, initial.auc - 0.5
        findings.append(
            context.tested(
                max(0.0, loss / skill),
                multiplied(float(ndtr(-loss / error)), len(compared)),
                (loss - ndtri(TAIL) * error) / skill,
                f"The AUC of the grades is {fixed(table.auc, 3)} {on_sample(table.sample)}, against "
                f"{fixed(initial.auc, 3)} {initial.name}.",
                about=context.about_sample(table.sample),
                recommendation="Find the variables or segments that have lost their power, and refit.",
            )
        )
    if not findings:
        raise TooLittleData(f"No held-out sample holds the {FEWEST_EVENTS} defaults that it needs.")
    return one_per_sample(findings)
