"""A rating system's master scale, and the supervisor's tests of its grades."""

from typing import Literal

import pandas as pd

from xaireport.evidence.base import Frame, Record, Result
from xaireport.evidence.wording import is_defined, percent

ALL = "all"
"""The grade that stands for the whole portfolio, and the sample that stands for all rows."""

Light = Literal["green", "amber", "red", ""]


class GradeScale(Result):
    """The master scale: each grade with its PD and the highest PD that it takes, from the best to the worst.

    `defaulted` are the grades with a PD of 1, which take no part in any test. `notes` say how the file was read.
    `pds` is empty for grades that only rank.
    """

    stored_as = "grade_scale"
    csv = "grade_scale"

    source: str
    grades: tuple[str, ...]
    pds: tuple[float, ...]
    uppers: tuple[float, ...] = ()
    defaulted: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def table(self) -> pd.DataFrame:
        absent = float("nan")
        return pd.DataFrame({"grade": self.grades, "pd": self.pds or absent, "upper": self.uppers or absent})

    def method_notes(self) -> dict[str, str]:
        return {"Master scale": "; ".join([f"{len(self.grades)} grades from {self.source}", *self.notes])}


class Lights(Record):
    """The p-values below which a test shows amber and red."""

    amber: float = 0.05
    red: float = 0.01

    def of(self, p_value: float | None) -> Light:
        if not is_defined(p_value):
            return ""
        return "red" if p_value < self.red else "amber" if p_value < self.amber else "green"


class Initial(Record):
    """What a sample's AUC and concentration are compared with. `name` says where it was measured.

    `auc_variance` is 0 for an AUC that the user states. `cv` is the coefficient of variation of the grades' shares.
    """

    name: str
    auc: float | None = None
    auc_variance: float = 0.0
    cv: float | None = None


class GradeTable(Result):
    """Each grade's defaults against its PD, with the supervisor's tests.

    `grades` has a row for every grade of the scale, and last the grade "all": grade, rows, defaults, pd,
    jeffreys_p, binomial_p, light, order_p, weight, share, amount_share, model_pd, default_rate, lower, upper,
    effective_rows, correlated_p (if a correlation is set) and pool. A grade whose outcomes would give a row away
    has none, and names its `pool`. `cells` has what was tested, under the same columns: the pools, and the
    grades that stand alone and are not empty. It is empty unless the outcomes are `judged`.

    `tests` has test, value, statistic, p_value and light. `dispersion` is the factor by which groups of rows raise
    the variance of the defaults; findings allow for it, and the printed tests do not.
    """

    stored_as = "grade_table"
    csv = "grades"
    figure = "grades.default_rates"

    model: str
    sample: str
    grades: Frame
    cells: Frame
    tests: Frame
    judged: bool
    weighted: bool
    lights: Lights
    auc: float | None = None
    auc_variance: float | None = None
    cv: float
    initial: Initial | None = None
    correlation: float | None = None
    dispersion: float = 1.0
    shows_thin: bool = False

    @property
    def table(self) -> pd.DataFrame:
        return self._labelled(self.grades, "sample")

    @property
    def pools(self) -> pd.DataFrame:
        """The cells that hold several grades."""
        return self.cells[self.cells.grade.isin(self.grades.pool)]

    @property
    def has_pds(self) -> bool:
        return bool(self.grades.pd.notna().any())

    def as_initial(self, name: str) -> Initial:
        return Initial(name=name, auc=self.auc, auc_variance=self.auc_variance or 0.0, cv=self.cv)

    def tables(self) -> dict[str, pd.DataFrame]:
        parts = {"grades": self.grades, "grade_tests": self.tests, "grade_pools": self.pools.drop(columns="pool")}
        return {name: self._labelled(table, "sample") for name, table in parts.items() if len(table)}

    def method_notes(self) -> dict[str, str]:
        note = "every row; weighted rows count as their effective number" if self.weighted else "every row"
        if self.correlation:
            note += f"; findings allow for an asset correlation of {percent(self.correlation)}"
        return {"Grades": note}


class Migration(Result):
    """How the rows moved from their previous grade to the present one.

    `moves` has previous, grade, rows, share (of the previous grade's weight) and p_value, which is small where
    the cell holds more than its neighbour towards the diagonal. `upgraded` and `downgraded` are shares of the
    weight that has a previous grade. `upper` and `lower` are the matrix weighted bandwidths, of the downgrades and
    of the upgrades.
    """

    stored_as = "migration"
    csv = "migration"
    figure = "grades.migration"

    sample: str
    grades: tuple[str, ...]
    moves: Frame
    new_rows: int
    upgraded: float
    downgraded: float
    upper: float | None
    lower: float | None
    lights: Lights

    @property
    def table(self) -> pd.DataFrame:
        return self._labelled(self.moves, "sample")


class Overrides(Result):
    """The rows whose final grade is better than, the same as, or worse than the model's.

    `directions` has direction, rows, row_share and notches (the mean distance). Unless that would give a row away,
    it also has weight, defaults, default_rate, model_pd and final_pd, the last two by the scale.
    """

    stored_as = "overrides"
    csv = "overrides"

    sample: str
    directions: Frame

    @property
    def table(self) -> pd.DataFrame:
        return self._labelled(self.directions, "sample")


class NormalTest(Result):
    """Whether the default rate exceeds the PD period after period. `periods` has period, default_rate and pd.

    Each period is one observation, so the test allows for defaults that move together. In an audit, `periods` also
    has each one's weight.
    """

    stored_as = "normal_test"
    csv = "grade_periods"

    sample: str
    periods: Frame
    statistic: float
    p_value: float
    light: Light

    @property
    def mean_excess(self) -> float:
        return float((self.periods.default_rate - self.periods.pd).mean())

    @property
    def table(self) -> pd.DataFrame:
        return self._labelled(self.periods, "sample")

    def tables(self) -> dict[str, pd.DataFrame]:
        test = self._row("sample").assign(test="normal", value=self.mean_excess, statistic=self.statistic)
        return {"grade_periods": self.table, "grade_tests": test.assign(p_value=self.p_value, light=self.light)}
