"""The numbers behind a chart, found in the results that its figure function is given.

They are rows of the files under tables/, or other totals that the version stores, so they obey its privacy rule.
The dots and curves of single rows are not listed one by one.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from xaireport.evidence import wording
from xaireport.evidence.advice import Advice
from xaireport.evidence.base import Result
from xaireport.evidence.effects import Curves
from xaireport.evidence.inputs import DataProfile
from xaireport.evidence.shap import ShapSummary
from xaireport.render.pictures import Order

Tables = Iterator[tuple[str, pd.DataFrame]]

_DISTRIBUTIONS = 12

_CHOOSERS = {
    "feature": ("feature", "features", "names"),
    "factor": ("factor", "factors"),
    "sample": ("sample",),
    "model": ("model",),
}
"""For a column, the options of a figure that choose among its values."""


def chart_numbers(order: Order) -> dict[str, pd.DataFrame]:
    """The chart's tables by name. Empty columns go, and texts that are the same in every row come last."""
    parts: dict[str, list[pd.DataFrame]] = {}
    for name, table in _given(order):
        parts.setdefault(name, []).append(table)
    tables = {name: _chosen(pd.concat(each, ignore_index=True), order.options) for name, each in parts.items()}
    return {name: _tidied(table) for name, table in tables.items() if len(table)}


def _given(order: Order) -> Tables:
    source = order.numbers if order.numbers is not None else [*order.arguments, *order.options.values()]
    if order.numbers is None and order.name in _BESIDE_THE_TABLE:
        yield from _BESIDE_THE_TABLE[order.name](*order.arguments, **order.options)
    elif isinstance(source, list) and source and all(isinstance(row, dict) for row in source):
        yield "numbers", pd.DataFrame(source)
    else:
        for result in {id(each): each for each in _results(source)}.values():
            if tables := result.tables():
                yield from tables.items()
            elif not isinstance(result, Curves) and hasattr(result, "table"):
                yield result.stored_as, result.table


def _results(value: object) -> Iterator[Result]:
    if isinstance(value, Result):
        yield value
    elif isinstance(value, list | tuple | dict):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _results(each)


def _chosen(table: pd.DataFrame, options: Mapping[str, object]) -> pd.DataFrame:
    for column, keys in _CHOOSERS.items():
        for wanted in (options.get(key) for key in keys if column in table):
            if wanted and isinstance(wanted, str | list | tuple):
                table = table[table[column].isin([wanted] if isinstance(wanted, str) else wanted)]
    return table


def _tidied(table: pd.DataFrame) -> pd.DataFrame:
    table = table.dropna(axis="columns", how="all")
    alike = [
        name
        for name, column in table.items()
        if len(table) > 1 and isinstance(column.iloc[0], str) and len(set(column.tolist())) == 1
    ]
    return table[[*(name for name in table if name not in alike), *alike]]


def _distributions(profile: DataProfile, features: Sequence[str] | None = None, *_: object, **__: object) -> Tables:
    rows = []
    for each in [each for each in profile.distributions if not features or each.feature in features][
        :_DISTRIBUTIONS
    ]:
        written = wording.date_label if each.is_date else wording.number_label
        labels = each.labels or [f"{written(low)} to {written(high)}" for low, high in pairwise(each.edges)]
        rows += [(each.feature, *bar) for bar in zip(labels, each.weight_shares, strict=True)]
    yield "distributions", pd.DataFrame(rows, columns=["feature", "bin", "weight_share"])


def _path(advice: Advice) -> Tables:
    scores = pd.DataFrame([{"step": step, **dict(score)} for step, score in enumerate(advice.scores)])
    yield "scores_by_step", scores.assign(black_box_pseudo_r2=advice.black_box_pseudo_r2)


def _steps(advice: Advice, first: int = 1, last: int | None = None, *_: object, **__: object) -> Tables:
    for step, each in list(enumerate(advice.suggestions, 1))[first - 1 : last]:
        if (before := each.before) and (after := each.after):
            cells = {"step": step, "feature": after.feature, "label": after.grid.labels, "weight": after.weights}
            means = {"observed": after.observed, "lower": after.lower, "upper": after.upper}
            yield (
                "means_by_step",
                pd.DataFrame(cells | means).assign(before=before.predicted, after=after.predicted),
            )


def _dependence(*summaries: ShapSummary, **_: object) -> Tables:
    """The dots at each of a feature's values, summed up."""
    for summary in summaries:
        for points in summary.points:
            written = wording.date_label if points.kind == "date" else wording.number_label
            dots = pd.Series(points.shap).groupby(np.array(points.x, dtype=float), dropna=False)
            table = dots.agg(dots="size", mean_shap="mean", lowest="min", highest="max")
            values = [
                wording.MISSING if np.isnan(x) else points.levels[int(x)] if points.levels else written(x)
                for x in table.index
            ]
            named = pd.DataFrame({"feature": points.feature, "value": values, "model": summary.model})
            scaled = table.reset_index(drop=True).assign(scale=summary.basis.scale_words)
            yield "shap_by_value", named.join(scaled)


_BESIDE_THE_TABLE: dict[str, Callable[..., Any]] = {
    "inputs.distributions": _distributions,
    "shap.dependence": _dependence,
    "advice.path": _path,
    "advice.steps": _steps,
}
"""The figures that plot something other than their results' tables."""
