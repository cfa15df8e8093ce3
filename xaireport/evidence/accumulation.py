"""What one period's outcomes add to the evidence since the audit, and what that evidence comes to."""

from datetime import date

import pandas as pd

from xaireport.evidence.base import Frame, Record, Result
from xaireport.evidence.monitoring import Correction


class Gap(Record):
    """One period's part of an error that is `total` over `base`, both summed over the periods.

    `above` and `below` are the variances of `total` towards a truth on that side, which a heavy tail makes unequal.
    `inherited` is its standard error from the audit's own noise, which all periods share. `unclaimed` is what
    `total` would be if the predictions were right.
    """

    total: float
    base: float
    above: float
    below: float
    inherited: float = 0.0
    unclaimed: float = 0.0


class CellGaps(Record):
    """The same by cell, with the period's level taken out. Cells that were pooled share out their total."""

    totals: tuple[float, ...]
    bases: tuple[float, ...]
    variances: tuple[float, ...]


class Backtest(Result):
    """The rows whose outcomes a report judged, and what they add to the evidence since the audit.

    `period` names those rows. They are another period's if the report's own still await their outcomes, and with
    `counted_elsewhere` another report adds them. They are dated from `first_day` to `last_day`, if that is known.
    `band_weights` and `band_means` describe their predictions. `groups` holds the protected attributes.
    `scale_pd` is the mean PD of their grades.
    """

    stored_as = "backtest"

    period: str
    first_day: date | None = None
    last_day: date | None = None
    counted_elsewhere: bool = False
    rows: int
    events: int
    weight: float
    observed: float
    predicted: float
    deviance: float | None
    level: Gap | None
    ranking: Gap | None = None
    bands: CellGaps | None = None
    columns: dict[str, CellGaps] = {}
    groups: dict[str, CellGaps] = {}
    challengers: dict[str, Gap] = {}
    band_weights: tuple[float, ...] = ()
    band_means: tuple[float, ...] = ()
    scale_pd: float | None = None

    @property
    def days(self) -> tuple[date, date] | None:
        return (self.first_day, self.last_day) if self.first_day and self.last_day else None

    @property
    def table(self) -> pd.DataFrame:
        return self._row("period", "first_day", "last_day", "rows", "events", "weight", "observed", "predicted")


class Run(Record):
    """The evidence on one kind of error, over the `periods` from `first` on.

    `value` is its size over all of them, and `worst` the unfavourable end of an interval that holds however often
    it is looked at. If the model has changed, it most likely did in `since`; `recent` is the size from then on, and
    `where` the cell with the largest error. `p_value` allows for every look and every possible start. With
    `likely`, the periods from some start on favour a material change by 50 to 1, which is no proof among so many
    starts. `ended` holds the first and last period of an earlier change that is over, and that `first` therefore
    follows. With `is_signed`, a size is an error to either side.
    """

    first: str
    is_signed: bool = False
    periods: int
    value: float
    worst: float
    since: str
    recent: float
    where: str = ""
    p_value: float
    likely: bool
    ended: tuple[str, str] | None = None


class Accumulated(Result):
    """The level since the audit, as each period's outcomes were added.

    `path` has period, level (of that period), since_audit, lower and upper, for the latest periods: A/E or, with a
    `unit` for its size, the mean residual. `periods` are counted, with `events` in all. `overlapping` names those
    that are left out because a period that was monitored later holds their rows, `thin` those with too few amounts,
    and `level_only` counts those of an earlier release. `look` is how many periods with outcomes have been tested.
    A run is None if no period but the report's own informs on it. `correction` would restore the level since it
    changed, by the `factor` A/E. For amounts, `latest_p_value` tests the last period's level by the tail of all.
    """

    stored_as = "accumulated"
    figure = "programme.level"

    model: str
    unit: float | None
    is_signed: bool
    look: int
    periods: int = 0
    events: int = 0
    overlapping: tuple[str, ...] = ()
    thin: tuple[str, ...] = ()
    level_only: int = 0
    path: Frame
    level: Run | None = None
    ranking: Run | None = None
    bands: Run | None = None
    columns: dict[str, Run] = {}
    groups: dict[str, Run] = {}
    challengers: dict[str, Run] = {}
    correction: Correction | None = None
    factor: float | None = None
    latest_p_value: float | None = None

    @property
    def relative(self) -> bool:
        return self.unit is None

    @property
    def of_what(self) -> str:
        """What a cell's error is a share of, where that needs saying."""
        return " of the outcome's standard deviation" if self.is_signed else ""

    @property
    def table(self) -> pd.DataFrame:
        return self.path

    def tables(self) -> dict[str, pd.DataFrame]:
        runs = [("level", "", self.level), ("ranking", "", self.ranking), ("calibration", "", self.bands)]
        for test, named in (
            ("segments", self.columns),
            ("fairness", self.groups),
            ("challenger", self.challengers),
        ):
            runs += [(test, name, run) for name, run in named.items()]
        rows = [
            {"test": test, "about": name, **run.model_dump(exclude={"ended", "is_signed"})}
            for test, name, run in runs
            if run
        ]
        return {"cumulative": pd.DataFrame(rows), "cumulative_level": self.path} if rows else {}
