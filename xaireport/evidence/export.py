"""What `xaireport export` works from, so that it needs neither the rows nor a model's own library."""

from typing import Literal

import pandas as pd

from xaireport.evidence.base import Record, Result

Level = str | bool | int | float


class Domain(Record):
    """The values that a feature takes: all its levels, or some of its numbers with the lowest and the highest.

    Among the numbers is one that is not whole, if any is.
    """

    name: str
    kind: Literal["numeric", "categorical", "date"]
    levels: tuple[Level, ...] = ()
    numbers: tuple[float, ...] = ()
    missing: bool


class Domains(Result):
    """The values of the features that the stored GLMs read, over which their curves are tabulated for export.

    `smallest` has the size of each of those models' prediction nearest to 0.
    """

    stored_as = "feature_domains"

    domains: tuple[Domain, ...]
    smallest: dict[str, float]

    @property
    def table(self) -> pd.DataFrame:
        return pd.DataFrame([{"feature": each.name, "kind": each.kind} for each in self.domains])


class Heading(Record):
    """One feature's side of a table: `levels`, or bands from each of `starts`; then the rest; then missing.

    The first band is open below, and the last above. Only levels have a place for the rest, which is for those
    that the model has not seen. Along a curve, `reach` has the lowest and highest value at which the table holds.
    """

    name: str
    kind: Literal["numeric", "categorical", "date"]
    levels: tuple[Level, ...] = ()
    starts: tuple[float, ...] = ()
    reach: tuple[float, float] | None = None

    def __len__(self) -> int:
        return (len(self.levels) + 1 if self.kind == "categorical" else len(self.starts)) + 1


class FactorTable(Record):
    """One factor on the link scale, with the last heading changing fastest. NaN is where the model refuses.

    `error` is the largest difference from the model, and a factor without `headings` has a `refusal`. `sql`
    computes a curve exactly, where its terms can be written so.
    """

    term: str
    headings: tuple[Heading, ...] = ()
    values: tuple[float, ...] = ()
    error: float = 0.0
    is_curve: bool = False
    refusal: str | None = None
    sql: str | None = None


class RatingForm(Result):
    """A GLM as tables that add up, with `intercept`, to its prediction on the link scale.

    A difference on that scale is at most `sensitivity` times as large as a share of a prediction.
    """

    stored_as = "rating_form"

    model: str
    link: str
    intercept: float
    sensitivity: float = 1.0
    parts: tuple[FactorTable, ...]

    @property
    def table(self) -> pd.DataFrame:
        return pd.DataFrame(
            [{"term": each.term, "cells": len(each.values), "error": each.error} for each in self.parts]
        )
