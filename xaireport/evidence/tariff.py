"""A GLM, a rating table or a product of them as a tariff: a base rate, and relativities by factor."""

from typing import Literal

import pandas as pd

from xaireport.evidence.base import Frame, Result

PARTS = ("frequency", "severity")
_COLUMNS = ["model", "factor", "level", "from", "to", "relativity", "lower", "upper", "weight", "scale"]
_SCALES = {"log": "factor", "logit": "odds ratio", "identity": "amount added"}


class Tariff(Result):
    """The relativity of every level, band and cell of each GLM and rating table, with its 95% interval.

    The prediction is `base_rate` times one relativity for each factor. Under the logit link they are odds ratios,
    and under any link but that and the log they add up on the link's scale. The factor "a:b" is an interaction.
    `levels` has factor, level, from, to, relativity, lower, upper and weight. For a product with `part_rates` it
    has those of each of `PARTS` too, such as frequency and frequency_lower. `errors` says where the intervals come
    from, or why there are none. `role` says how the document shows the model: in "full" or in "brief".
    """

    stored_as = "tariff"
    csv = "relativities"
    figure = "tariff.relativities"

    model: str
    link: str
    base_rate: float
    part_rates: tuple[float, ...] = ()
    errors: str
    levels: Frame
    role: Literal["full", "brief"] | None = None
    incumbent: str | None = None
    after_selection: bool = False

    @property
    def multiplies(self) -> bool:
        return self.link in ("log", "logit")

    @property
    def neutral(self) -> float:
        """The relativity that changes nothing."""
        return float(self.multiplies)

    @property
    def factor_count(self) -> int:
        return int(self.levels["factor"].nunique())

    @property
    def table(self) -> pd.DataFrame:
        tables = [self._rows(self.model, self.base_rate, self.levels)]
        for part, rate in zip(PARTS, self.part_rates, strict=False):
            names = {part: "relativity", f"{part}_lower": "lower", f"{part}_upper": "upper"}
            own = self.levels.drop(columns=list(names.values())).rename(columns=names).dropna(subset="relativity")
            tables.append(self._rows(f"{self.model} ({part})", rate, own))
        return pd.concat(tables, ignore_index=True)

    def _rows(self, model: str, rate: float, levels: pd.DataFrame) -> pd.DataFrame:
        base = pd.DataFrame({"factor": ["base"], "level": "", "relativity": rate, "scale": "base rate"})
        scale = _SCALES.get(self.link, f"added on the {self.link} scale")
        return pd.concat([base, levels.assign(scale=scale)]).assign(model=model)[_COLUMNS]

    def method_notes(self) -> dict[str, str]:
        return {f"Intervals of relativities ({self.model})": self.errors} if self.role else {}


class TariffFactor(Result):
    """One factor of a tariff as the document shows it, in at most a few dozen rows, over all samples.

    `rows` has level, at (its place along a curve), across (in an interaction, the classes of the other features),
    levels (how many the row stands for), weight, relativity, lower, upper, and where they apply: incumbent,
    observed with its interval, fitted, and the columns of a product's parts. A row that stands for several levels
    has their geometric mean, by weight. `curve` has a curve's points: at, weight, relativity, lower, upper and
    incumbent. `spread` is the weighted standard deviation of the factor on the link scale. A factor that only the
    incumbent has is "dropped", and one that it lacks is "new".
    """

    stored_as = "tariff_factor"

    model: str
    features: tuple[str, ...]
    kind: Literal["levels", "bands", "curve", "groups"]
    is_date: bool = False
    base: str | None = None
    standing: Literal["new", "dropped"] | None = None
    spread: float
    rows: Frame
    curve: Frame | None = None

    @property
    def name(self) -> str:
        return " × ".join(self.features)

    def line(self, across: str) -> str:
        """The name of an interaction's line, such as "power 75 or more"."""
        return f"{' × '.join(self.features[1:])} {across}"

    def cell(self, level: str, across: str) -> str:
        """The name of a row. In an interaction it says which feature each class belongs to."""
        return f"{self.features[0]} {level}, {self.line(across)}" if across else level

    @property
    def table(self) -> pd.DataFrame:
        rows = self.rows.drop(columns=["at", "levels"] + ["across"] * (not self.rows["across"].any()))
        return rows.assign(factor=self.name)[["factor", *rows.columns]]
